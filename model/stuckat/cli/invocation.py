"""One run of the command line: its arguments, its messages, its progress and its JUnit file."""

import logging
from dataclasses import dataclass

import click

from stuckat.cli.junit import JunitFile
from stuckat.cli.progress import ProgressDisplay
from stuckat.errors import progress
from stuckat.report.content import printable


class MessageHandler(logging.Handler):
    """Prints each distinct message once. It keeps the messages about the inputs, for the report."""

    def __init__(self) -> None:
        super().__init__()
        self.printed: set[str] = set()
        self.warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        line = f"warning: {message}" if record.levelno >= logging.WARNING else message
        if line in self.printed:
            return
        self.printed.add(line)
        click.echo(printable(line), err=True)
        if record.name != progress.name:
            self.warnings.append(message)


@dataclass(frozen=True)
class Invocation:
    """Commands find it in click's `context.obj`."""

    command_line: str
    messages: MessageHandler
    junit: JunitFile
    display: ProgressDisplay
