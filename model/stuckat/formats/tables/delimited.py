"""Splitting the delimited text of a table or a capture into its header and its columns."""

import csv
import logging
import math
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from statistics import mode
from typing import Any

from stuckat.errors import InputError
from stuckat.formats.tables.cells import Column
from stuckat.formats.tables.header import FirstRow, Row, Syntax, classify_first_row, find_header, is_header
from stuckat.formats.tables.lines import Lines, split_lines

log = logging.getLogger(__name__)
_DELIMITERS = "\t;,| "
_TOP_ROWS = 100  # are searched for the header
_BOTTOM_ROWS = 30  # are surely data, and show the layout
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Grid:
    header: Row | None
    columns: list[Column]
    lines: list[int]  # each row's line number
    first_row: FirstRow = FirstRow.DATA  # without a header: whether row 0 may be one after all

    @property
    def names(self) -> list[str]:
        return self.header.cells if self.header else []

    def with_first_row_as_header(self) -> "Grid":
        names = [column.strings[0].as_py().strip() for column in self.columns]
        columns = [Column(column.strings[1:]) for column in self.columns]
        return Grid(Row(self.lines[0], names), columns, self.lines[1:])


def _split_row(line: int, text: str, delimiter: str) -> Row:
    """For the few rows from which the layout is found. Arrow parses the data."""
    spaced = " ".join(text.split()) if delimiter == " " else text
    try:
        cells = next(csv.reader([spaced], delimiter=delimiter, skipinitialspace=True), [""])
    except csv.Error:  # a cell too long, or quotes that belong to another delimiter
        cells = [text]
    return Row(line, [cell.strip() for cell in cells])


def _split_rows(records: Iterable[tuple[int, str]], delimiter: str) -> list[Row]:
    return [_split_row(line, text, delimiter) for line, text in records]


def _find_delimiter(records: list[tuple[int, str]], syntax: Syntax) -> str:
    """The one that splits these records into the largest share of values."""

    def merit(delimiter: str) -> tuple[float, bool]:
        cells = [cell for row in _split_rows(records, delimiter) for cell in row.cells if cell]
        splits_them = len(cells) > len(records)
        return syntax.count_values(cells) / max(len(cells), 1), splits_them

    return max(_DELIMITERS, key=merit)


def _wrong_width(line: int, cells: int, width: int) -> InputError:
    noun = "cell" if cells == 1 else "cells"
    return InputError(f"line {line} has {cells} {noun}, where the other rows have {width}")


def _normalized(text: str, delimiter: str, width: int) -> str:
    """A record as Arrow takes it: no padding before a quote, and no empty cells past `width`."""
    if delimiter == " ":
        return " ".join(text.split())
    if '"' in text:
        text = re.sub(rf'(^|{re.escape(delimiter)}) +"', r'\1"', text)
    text = text.rstrip(" ")
    if not text.endswith(delimiter):
        return text
    spare = _QUOTED.sub("", text).count(delimiter) + 1 - width
    return text.removesuffix(delimiter * spare)


def _parse_columns(records: Lines, delimiter: str, width: int, numeric: Collection[int]) -> list[Column]:
    """The `numeric` columns are parsed straight to doubles, unless one of them holds anything else."""
    import pyarrow as pa  # slow to import
    from pyarrow import csv as arrow

    texts = [_normalized(text, delimiter, width) for text in records.values()]
    content = "\n".join([*texts, ""]).encode()
    names = [str(n) for n in range(width)]
    block_size = max(4 << 20, 8 * max(map(len, texts)))
    has_quotes = b'"' in content
    # Arrow gets its own copy: a thread of Arrow's that releases a Python object as Python exits aborts the process.
    sink = pa.BufferOutputStream()
    sink.write(content)
    buffer = sink.getvalue()
    ragged_rows = []

    def read(doubles: Collection[int] = (), only: Sequence[str] = (), on_ragged: object = None) -> Any:
        types = {name: pa.float64() if n in doubles else pa.string() for n, name in enumerate(names)}
        return arrow.read_csv(
            pa.BufferReader(buffer),
            arrow.ReadOptions(use_threads=not on_ragged, block_size=block_size, column_names=names),
            arrow.ParseOptions(
                delimiter=delimiter, newlines_in_values=has_quotes, invalid_row_handler=on_ragged
            ),
            arrow.ConvertOptions(column_types=types, include_columns=only, null_values=[], check_utf8=False),
        )

    def note_ragged(row: Any) -> str:
        ragged_rows.append((texts.index(row.text), row.actual_columns))
        return "error"

    def reread_strings(n: int) -> Any:
        return read(only=[names[n]]).column(0)

    try:
        table = read(numeric)
    except pa.ArrowInvalid as error:
        if numeric:
            return _parse_columns(records, delimiter, width, numeric=())
        with suppress(pa.ArrowInvalid):
            read(on_ragged=note_ragged)
        if ragged_rows:
            row, cells = min(ragged_rows)
            raise _wrong_width(list(records)[row], cells, width) from None
        raise InputError(f"it cannot be read as a table: {error}") from None
    if table.num_rows != len(records):
        raise InputError("its quotes do not pair up")
    return [Column(table[n], partial(reread_strings, n) if n in numeric else None) for n in range(width)]


