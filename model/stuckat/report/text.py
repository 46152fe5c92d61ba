"""A report as text, for a terminal or a pipe."""

import io
import sys
from typing import IO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stuckat.report.content import Report, ReportTable, cell_text, printable

#: For a stream without Unicode. Rich's own fallback would draw lines between the columns.
_ASCII_BOX = box.Box(str(box.SIMPLE_HEAD).replace("─", "-"), ascii=True)


def _literal(value: object) -> Text:
    """Rich reads no markup or emoji codes in a `Text`."""
    return Text(printable(cell_text(value)))


def table_text(table: ReportTable, stream: IO[str]) -> str:
    """For a terminal, the cells are folded to its width. A pipe gets whole rows without colour, for scripts to read."""
    console = (
        Console(file=stream)
        if stream.isatty()
        else Console(file=stream, width=sys.maxsize, force_terminal=False)
    )
    lines = _ASCII_BOX if console.options.ascii_only else box.SIMPLE_HEAD
    layout = Table(box=lines, show_edge=False, pad_edge=False)
    for name in table.header:
        is_text = name in table.text_columns
        layout.add_column(_literal(name), justify="left" if is_text else "right", overflow="fold")
    for row in table.rows:
        layout.add_row(*(_literal(row[name]) for name in table.header))
    with console.capture() as rendered:
        if table.title:
            console.print(_literal(table.title), style="bold")
        console.print(layout)
    return rendered.get().removesuffix("\n")


def report_text(report: Report, verbose: bool = False, stream: IO[str] | None = None) -> str:
    """It is laid out for `stream`, and not written to it."""
    tables = [table_text(table, stream or io.StringIO()) for table in report.shown_tables(verbose)]
    closing = "\n".join(map(printable, report.closing_lines(verbose)))
    separator = "\n\n" if tables else "\n"
    return separator.join(filter(None, [printable(report.verdict), *tables, closing]))
