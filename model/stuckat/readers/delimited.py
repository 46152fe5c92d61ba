"""Delimited text as people save it: finding its delimiter, its header and its rows of cells."""

import csv
import gzip
import io
import logging
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from stuckat.errors import InputError

log = logging.getLogger(__name__)
MAX_CHARACTERS = 256 << 20
DELIMITERS = "\t;,| "
_PROBE_ROWS = 60
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)

IsValue = Callable[[str], object]


class Row(NamedTuple):
    line: int  # from 1, as an editor counts
    cells: list[str]


@dataclass(frozen=True)
class Grid:
    """`header`, if there is one, and all `rows` have `width` cells."""

    header: Row | None
    rows: list[Row]
    width: int


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = str(file.read(MAX_CHARACTERS + 1))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; from a spreadsheet, save it as 'CSV UTF-8'") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"it is not a whole gzip file: {error}") from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a text table may have up to {MAX_CHARACTERS >> 20} MiB; use .npz for more")
    return text


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Without blank rows. The # that NumPy puts before a header is dropped."""
    lines: Iterator[str] = io.StringIO(re.sub(r"\A((?:#.*\n)*)# ?(?=[^\W\d].*\n(?!#))", r"\1", text))
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; is a quote left open?") from None


def _used(cells: Sequence[str]) -> int:
    """The cells up to the last that is not empty."""
    return next(n for n in range(len(cells), 0, -1) if cells[n - 1])


def _delimiter(text: str, is_value: IsValue) -> str:
    """The one that splits the first rows into the largest share of values."""

    def merit(delimiter: str) -> tuple[float, bool]:
        rows = list(islice(_rows(text[: 1 << 20], delimiter), _PROBE_ROWS))
        cells = [cell for row in rows[len(rows) // 2 :] for cell in row.cells if cell]
        splits = len(cells) > len(rows) - len(rows) // 2
        return sum(bool(is_value(cell)) for cell in cells) / max(len(cells), 1), splits

    def merit_or_none(delimiter: str) -> tuple[float, bool]:
        try:
            return merit(delimiter)
        except InputError:  # quotes that belong to another delimiter
            return 0.0, False

    return max(DELIMITERS, key=merit_or_none)


def _split_top(rows: list[Row], width: int, length: int, is_value: IsValue) -> tuple[Row | None, int]:
    """The header, and the place of the first row of data. Only titles and notes are passed over."""

    def values(row: Row) -> int:
        return sum(bool(is_value(cell)) for cell in row.cells)

    def names(row: Row) -> int:
        return 0 if values(row) else sum(map(bool, row.cells))

    if len(rows) == 1 and not values(rows[0]):
        return rows[0], 1
    typical = sorted(map(values, rows[-_PROBE_ROWS:]))[min(len(rows), _PROBE_ROWS) // 2]
    start = next(n for n, row in enumerate(rows) if 2 * values(row) > typical or not typical)
    headers = [
        n
        for n in range(start)
        if names(rows[n]) >= max(width - 1, min(width, 2)) and _used(rows[n].cells) <= length
    ]
    if (
        len(headers) > 1
        and headers[-2] + 1 == headers[-1]
        and rows[headers[-2]].line + 1 == rows[headers[-1]].line
    ):
        first, second = (rows[n].line for n in headers[-2:])
        raise InputError(
            f"lines {first} and {second} both look like the header; remove one, or name it with --header"
        )
    if headers:
        return rows[headers[-1]], headers[-1] + 1
    # With no header, a row that has any value in it, or a row's shape, may be damaged data: it is kept.
    start = next(
        n
        for n, row in enumerate(rows)
        if n == start or values(row) or not row.cells[0] or (len(row.cells) == width > 1 < names(row))
    )
    if start and names(above := rows[start - 1]) > 1 and above.line + 1 == rows[start].line:
        raise InputError(
            f"line {above.line} looks like a header of {names(above)} names, but the rows have {width} cells"
        )
    return None, start


def read_grid(text: str, header_line: int | None = None, is_value: IsValue = NUMBER.fullmatch) -> Grid:
    """`header_line` counts from 1, and 0 means that there is no header. By default it is found."""
    rows = list(_rows(text, _delimiter(text, is_value)))
    if not rows:
        raise InputError("it is empty")
    later = rows[len(rows) // 2 :]
    length = Counter(len(row.cells) for row in later).most_common(1)[0][0]
    width = max(_used(row.cells) for row in later if len(row.cells) == length)
    if header_line is None:
        header, start = _split_top(rows, width, length, is_value)
    elif header_line == 0:
        header, start = None, 0
    elif found := [n for n, row in enumerate(rows) if row.line == header_line]:
        header, start = rows[found[0]], found[0] + 1
    else:
        raise InputError(f"line {header_line} is blank or past the end, so it cannot be the header")
    if start == len(rows):
        raise InputError("it has no rows of data")
    if skipped := start - bool(header):
        log.info("passed over %d line(s) of title above the table", skipped)
    # A column may be empty in the later rows alone.
    width = max(
        width, *(_used(row.cells) for row in rows[start - bool(header) :] if len(row.cells) == length), 0
    )

    def fitted(row: Row) -> Row:
        if len(row.cells) < width or any(row.cells[width:]):
            raise InputError(f"line {row.line} has {len(row.cells)} cells, where the other rows have {width}")
        return row if len(row.cells) == width else Row(row.line, row.cells[:width])

    return Grid(header and fitted(header), [fitted(row) for row in rows[start:]], width)