def _fit_header(header: Row, width: int) -> Row:
    if len(header.cells) == width - 1 > 1:  # R leaves its row names without a name
        return Row(header.line, ["", *header.cells])
    if len(header.cells) < width or header.width > width:
        raise _wrong_width(header.line, len(header.cells), width)
    return header.cut_to(width)


def _numeric_columns(rows: Sequence[Row], width: int) -> set[int]:
    """The columns of plain numbers. Those at the ends are left out, since a label is needed as text."""
    inner = range(1, width - 1)
    return {n for n in inner if all(_PLAIN_NUMBER.fullmatch(row.cells[n]) for row in rows)}


def read_grid(text: str, header_line: int | None, syntax: Syntax) -> Grid:
    """`header_line` counts from 1, and 0 means that there is no header. By default it is found."""
    records, comments = split_lines(text)
    if not records:
        raise InputError("it is empty")

    # The last rows show the delimiter and the width. A row's length includes any empty cells at its end.
    last_records = list(records.items())[-min(_BOTTOM_ROWS, math.ceil(len(records) / 2)) :]
    delimiter = _find_delimiter(last_records[-10:], syntax)
    top = _split_rows(islice(records.items(), _TOP_ROWS), delimiter)
    bottom = _split_rows(last_records, delimiter)
    usual_length = mode(len(row.cells) for row in bottom)
    bottom = [row for row in bottom if len(row.cells) == usual_length]
    width = max(row.width for row in bottom)

    header = None
    if header_line is None:
        header, start = find_header(top, bottom, width, syntax)
        data_line = top[start].line if start < len(top) else top[-1].line + 1
        if not header and data_line - 1 in comments:
            comment = _split_row(data_line - 1, comments[data_line - 1], delimiter)
            header = comment if is_header(comment, width) else None
    elif header_line == 0:
        data_line = 0
    elif header_line in records or header_line in comments:
        header = _split_row(header_line, (records | comments)[header_line], delimiter)
        data_line = header_line + 1
    else:
        raise InputError(f"line {header_line} is blank or past the end, so it cannot be the header")
    body = {line: record for line, record in records.items() if line >= data_line}
    if not body:
        raise InputError("it has no rows of data")
    headers = [header] if header else []
    if skipped := len(records) + len(comments) - len(body) - len(headers):
        log.info("passed over %d line(s) of title or comment", skipped)

    # A column may be empty in the bottom rows alone.
    top = [row for row in top if row.line >= data_line]
    width = max(row.width for row in bottom + top + headers if len(row.cells) == usual_length)
    for row in top:
        if not row.width <= width <= len(row.cells):
            raise _wrong_width(row.line, len(row.cells), width)

    first_row = FirstRow.DATA
    if not header and header_line is None:
        first, *others = (row.cut_to(width) for row in top)
        first_row = classify_first_row(first, others, syntax)
        if first_row is FirstRow.HEADER:
            log.info("line %d is taken for the header; %s 0 makes it data", first.line, syntax.header_option)
            header = first
            first_row = FirstRow.DATA
            del body[first.line]
    header = header and _fit_header(header, width)
    numeric = _numeric_columns(bottom, width) if syntax.rows_are_alike and len(body) > _TOP_ROWS else ()
    return Grid(header, _parse_columns(body, delimiter, width, numeric), list(body), first_row)
