"""Tables and the progress bar. Rich is slow to import, so each imports the part that it needs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from stuckat.report.content import Table, cell, printable


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """A bar with the time left, on a terminal only. It appears at the first update."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("", total=None)

    def update(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        yield update
    finally:
        bar.stop()


def print_table(table: Table) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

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
