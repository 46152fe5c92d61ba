"""A table's columns by name and by number, and what their values look like."""

import re
import unicodedata
from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.tables import cells
from stuckat.formats.tables.delimited import Grid
from stuckat.spec.networks.labels import looks_like_classes

_ROW_NUMBER_NAME = re.compile(r"#|n|no|nr|idx|index|row|row ?(no|num|number|index)|unnamed 0|uu?id|level 0")
_REMARK_NAME = re.compile(r"(remark|note|comment|description)s?")
_FEWEST_COUNTED, _FEWEST_CODES = 6, 20  # rows in which row numbers, and other IDs, show


class Identifier(Enum):
    """Whether a column numbers or names the rows."""

    NO = auto()
    MAYBE = auto()
    YES = auto()


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _letters(name: str) -> str:
    """skl2onnx turns `width (cm)` into `width__cm_`."""
    return re.sub(r"[\W_]", "", _folded(name))


class Columns:
    def __init__(self, grid: Grid, decimal: str | None) -> None:
        self.all, self.lines, self.given = grid.columns, grid.lines, grid.names
        self.names = [
            (self.given[n] if self.given else "") or f"column {n + 1}" for n in range(len(self.all))
        ]
        self._decimal = decimal
        self._places: list[tuple[Callable[[str], str], dict[str, list[int]]]] = []
        for spelling in (str, _folded, _letters):
            places: dict[str, list[int]] = {}
            for n, name in enumerate(self.names):
                places.setdefault(spelling(name), []).append(n)
            self._places.append((spelling, places))
        if grid.header and (
            unfit := [n for n, found in self._places[0][1].items() if len(found) > 1 or n == "?"]
        ):
            raise InputError(
                f"line {grid.header.line} is taken for the header, but {unfit[0]!r} cannot name one column"
            )

    def describe(self, n: int) -> str:
        return f"column {n + 1}" + (f" ({self.given[n]!r})" if self.given and self.given[n] else "")

    def named(self, name: str) -> int | None:
        """Letter case, spacing and punctuation matter only where they tell two columns apart."""
        for spelling, places in self._places:
            is_number = spelling is _letters and not any(map(str.isalpha, name))  # -1 is not 1
            if len(found := places.get(spelling(name), [])) == 1 and not is_number:
                return found[0]
        return None

    def find(self, wanted: str) -> int:
        if (place := self.named(wanted)) is not None:
            return place
        if re.fullmatch(r"-?\d{1,9}", wanted) and 0 < abs(int(wanted)) <= len(self.names):
            return int(wanted) - 1 if int(wanted) > 0 else len(self.names) + int(wanted)
        raise InputError(
            f"there is no column {wanted!r}; give a name from the header, or a number from 1 to {len(self.names)}"
        )

    def is_text(self, n: int) -> bool:
        return not self.all[n].is_empty and self.all[n].numeric_share < 0.5

    def values(self, n: int) -> Array:
        """To judge a column by: its numbers with either decimal mark, and NaN for other cells."""
        column = self.all[n]
        return column.numbers(self._decimal or ("," if column.plain is None and column.count(",") else "."))

    def _known(self, n: int) -> Array:
        return np.asarray(self.values(n)[np.isfinite(self.values(n))])

    def distinct(self, n: int) -> int:
        if self.is_text(n):
            return len({cell for cell in self.all[n].cells if cell.lower() not in cells.MISSING})
        return len(np.unique(self._known(n)))

    def is_remark(self, n: int) -> bool:
        return bool(_REMARK_NAME.fullmatch(_folded(self.names[n]))) and (
            self.all[n].is_empty or self.is_text(n)
        )

    def is_like_classes(self, n: int) -> bool:
        if self.is_text(n):
            return self.distinct(n) < len(self.lines) or len(self.lines) < 10  # IDs do not repeat
        return self.is_whole(n) and looks_like_classes(self._known(n)) and self.distinct(n) > 1

    def is_whole(self, n: int) -> bool:
        """The first rows settle it for most columns."""
        values = self.values(n)
        return not any((part > np.floor(part)).any() for part in (values[:50], values)) and not self.is_text(
            n
        )

    def _is_code(self, n: int) -> bool:
        return self.is_whole(n) and self.distinct(n) >= 0.9 * len(self.lines) and self._known(n).min() >= 0

    def identifier(self, n: int) -> Identifier:
        """By its name, or because its values count the rows or, in the first column, are codes."""
        name, rows = self.given[n] if self.given else "", len(self.lines)
        words = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        if self.given and not name and n == 0:
            return Identifier.YES if self.is_whole(n) or self.is_text(n) else Identifier.MAYBE
        if not (self.is_whole(n) or (self.is_text(n) and name)):
            return Identifier.NO
        if "id" in words[:1] + words[-1:] or (
            _ROW_NUMBER_NAME.fullmatch(" ".join(words)) and self.distinct(n) == rows
        ):
            return Identifier.YES
        if self.is_text(n) or rows < 4:
            return Identifier.NO
        values = self._known(n)
        if len(values) == rows == np.ptp(values) + 1 and self.distinct(n) == rows:
            if n == 0 and not name and values.min() in (0, 1):
                return Identifier.YES if rows >= _FEWEST_COUNTED else Identifier.MAYBE
            return Identifier.MAYBE if rows >= _FEWEST_COUNTED else Identifier.NO
        if n > 0 or rows < _FEWEST_CODES or not self._is_code(n):
            return Identifier.NO
        if (np.diff(values) > 0).all():
            return Identifier.MAYBE
        others = range(1, min(len(self.all), 20))
        is_measured = 2 * sum(map(self._is_code, others)) >= len(
            others
        )  # raw readings, like their neighbours
        is_dense = values.max() <= 10 * rows and self.distinct(n) == rows
        is_serial = values.min() >= 1000 and len(str(int(values.min()))) == len(str(int(values.max())))
        return Identifier.MAYBE if not is_measured and (is_dense or is_serial or not name) else Identifier.NO
