"""What a command knows of its own run, and the messages that it gives on the way."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import click

from stuckat.cli.junit import JunitFile
from stuckat.errors import progress
from stuckat.report.content import printable


class MessageHandler(logging.Handler):
    """Prints each distinct message once, and keeps those about the inputs for the report."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()
        self.warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        message = ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
        if message not in self.seen:
            self.seen.add(message)
            click.echo(printable(message), err=True)
            if record.name != progress.name:
                self.warnings.append(record.getMessage())


@dataclass(frozen=True)
class Invocation:
    """What a command knows of its own run."""

    arguments: Sequence[str]
    messages: MessageHandler
    junit: JunitFile
