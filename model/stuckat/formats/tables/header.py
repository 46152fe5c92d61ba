"""Which lines at the top of a table or a capture are titles, which is the header, and which are data."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from statistics import median_high
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.tables.cells import NUMBER, is_missing, numeric_share, parse_numbers

LABEL_NAMES = ("label", "labels", "class", "target", "y")
_PROSE_WORDS = frozenset("the is are in of and for with by from to on last first".split())  # noqa: SIM905
_HEX_WITH_A_LETTER = re.compile(r"[0-9a-f]*[a-f][0-9a-f]*", re.IGNORECASE)


class Row(NamedTuple):
    line: int  # from 1, as an editor counts
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells, without the empty ones at the end."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1]), 0)

    def cut_to(self, width: int) -> "Row":
        return Row(self.line, self.cells[:width])


@dataclass(frozen=True)
class Syntax:
    """What differs between a table and a capture."""

    is_value: Callable[[str], object] = NUMBER.fullmatch
    header_option: str = "--header"
    rows_are_alike: bool = True  # not in a capture, where a faulty board may give anything

    def count_values(self, cells: Iterable[str]) -> int:
        return sum(1 for cell in cells if self.is_value(cell))


class FirstRow(Enum):
    """What a first row with values in it is."""

    DATA = auto()
    HEADER = auto()
    COUNTING = auto()  # 0, 1, 2, ...: data, or the names that pandas gives to columns
    UNCLEAR = auto()  # unlike the other rows, but not clearly names


def find_header(
    top: Sequence[Row], bottom: Sequence[Row], width: int, syntax: Syntax
) -> tuple[Row | None, int]:
    """A header of words, if any, and the place in `top` where the data starts. Only titles and notes are skipped."""

    def values(row: Row) -> int:
        return syntax.count_values(row.cells)

    def names(row: Row) -> int:
        return 0 if values(row) else sum(1 for cell in row.cells if cell)

    if len(top) == 1 and not values(top[0]):
        return top[0], 1
    usual_values = median_high(map(values, bottom))
    start = next((n for n, row in enumerate(top) if 2 * values(row) > usual_values or not usual_values), 0)
    min_names = max(width - 1, min(width, 2))
    max_width = max(len(row.cells) for row in bottom)
    headers = [row for row in top[:start] if names(row) >= min_names and row.width <= max_width]
    if len(headers) > 1 and headers[-2].line + 1 == headers[-1].line:
        first, second = (row.line for row in headers[-2:])
        raise InputError(
            f"lines {first} and {second} both look like the header; remove one, or give {syntax.header_option} {second}"
        )
    if headers:
        return headers[-1], top.index(headers[-1]) + 1

    def may_be_data(row: Row) -> bool:
        return values(row) > 0 or not row.cells[0] or (len(row.cells) == width and names(row) > 1)

    start = next((n for n in range(start) if may_be_data(top[n])), start)
    above = top[start - 1]
    if start > 0 and names(above) > 1 and above.line + 1 == top[start].line:
        raise InputError(
            f"line {above.line} looks like a header of {names(above)} names, but the rows have {width} cells"
        )
    return None, start


def is_header(comment: Row, width: int) -> bool:
    """Whether a comment right above the data is a header, as NumPy writes one, and not a remark."""
    names = comment.cells[: comment.width]
    is_prose = any(name.lower() in _PROSE_WORDS or name.endswith((".", ":", ",")) for name in names)
    return len(set(names)) == len(names) == width and not is_prose and not any(map(NUMBER.fullmatch, names))


def _written_alike(first_cells: Sequence[str], cells_below: Sequence[str]) -> bool:
    """Names such as `acc` or `d0` are also hexadecimal. They are data only if the other rows are written so."""
    lengths = set(map(len, cells_below))
    if len(lengths) == 1 and lengths != {1}:
        return set(map(len, first_cells)) == lengths
    return any(_HEX_WITH_A_LETTER.fullmatch(cell) and not NUMBER.fullmatch(cell) for cell in cells_below)


def classify_first_row(first: Row, later: Sequence[Row], syntax: Syntax) -> FirstRow:
    """A first row with values in it is a header, such as `400,450,500,species`, if it is unlike the `later` rows."""
    cells = first.cells
    columns = list(zip(*(row.cells for row in later), strict=True))
    if not columns:
        return FirstRow.DATA
    names = [cell for cell in cells if cell]
    if all(name[0].isalpha() for name in names) and any(map(syntax.is_value, names)):
        cells_below = [cell for column, name in zip(columns, cells, strict=True) if name for cell in column]
        is_data = all(map(syntax.is_value, names)) and _written_alike(names, cells_below)
        return FirstRow.DATA if is_data else FirstRow.HEADER

    # A word is a cell that is no value, and that does not occur again in its column.
    words_over_values = words_over_labels = 0
    for cell, column in zip(cells, columns, strict=True):
        if is_missing(cell) or syntax.is_value(cell) or cell in column:
            continue
        if len(cell) > 1 and cell.lower() in (*LABEL_NAMES, "id", "index"):
            return FirstRow.HEADER
        if all(map(syntax.is_value, column)):
            words_over_values += 1
        elif 2 * len(set(column)) <= len(column):
            words_over_labels += 1
    if words_over_values >= min(2, len(cells) / 2):
        return FirstRow.HEADER
    has_word = words_over_values + words_over_labels > 0
    return _classify_numbers(cells, columns, syntax, has_word, word_over_values=words_over_values > 0)


def _has_fraction(cell: str) -> bool:
    return "." in cell or "," in cell


def _is_monotone(values: Array) -> Array:
    """For each row: whether it only rises or only falls."""
    steps = np.diff(values)
    return np.asarray((steps > 0).all(axis=-1) | (steps < 0).all(axis=-1))


def _is_evenly_spaced(values: Array) -> Array:
    steps = np.diff(values)
    return np.asarray(_is_monotone(values) & np.isclose(steps, steps[..., :1], rtol=0.02).all(axis=-1))


def _classify_numbers(
    cells: list[str], columns: list[tuple[str, ...]], syntax: Syntax, has_word: bool, word_over_values: bool
) -> FirstRow:
    """Weigh the signs that the numbers in a first row are names: years, wavelengths, or pandas' 0, 1, 2, ..."""
    numeric = [n for n, cell in enumerate(cells) if NUMBER.fullmatch(cell)]
    if not numeric:
        return FirstRow.DATA
    count = len(numeric)
    # How many of them run 0, 1, 2, ...
    counting = next((i for i, n in enumerate(numeric) if cells[n] != str(i)), count)
    if not cells[0] and all(columns[0]) and counting == len(cells) - 1:
        return FirstRow.HEADER  # pandas', with its index

    first = parse_numbers([cells[n] for n in numeric])
    later = np.array([parse_numbers(columns[n]) for n in numeric]).T
    real_columns = sum(np.mean(list(map(_has_fraction, columns[n]))) > 0.8 for n in numeric)
    integers_over_reals = not any(_has_fraction(cells[n]) for n in numeric) and 2 * real_columns >= count
    even_spacing_is_usual = count >= 3 and _is_evenly_spaced(later).mean() > 0.5
    if counting >= max(count - 1, 1) and not even_spacing_is_usual:
        if counting >= 2 and len(cells) >= 3 and (integers_over_reals or word_over_values):
            return FirstRow.HEADER
        if counting == len(cells) or counting >= 4 or (counting >= 2 and cells[-1] not in columns[-1]):
            return FirstRow.UNCLEAR if integers_over_reals and syntax.rows_are_alike else FirstRow.COUNTING
    if not syntax.rows_are_alike:
        return FirstRow.DATA

    # More signs: the numbers lie far outside their columns' ranges, or are in an order that the other rows lack.
    low, high = np.fmin.reduce(later), np.fmax.reduce(later)
    is_outside = np.maximum(low - first, first - high) > 3 * (high - low)
    is_far = len(later) >= (3 if has_word else 8) and is_outside.mean() >= 0.75
    is_far = is_far and all(numeric_share(columns[n]) > 0.5 for n in numeric)
    is_sorted = count >= 3 and _is_monotone(first) and _is_monotone(later).mean() <= 0.5
    is_even = count >= 3 and _is_evenly_spaced(first) and not even_spacing_is_usual
    is_series = is_even or (is_sorted and count >= 7)

    if has_word and (is_far or (is_series and word_over_values)):
        return FirstRow.HEADER
    if (is_sorted or is_series) and (is_far or (has_word and integers_over_reals)):
        return FirstRow.HEADER
    if is_series and integers_over_reals and count >= 4:
        return FirstRow.HEADER
    if (is_far and count >= 3) or (is_series and (has_word or integers_over_reals or count >= 4)):
        return FirstRow.UNCLEAR
    return FirstRow.UNCLEAR if has_word and integers_over_reals and len(later) >= 8 else FirstRow.DATA
