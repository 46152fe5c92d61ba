"""A module for each command, so that a run imports only what its command needs.

A command names the options that it handles itself. It passes the rest, as `**settings`, to the Python function that
does the work, whose keyword arguments have the same names.
"""

import keyword
from importlib import import_module
from typing import Any

import click
import cloup

from stuckat.cli.catalog import COMMANDS, JOBS


class LazyCommands(cloup.Group):
    """Lists placeholders, and imports a command's module only when that command is asked for."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for job, commands in JOBS.items():
            self.section(job, *(click.Command(entry.name, short_help=entry.summary) for entry in commands))

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        module = f"{name}_" if keyword.iskeyword(name) else name
        command: click.Command = import_module(f"{__name__}.{module}").command
        command.help = COMMANDS[name].help
        return command
