"""The file of --junit. It holds an error from the start of a run until the verdict replaces it."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import click

from stuckat.errors import InputError
from stuckat.report.content import Report
from stuckat.report.junit import claim_junit, save_junit, save_junit_error


def _junit_path(arguments: Sequence[str]) -> Path | None:
    """The value of the last --junit, unless the user only asks for help."""
    words = []
    for word in arguments:
        words += word.split("=", 1) if word.startswith("--junit=") else [word]
    paths = [value for option, value in pairwise(words) if option == "--junit"]
    if not paths or "-h" in words or "--help" in words:
        return None
    return Path(paths[-1])


class JunitFile:
    """It reads the arguments itself: a command line that click refuses must not leave an older pass behind."""

    def __init__(self, arguments: Sequence[str], command_line: str) -> None:
        self.arguments = arguments
        self.command_line = command_line
        self.path: Path | None = None

    @property
    def suite(self) -> str:
        return f"stuckat.{self.arguments[0]}"

    def begin(self, commands: click.Group) -> None:
        path = _junit_path(self.arguments)
        if path is None:
            return
        command = commands.get_command(click.Context(commands), self.arguments[0])
        if not command or all(parameter.name != "junit" for parameter in command.params):
            return
        claim_junit(path)
        self.path = path
        if path.is_file() or not path.exists():  # a pipe takes one document only
            save_junit_error("the run did not finish", path, self.suite, self.command_line)

    def fail(self, message: str) -> None:
        if self.path:
            with suppress(InputError, OSError):  # the run's own error is the one to show
                save_junit_error(message, self.path, self.suite, self.command_line)

    def finish(self, report: Report, path: Path, warnings: Sequence[str]) -> None:
        save_junit(report, path, self.suite, self.command_line, warnings)
