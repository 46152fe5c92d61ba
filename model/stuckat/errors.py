"""The errors that stuckat raises on purpose, each with the exit status that it gives a command."""

import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

#: Says what a run is doing. Every other logger under `stuckat` remarks on the inputs, and reports repeat its remarks.
progress = logging.getLogger("stuckat.progress")


class StuckatError(Exception):
    """The base of every deliberate error. Its message is one line that names the cause."""

    exit_status = 2


class InputError(StuckatError, ValueError):
    """A file, option or argument is wrong."""


class MissingToolError(StuckatError):
    """A program or an optional package that the job needs is not installed."""


class CheckError(StuckatError):
    """A check could not be passed: a simulator crashed, hung, drove X or ran no test."""

    exit_status = 1


def validation_problem(error: "ValidationError") -> str:
    """The first thing that pydantic found wrong, and where."""
    first = error.errors()[0]
    location = ".".join(map(str, first["loc"]))
    problem = "unknown key" if first["type"] == "extra_forbidden" else first["msg"]
    return f"{location}: {problem[:1].lower()}{problem[1:]}"
