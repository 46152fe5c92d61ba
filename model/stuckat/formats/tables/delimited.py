"""Delimited text as people save it, for tables and captures alike: its delimiter, its header and its columns."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from stuckat.errors import InputError
from stuckat.formats.tables.cells import Column
from stuckat.formats.tables.header import FirstRow, Row, Syntax, first_row, is_commented_header, split_top
from stuckat.formats.tables.lines import Lines, split_lines

log = logging.getLogger(__name__)
DELIMITERS = "\t;,| "
_TOP_ROWS, _LATER_ROWS = 100, 30
_PLAIN = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Grid:
    """`lines` has each row's line number. With no `header`, `first` says how sure it is that row 0 is data."""

    header: Row | None
    columns: list[Column]
    lines: list[int]
    first: FirstRow = FirstRow.DATA

    @property
    def names(self) -> list[str]:
        return self.header.cells if self.header else []

    def under_its_first_row(self) -> "Grid":
        names = [column.strings[0].as_py().strip() for column in self.columns]
        return Grid(Row(self.lines[0], names), [Column(c.strings[1:]) for c in self.columns], self.lines[1:])


def _split(records: Iterable[tuple[int, str]], delimiter: str) -> list[Row]:
    """A few rows, to find the layout from."""
    rows = []
    for line, text in records:
        spaced = " ".join(text.split()) if delimiter == " " else text
        try:
            cells = next(csv.reader([spaced], delimiter=delimiter, skipinitialspace=True), [""])
        except csv.Error:  # a cell too long, or quotes that belong to another delimiter
            cells = [text]
        rows.append(Row(line, [cell.strip() for cell in cells]))
    return rows


def _delimiter(later: list[tuple[int, str]], syntax: Syntax) -> str:
    """The one that splits these rows into the largest share of values."""

    def merit(delimiter: str) -> tuple[float, bool]:
        cells = [cell for row in _split(later[-10:], delimiter) for cell in row.cells if cell]
        return sum(bool(syntax.is_value(cell)) for cell in cells) / max(len(cells), 1), len(cells) > len(
            later[-10:]
        )

    return max(DELIMITERS, key=merit)


def _wrong_width(line: int, cells: int, width: int) -> InputError:
    return InputError(
        f"line {line} has {cells} {'cell' if cells == 1 else 'cells'}, where the other rows have {width}"
    )


def _regular(text: str, delimiter: str, length: int) -> str:
    """A record as the parser takes it: no padding before a quote, and no empty cells past `length`."""
    if delimiter == " ":
        return " ".join(text.split())
    if '"' in text:
        text = re.sub(rf'(^|{re.escape(delimiter)}) +"', r'\1"', text)
    text = text.rstrip(" ")
    if not text.endswith(delimiter):
        return text
    spare = _QUOTED.sub("", text).count(delimiter) + 1 - length
    return text[:-spare] if spare > 0 and text.endswith(delimiter * spare) else text


def _parse(records: Lines, delimiter: str, width: int, numeric: Collection[int]) -> list[Column]:
    """The `numeric` columns are parsed straight to doubles, unless one of them holds anything else."""
    import pyarrow as pa  # slow to import
    from pyarrow import csv as arrow

    texts, ragged = [_regular(text, delimiter, width) for text in records.values()], []
    content, names = "\n".join([*texts, ""]).encode(), [str(n) for n in range(width)]
    # Arrow's threads get no Python object. One that lets go of it as Python exits aborts the process.
    sink = pa.BufferOutputStream()
    sink.write(content)
    owned = sink.getvalue()

    def refuse(row: Any) -> str:
        ragged.append((texts.index(row.text), row.actual_columns))
        return "error"

    def read(doubles: Collection[int], only: Sequence[str] = (), handler: object = None) -> Any:
        types = {name: pa.float64() if n in doubles else pa.string() for n, name in enumerate(names)}
        return arrow.read_csv(
            pa.BufferReader(owned),
            arrow.ReadOptions(
                use_threads=not handler, block_size=max(4 << 20, 8 * max(map(len, texts))), column_names=names
            ),
            arrow.ParseOptions(
                delimiter=delimiter, newlines_in_values=b'"' in content, invalid_row_handler=handler
            ),
            arrow.ConvertOptions(column_types=types, include_columns=only, null_values=[], check_utf8=False),
        )

    try:
        table = read(numeric)
    except pa.ArrowInvalid as error:
        if numeric:
            return _parse(records, delimiter, width, ())
        with suppress(pa.ArrowInvalid):
            read((), handler=refuse)
        if ragged:
            place, cells = min(ragged)
            raise _wrong_width(list(records)[place], cells, width) from None
        raise InputError(f"it cannot be read as a table: {error}") from None
    if table.num_rows != len(records):
        raise InputError("its quotes do not pair up")

    def reread(name: str) -> Any:
        return read((), [name])[0]

    return [
        Column(parsed, partial(reread, str(n)) if n in numeric else None)
        for n, parsed in enumerate(table.columns)
    ]


