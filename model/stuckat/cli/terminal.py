"""Tables and the progress bar. Rich is slow to import and to draw, so it serves a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich.cells import cell_len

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


def _print_fitted(rows: list[list[str]], is_text: list[bool]) -> None:
    """Cells are folded to the terminal's width."""
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, left in zip(rows[0], is_text, strict=True):
        shown.add_column(Text(name), justify="left" if left else "right", overflow="fold")
    for row in rows[1:]:
        shown.add_row(*map(Text, row))
    Console(highlight=False).print(shown)


def _print_whole(rows: list[list[str]], is_text: list[bool]) -> None:
    """Nothing that a script may read is wrapped."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(text: str, width: int, left: bool) -> str:
        space = " " * (width - cell_len(text))
        return text + space if left else space + text

    header, *lines = ("   ".join(map(padded, row, widths, is_text)) for row in rows)
    rule = "─" if (sys.stdout.encoding or "utf-8").lower().startswith("utf") else "-"
    click.echo("\n".join([header, rule * cell_len(header), *lines]))


def print_table(table: Table) -> None:
    rows = [[printable(cell(value)) for value in row] for row in (table.header, *table.rows)]
    if table.title:
        click.secho(table.title, bold=True)
    (_print_fitted if sys.stdout.isatty() else _print_whole)(
        rows, [table.is_text(n) for n in range(len(table.header))]
    )
    click.echo()
