"""The one rule for the top of a table or a capture: which lines are titles, which is the header, which are data."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.tables.cells import MISSING, NUMBER, number, numbers, numeric_share

LABEL_NAMES = ("label", "labels", "class", "target", "y")
_PROSE = frozenset("the is are in of and for with by from to on last first".split())  # noqa: SIM905


class Row(NamedTuple):
    line: int  # from 1, as an editor counts
    cells: list[str]

    @property
    def used(self) -> int:
        """The cells up to the last that is not empty."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1]), 0)


@dataclass(frozen=True)
class Syntax:
    """What differs between a table and a capture."""

    is_value: Callable[[str], object] = NUMBER.fullmatch
    option: str = "--header"  # that names the header's line
    measured: bool = True  # a row is like the others; in a capture, a faulty board may give anything


class FirstRow(Enum):
    """What a first row with values in it is."""

    DATA = auto()
    HEADER = auto()
    COUNTS = auto()  # 0, 1, 2, ...: data, or the names that pandas gives to columns
    ODD = auto()  # unlike the other rows, but not clearly names


def split_top(
    rows: Sequence[Row], later: Sequence[Row], width: int, syntax: Syntax
) -> tuple[Row | None, int]:
    """A header of words, and the place of the first row after it. Only titles and notes are passed over.

    `rows` are the first ones, and `later` are some that surely are data.
    """

    def values(row: Row) -> int:
        return sum(bool(syntax.is_value(cell)) for cell in row.cells)

    def names(row: Row) -> int:
        return 0 if values(row) else sum(map(bool, row.cells))

    if len(rows) == 1 and not values(rows[0]):
        return rows[0], 1
    typical, length = sorted(map(values, later))[len(later) // 2], max(len(row.cells) for row in later)
    start = next((n for n, row in enumerate(rows) if 2 * values(row) > typical or not typical), 0)
    headers = [
        n for n in range(start) if names(rows[n]) >= max(width - 1, min(width, 2)) and rows[n].used <= length
    ]
    if len(headers) > 1 and rows[headers[-2]].line + 1 == rows[headers[-1]].line:
        first, second = (rows[n].line for n in headers[-2:])
        raise InputError(
            f"lines {first} and {second} both look like the header; remove one, or give {syntax.option} {second}"
        )
    if headers:
        return rows[headers[-1]], headers[-1] + 1

    def may_be_data(row: Row) -> bool:
        return bool(values(row)) or not row.cells[0] or len(row.cells) == width > 1 < names(row)

    start = next(n for n, row in enumerate(rows) if n == start or may_be_data(row))
    if start and names(above := rows[start - 1]) > 1 and above.line + 1 == rows[start].line:
        raise InputError(
            f"line {above.line} looks like a header of {names(above)} names, but the rows have {width} cells"
        )
    return None, start


def is_commented_header(comment: Row, width: int) -> bool:
    """Whether a comment right above the data names its columns, as NumPy writes a header, or is a remark."""
    names = comment.cells[: comment.used]
    is_prose = any(name.lower() in _PROSE or name.endswith((".", ":", ",")) for name in names)
    return len(set(names)) == len(names) == width and not is_prose and not any(map(NUMBER.fullmatch, names))


def _written_alike(first: Sequence[str], later: Sequence[str]) -> bool:
    """Names such as `acc` or `d0` are also hexadecimal. They are data only if the other rows are written so."""
    if len(widths := set(map(len, later))) == 1 and widths != {1}:
        return set(map(len, first)) == widths
    return any(
        re.fullmatch(r"[0-9a-f]*[a-f][0-9a-f]*", c, re.IGNORECASE) and not NUMBER.fullmatch(c) for c in later
    )


def _steps(values: Array) -> tuple[Array, Array]:
    """For each row of `values`: whether it only rises or only falls, and whether it does so in equal steps."""
    steps = np.diff(values, axis=1)
    monotone = np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))
    return monotone, monotone & np.isclose(steps, steps[:, :1], rtol=0.02).all(axis=1)


def first_row(first: Row, later: Sequence[Row], syntax: Syntax) -> FirstRow:
    """A first row with values in it is a header, such as `400,450,500,species`, if it is unlike the `later` rows."""
    cells, columns = first.cells, list(zip(*(row.cells for row in later), strict=True))
    if not columns:
        return FirstRow.DATA
    named = [cell for cell in cells if cell]
    if all(cell[:1].isalpha() for cell in named) and any(map(syntax.is_value, named)):
        others = [cell for column, name in zip(columns, cells, strict=True) if name for cell in column]
        is_data = all(map(syntax.is_value, named)) and _written_alike(named, others)
        return FirstRow.DATA if is_data else FirstRow.HEADER

    words = [
        n
        for n, cell in enumerate(cells)
        if cell.lower() not in MISSING and not syntax.is_value(cell) and cell not in columns[n]
    ]
    over_values = [n for n in words if all(map(syntax.is_value, columns[n]))]
    over_labels = [n for n in words if 2 * len(set(columns[n])) <= len(later)]
    if any(len(cells[n]) > 1 and cells[n].lower() in (*LABEL_NAMES, "id", "index") for n in words) or len(
        over_values
    ) >= min(2, len(cells) / 2):
        return FirstRow.HEADER

    places = [n for n, cell in enumerate(cells) if NUMBER.fullmatch(cell)]
    if not places:
        return FirstRow.DATA
    own = np.array([[number(cells[n]) for n in places]])
    rest = np.array([numbers(columns[n]) for n in places]).T
    counted = next((k for k, n in enumerate(places) if cells[n] != str(k)), len(places))
    if not cells[0] and all(columns[0]) and counted == len(cells) - 1:
        return FirstRow.HEADER  # pandas', with its index

    def has_fraction(cell: str) -> bool:
        return "." in cell or "," in cell

    fractional = (np.mean(list(map(has_fraction, columns[n]))) > 0.8 for n in places)
    whole = not any(has_fraction(cells[n]) for n in places) and 2 * sum(fractional) >= len(places)
    (monotone, even), (usually_monotone, usually_even) = _steps(own), _steps(rest)
    is_usual = len(places) > 2 and usually_even.mean() > 0.5
    has_word = bool(over_values or over_labels)
    if counted >= max(len(places) - 1, 1) and not is_usual:
        if counted >= 2 and len(cells) >= 3 and (whole or over_values):
            return FirstRow.HEADER
        if counted == len(cells) or counted >= 4 or (counted >= 2 and cells[-1] not in columns[-1]):
            return FirstRow.ODD if whole and syntax.measured else FirstRow.COUNTS
    if not syntax.measured:
        return FirstRow.DATA

    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    outside = np.maximum(low - own[0], own[0] - high) > 3 * (high - low)
    far = len(later) >= (3 if has_word else 8) and outside.mean() >= 0.75
    far = far and all(numeric_share(columns[n]) > 0.5 for n in places)
    rising = len(places) >= 3 and monotone[0] and usually_monotone.mean() <= 0.5
    regular = len(places) >= 3 and ((even[0] and not is_usual) or (rising and len(places) >= 7))
    if has_word and (far or (whole and rising) or (regular and (whole or over_values))):
        return FirstRow.HEADER
    if (far and (rising or regular)) or (regular and whole and len(places) >= 4):
        return FirstRow.HEADER
    if (far and len(places) >= 3) or (regular and (has_word or whole or len(places) >= 4)):
        return FirstRow.ODD
    return FirstRow.ODD if has_word and whole and len(later) >= 8 else FirstRow.DATA
