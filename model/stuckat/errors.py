"""The errors that stuckat raises on purpose, each with the exit status it gives a command; and its messages."""

import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic_core import ValidationError

#: For what a run is doing. Every other logger under `stuckat` speaks of the inputs, and reports repeat those.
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
    problem = (
        "unknown key" if first["type"] == "extra_forbidden" else first["msg"][:1].lower() + first["msg"][1:]
    )
    return f"{'.'.join(map(str, first['loc']))}: {problem}"
