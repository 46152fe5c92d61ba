"""The cells of one column, as text, numbers or labels."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.networks.labels import TRUTH_VALUES

NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SAMPLED_ROWS = 500


def is_missing(cell: str) -> bool:
    return cell.lower() in {"", "?", "na", "n/a", "nan", "null", "#n/a"}


def parse_number(cell: str, decimal: str | None = None) -> float:
    """NaN if the cell is no number. Without a `decimal` mark, a point and a comma are both accepted."""
    if not NUMBER.fullmatch(cell):
        return TRUTH_VALUES.get(cell.lower(), np.nan)
    if decimal and ("," if decimal == "." else ".") in cell:
        return np.nan
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def parse_numbers(cells: Sequence[str]) -> Array:
    """`parse_number` of each cell. Where all are written as Python writes them, `float` is much faster."""
    if not "".join(cells).strip("0123456789.eE+-"):
        with suppress(ValueError):
            return np.array(list(map(float, cells)))
    return np.array(list(map(parse_number, cells)))


def numeric_share(cells: Sequence[str]) -> float:
    """The share of the cells that are numbers, leaving out the missing ones."""
    counts = {cell: count for cell, count in Counter(cells).items() if not is_missing(cell)}
    numbers = sum(count for cell, count in counts.items() if NUMBER.fullmatch(cell))
    return numbers / max(sum(counts.values()), 1)


def _as_doubles(strings: Any) -> Array | None:
    import pyarrow.compute as pc

    try:
        return np.from_dlpack(pc.ascii_trim_whitespace(strings).cast("float64").combine_chunks())
    except ValueError:
        return None


class Column:
    """A column that Arrow parsed as strings or, with `reread_strings`, as doubles. It is converted on demand."""

    def __init__(self, parsed: Any, reread_strings: Callable[[], Any] | None = None) -> None:
        self._parsed = parsed
        self._reread_strings = reread_strings
        self._numbers_by_mark: dict[str, Array] = {}

    @cached_property
    def strings(self) -> Any:
        """The cells as an Arrow array."""
        return self._reread_strings() if self._reread_strings else self._parsed

    @cached_property
    def cells(self) -> list[str]:
        return [cell.strip() for cell in self.strings.to_pylist()]

    @cached_property
    def doubles(self) -> Array | None:
        """The values, if every cell is a number as Python would write it."""
        if self._reread_strings:
            return np.from_dlpack(self._parsed.combine_chunks())
        return _as_doubles(self.strings)

    @property
    def is_empty(self) -> bool:
        return self.doubles is None and not any(self.cells)

    @property
    def has_commas(self) -> bool:
        return self.doubles is None and self.count_mark(",") > 0

    @cached_property
    def numeric_share(self) -> float:
        """Estimated from evenly spaced rows."""
        if self.doubles is not None:
            return 1.0
        return numeric_share(self.cells[:: math.ceil(len(self.cells) / _SAMPLED_ROWS)])

    def count_mark(self, mark: str) -> int:
        """How often a decimal mark occurs. In a column parsed as doubles, each fraction counts as a point."""
        import pyarrow.compute as pc

        if self._reread_strings and self.doubles is not None:
            return int(np.count_nonzero(self.doubles > np.floor(self.doubles))) if mark == "." else 0
        return int(pc.sum(pc.count_substring(self.strings, mark)).as_py())

    def numbers(self, decimal: str) -> Array:
        """NaN where a cell is no number. True and False are 1 and 0."""
        if decimal not in self._numbers_by_mark:
            import pyarrow.compute as pc

            values = None if decimal == "," else self.doubles
            if decimal == "," and not self.count_mark("."):
                values = _as_doubles(pc.replace_substring(self.strings, ",", "."))
            if values is None:
                value_of = {cell: parse_number(cell, decimal) for cell in set(self.cells)}
                values = np.array([value_of[cell] for cell in self.cells], np.float64)
            self._numbers_by_mark[decimal] = values
        return self._numbers_by_mark[decimal]

    def spells_a_number_in_two_ways(self) -> bool:
        """Labels such as `1.1` and `1.10`, or `7` and `07`, must be names. `1` and `1.0` count as one spelling."""
        distinct = set(self.cells)
        if len(distinct) > len(self.cells) / 2:
            return False
        spellings = {re.sub(r"[.,]0*$|^\+", "", cell) for cell in distinct}
        values = [value for value in map(parse_number, spellings) if not np.isnan(value)]
        return len(set(values)) < len(values)

    def labels(self, lines: Sequence[int]) -> Array:
        """The cells as text, with '' for a missing one."""
        label_of = {cell: unicodedata.normalize("NFC", cell) for cell in set(self.cells)}
        label_of |= dict.fromkeys(filter(is_missing, label_of), "")
        labels = [label_of[cell] for cell in self.cells]
        _refuse_typos(labels, lines)
        return np.array(labels)


def _refuse_typos(labels: list[str], lines: Sequence[int]) -> None:
    """Refuse a rare label that differs from a commoner one only in its case or a final point."""
    commonest: dict[str, tuple[str, int]] = {}
    for label, count in Counter(labels).most_common():
        folded = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        usual, usual_count = commonest.setdefault(folded, (label, count))
        is_rare = count == 1 or 10 * count <= usual_count
        if usual != label and len(label) > 1 and is_rare and label.lower() not in TRUTH_VALUES:
            line = lines[labels.index(label)]
            raise InputError(
                f"line {line}: the labels {label!r} and {usual!r} look like one class; spell them alike"
            )


def decimal_mark(columns: Sequence[Column], lines: Sequence[int]) -> str:
    """A comma if the numbers show that they use one. `1,234` alone could mean either thing, and is refused."""
    ambiguous = []
    for column in columns:
        if not column.has_commas:
            continue
        for line, cell in zip(lines, column.cells, strict=True):
            if _MAYBE_THOUSANDS.fullmatch(cell):
                ambiguous.append((line, cell))
            elif "," in cell and NUMBER.fullmatch(cell):
                return max(".,", key=lambda mark: sum(column.count_mark(mark) for column in columns))
    if ambiguous:
        line, cell = min(ambiguous)
        raise InputError(
            f"line {line}: {cell!r} may have a decimal comma or a thousands mark; give --decimal , or remove the marks"
        )
    return "."
