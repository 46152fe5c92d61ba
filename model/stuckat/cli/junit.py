"""The file of --junit, which holds an error from the start of a run until its verdict."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from stuckat.errors import InputError
from stuckat.report.content import Report
from stuckat.report.junit import claim_junit, save_junit, save_junit_error


class JunitFile:
    """It reads the command line itself, since one that click refuses must leave no older pass behind."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments, self.command = arguments, shlex.join(["stuckat", *arguments])
        self.path: Path | None = None

    @property
    def suite(self) -> str:
        return f"stuckat.{self.arguments[0]}"

    def begin(self, commands: click.Group) -> None:
        command = commands.get_command(click.Context(commands), self.arguments[0]) if self.arguments else None
        if not command or all(p.name != "junit" for p in command.params):
            return
        words = [
            part
            for word in self.arguments
            for part in (word.split("=", 1) if word.startswith("--junit=") else [word])
        ]
        named = [words[n + 1] for n, word in enumerate(words[:-1]) if word == "--junit"]
        if named and not {"-h", "--help"} & set(words):
            claim_junit(path := Path(named[-1]))
            self.path = path
            if path.is_file() or not path.exists():  # a pipe takes one document only
                save_junit_error("the run did not finish", path, self.suite, self.command)

    def fail(self, message: str) -> None:
        if self.path:
            with suppress(InputError, OSError):  # the run's own error is the one to show
                save_junit_error(message, self.path, self.suite, self.command)

    def finish(self, report: Report, path: Path, warnings: Sequence[str]) -> None:
        save_junit(report, path, self.suite, self.command, warnings)