def _fitted(header: Row, width: int) -> Row:
    if len(header.cells) == width - 1 > 1:  # R leaves its row names without a name
        return Row(header.line, ["", *header.cells])
    if len(header.cells) < width or header.used > width:
        raise _wrong_width(header.line, len(header.cells), width)
    return Row(header.line, header.cells[:width])


def read_grid(text: str, header_line: int | None, syntax: Syntax) -> Grid:
    """`header_line` counts from 1, and 0 means that there is no header. By default it is found."""
    records, comments = split_lines(text)
    if not records:
        raise InputError("it is empty")
    last = list(islice(reversed(records.items()), min(_LATER_ROWS, -(-len(records) // 2))))[::-1]
    delimiter = _delimiter(last, syntax)
    top, later = _split(islice(records.items(), _TOP_ROWS), delimiter), _split(last, delimiter)
    length = Counter(len(row.cells) for row in later).most_common(1)[0][0]
    later = [row for row in later if len(row.cells) == length]
    width = max(row.used for row in later)

    header: Row | None = None
    if header_line is None:
        header, start = split_top(top, later, width, syntax)
        begin = top[start].line if start < len(top) else top[-1].line + 1
        if not header and begin - 1 in comments:
            (comment,) = _split([(begin - 1, comments[begin - 1])], delimiter)
            header = comment if is_commented_header(comment, width) else None
    elif header_line in (named := records | comments):
        (header,), begin = _split([(header_line, named[header_line])], delimiter), header_line + 1
    elif header_line == 0:
        begin = 0
    else:
        raise InputError(f"line {header_line} is blank or past the end, so it cannot be the header")
    body = {line: record for line, record in records.items() if line >= begin}
    if not body:
        raise InputError("it has no rows of data")
    if skipped := len(records) + len(comments) - len(body) - bool(header):
        log.info("passed over %d line(s) of title or comment", skipped)

    # A column may be empty in the later rows alone.
    rows = [row for row in top if row.line >= begin]
    width = max([width, *(row.used for row in (*rows, *filter(None, [header])) if len(row.cells) == length)])
    if unfit := [row for row in rows if not row.used <= width <= len(row.cells)]:
        raise _wrong_width(unfit[0].line, len(unfit[0].cells), width)
    verdict = FirstRow.DATA
    if not header and header_line is None:
        first, *others = (Row(row.line, row.cells[:width]) for row in rows)
        if (verdict := first_row(first, others, syntax)) is FirstRow.HEADER:
            log.info("line %d is taken for the header; %s 0 makes it data", first.line, syntax.option)
            header, verdict = first, FirstRow.DATA
            del body[first.line]
    # A label is mostly at one end, and is needed as text.
    inner = range(1, width - 1) if syntax.measured and len(body) > _TOP_ROWS else ()
    numeric = {
        n for n in inner if all(len(row.cells) > n and _PLAIN.fullmatch(row.cells[n]) for row in later)
    }
    return Grid(
        header and _fitted(header, width), _parse(body, delimiter, width, numeric), list(body), verdict
    )
