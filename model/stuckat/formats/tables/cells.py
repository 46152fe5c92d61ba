"""The cells of one column, as text, numbers or labels."""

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

MISSING = frozenset(["", "?", "na", "n/a", "nan", "null", "#n/a"])
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
GROUPED = re.compile(r"[-+]?\d+([.,\s']\d+)+")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SAMPLE = 500  # rows


def number(cell: str, decimal: str | None = None) -> float:
    """NaN if the cell is no number with this decimal mark, or with either."""
    if not NUMBER.fullmatch(cell):
        return TRUTH_VALUES.get(cell.lower(), np.nan)
    if decimal and ",.".replace(decimal, "") in cell:
        return np.nan
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def numbers(cells: Sequence[str]) -> Array:
    """Each one's `number`. Where all are plain, Python reads them as well, and much sooner."""
    if not "".join(cells).strip("0123456789.eE+-"):
        with suppress(ValueError):
            return np.array(list(map(float, cells)))
    return np.array(list(map(number, cells)))


def numeric_share(cells: Sequence[str]) -> float:
    """Of the cells that are not missing."""
    counts = {cell: n for cell, n in Counter(cells).items() if cell.lower() not in MISSING}
    return sum(n for cell, n in counts.items() if NUMBER.fullmatch(cell)) / max(sum(counts.values()), 1)


class Column:
    """What Arrow parsed: strings, or doubles whose strings `reread` gives. Cells become Python's only on demand."""

    def __init__(self, parsed: Any, reread: Callable[[], Any] | None = None) -> None:
        self._parsed, self._reread = parsed, reread
        self._numbers: dict[str, Array] = {}

    @cached_property
    def strings(self) -> Any:
        return self._reread() if self._reread else self._parsed

    @cached_property
    def cells(self) -> list[str]:
        return [cell.strip() for cell in self.strings.to_pylist()]

    @cached_property
    def plain(self) -> Array | None:
        """The values, if every cell is a number as Python would write it."""
        return np.from_dlpack(self._parsed.combine_chunks()) if self._reread else self._cast(self.strings)

    @staticmethod
    def _cast(strings: Any) -> Array | None:
        import pyarrow.compute as pc

        try:
            return np.from_dlpack(pc.ascii_trim_whitespace(strings).cast("float64").combine_chunks())
        except ValueError:
            return None

    @property
    def is_empty(self) -> bool:
        return self.plain is None and not any(self.cells)

    @cached_property
    def numeric_share(self) -> float:
        """Among some rows from all over the table."""
        if self.plain is not None:
            return 1.0
        return numeric_share(self.cells[:: -(-len(self.cells) // _SAMPLE)])

    def count(self, mark: str) -> int:
        """How often a decimal mark occurs; in a column of doubles, how often a point must."""
        import pyarrow.compute as pc

        if self._reread and self.plain is not None:
            return int(np.count_nonzero(self.plain > np.floor(self.plain))) if mark == "." else 0
        return int(pc.sum(pc.count_substring(self.strings, mark)).as_py())

    def numbers(self, decimal: str) -> Array:
        """NaN where a cell is no number. True and False are 1 and 0."""
        if decimal not in self._numbers:
            import pyarrow.compute as pc

            values = self.plain
            if decimal == ",":
                values = None if self.count(".") else self._cast(pc.replace_substring(self.strings, ",", "."))
            if values is None:
                parsed = {cell: number(cell, decimal) for cell in set(self.cells)}
                values = np.array([parsed[cell] for cell in self.cells], np.float64)
            self._numbers[decimal] = values
        return self._numbers[decimal]

    def spells_a_number_in_two_ways(self) -> bool:
        """Whether labels such as `1.1` and `1.10`, or `7` and `07`, are names. `1` and `1.0` are one number."""
        counts = Counter(self.cells)
        if len(counts) > len(self.cells) / 2:
            return False
        values = [number(cell) for cell in {re.sub(r"[.,]0*$|^\+", "", cell) for cell in counts}]
        spelt = [value for value in values if not np.isnan(value)]
        return len(set(spelt)) < len(spelt)

    def labels(self, lines: Sequence[int]) -> Array:
        """Text, or '' if it is missing. What looks like a slip for a commoner label is refused."""
        cleaned = {
            c: "" if c.lower() in MISSING else unicodedata.normalize("NFC", c) for c in set(self.cells)
        }
        labels = [cleaned[cell] for cell in self.cells]
        commonest: dict[str, tuple[str, int]] = {}
        for label, count in Counter(labels).most_common():
            folded = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            usual, often = commonest.setdefault(folded, (label, count))
            is_rare = count == 1 or 10 * count <= often
            if usual != label and len(label) > 1 and is_rare and label.lower() not in TRUTH_VALUES:
                line = lines[labels.index(label if count < often or labels.index(label) else usual)]
                raise InputError(
                    f"line {line}: the labels {label!r} and {usual!r} look like one class; spell them alike"
                )
        return np.array(labels)


def decimal_mark(columns: Sequence[Column], lines: Sequence[int]) -> str:
    """A comma if the numbers show that they use one. `1,234` alone could mean either thing, and is refused."""
    suspects = [column for column in columns if column.plain is None and column.count(",")]
    found = (
        (line, cell)
        for column in suspects
        for line, cell in zip(lines, column.cells, strict=True)
        if "," in cell and NUMBER.fullmatch(cell)
    )
    doubtful = []
    for line, cell in found:
        if not _MAYBE_THOUSANDS.fullmatch(cell):
            commas, points = (sum(column.count(mark) for column in columns) for mark in ",.")
            return "," if commas > points else "."
        doubtful.append((line, cell))
    if doubtful:
        line, cell = min(doubtful)
        raise InputError(
            f"line {line}: {cell!r} may have a decimal comma or a thousands mark; give --decimal , or remove the marks"
        )
    return "."
