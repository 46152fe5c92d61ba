"""Results go to standard output; messages and progress go to standard error."""

import json
import logging
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table as RichTable
from rich.text import Text

from stuckat.cli.junit import JunitFile
from stuckat.errors import progress
from stuckat.report.content import Report, Table, cell, printable
from stuckat.report.figures import save_plots
from stuckat.report.page import save_page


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


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """A bar with the time left, on a terminal only. It appears at the first update."""
    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
    bar = Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    )
    task = bar.add_task("", total=None)

    def update(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        yield update
    finally:
        if console.is_terminal:
            bar.stop()


def _print_table(table: Table) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 10_000  # never wrap what a script may read
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for n, name in enumerate(table.header):
        shown.add_column(
            Text(printable(name)), justify="left" if table.is_text(n) else "right", overflow="fold"
        )
    for row in table.rows:
        shown.add_row(*(Text(printable(cell(value))) for value in row))
    if table.title:
        click.secho(table.title, bold=True)
    console.print(shown)
    click.echo()


@dataclass(frozen=True)
class Output:
    """Where the user wants a command's report."""

    as_json: bool
    plot: Path | None = None
    page: Path | None = None
    junit: Path | None = None

    def emit(self, report: Report, for_page: Callable[[Report], Report] = lambda report: report) -> int:
        """Print and save a report, and return the exit status. `for_page` adds what only a page shows."""
        invocation: Invocation = click.get_current_context().obj
        page, warnings = for_page(report) if self.page else report, invocation.messages.warnings
        lines = "\n".join(map(printable, [report.verdict, *report.notes, *report.scope]))
        if self.as_json:
            click.echo(json.dumps(report.data | {"warnings": warnings}))
            if report.passed is False:
                click.echo(lines, err=True)
        else:
            for table in report.tables:
                if table.rows and not table.page_only:
                    _print_table(table)
            click.echo(lines)
        if self.plot:
            progress.info(
                "wrote %s",
                ", ".join(map(str, save_plots(report.plots, self.plot))) or "no plot: this run has none",
            )
        if self.page:
            save_page(page, self.page, shlex.join(["stuckat", *invocation.arguments]), warnings)
            progress.info("wrote %s", self.page)
        if self.junit:
            invocation.junit.finish(report, self.junit, warnings)
        return int(report.passed is False)
