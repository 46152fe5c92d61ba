"""Tables and the progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from stuckat.report.content import ReportTable, cell_text, printable

#: For a stream without Unicode. Rich's own fallback would draw lines between the columns.
_ASCII_BOX = box.Box(str(box.SIMPLE_HEAD).replace("─", "-"), ascii=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """A bar with the time left, on a terminal only. It appears at the first update."""
    if not sys.stderr.isatty():
        yield None
        return
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("", total=None)

    def update(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        yield update
    finally:
        bar.stop()


def _literal(value: object) -> Text:
    """Rich reads no markup or emoji codes in a `Text`."""
    return Text(printable(cell_text(value)))


def print_table(table: ReportTable) -> None:
    """A terminal folds the cells to its width. A pipe gets whole rows without colour, for scripts to read."""
    console = Console() if sys.stdout.isatty() else Console(width=sys.maxsize, force_terminal=False)
    lines = _ASCII_BOX if console.options.ascii_only else box.SIMPLE_HEAD
    layout = Table(box=lines, show_edge=False, pad_edge=False)
    for name in table.header:
        is_text = name in table.text_columns
        layout.add_column(_literal(name), justify="left" if is_text else "right", overflow="fold")
    for row in table.rows:
        layout.add_row(*(_literal(row[name]) for name in table.header))
    with console.capture() as rendered:  # so that click encodes it, like all other output
        console.print(layout)
    if table.title:
        click.secho(table.title, bold=True)
    click.echo(rendered.get())
