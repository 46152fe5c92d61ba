"""A table's columns by name and by number, and what their values look like."""

import re
import unicodedata
from collections import defaultdict
from enum import Enum, auto

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.tables.cells import is_missing
from stuckat.formats.tables.delimited import Grid
from stuckat.spec.networks.labels import looks_like_classes

MIN_ROWS_TO_JUDGE = 10  # fewer say nothing about which column is the label
_MIN_ROWS_FOR_ROW_NUMBERS = 6
_MIN_ROWS_FOR_IDS = 20
_ROW_NUMBER_NAME = re.compile(r"#|n|no|nr|idx|index|row|row ?(no|num|number|index)|unnamed 0|uu?id|level 0")
_REMARK_NAME = re.compile(r"(remark|note|comment|description)s?")


class IsId(Enum):
    """Whether a column numbers or names the rows."""

    NO = auto()
    MAYBE = auto()
    YES = auto()


def _folded(name: str) -> str:
    """Without differences of letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _alphanumeric(name: str) -> str:
    """Without punctuation either, since skl2onnx turns `width (cm)` into `width__cm_`."""
    return re.sub(r"[\W_]", "", _folded(name))


class DataTable:
    """The columns of a data file. `n` is always a column's number, from 0."""

    def __init__(self, grid: Grid, decimal: str | None) -> None:
        self.columns = grid.columns
        self.lines = grid.lines
        self.rows = len(grid.lines)
        self.has_header = bool(grid.names)
        self.header_names = grid.names or [""] * len(grid.columns)
        self.names = [name or f"column {n + 1}" for n, name in enumerate(self.header_names)]
        self._decimal = decimal

        self._columns_called: dict[tuple[object, str], list[int]] = defaultdict(list)
        for n, name in enumerate(self.names):
            for spelling in (str, _folded, _alphanumeric):
                self._columns_called[spelling, spelling(name)].append(n)
        for name in self.names:
            if grid.header and (name == "?" or len(self._columns_called[str, name]) > 1):
                raise InputError(
                    f"line {grid.header.line} is taken for the header, but {name!r} cannot name one column"
                )

    def describe(self, n: int) -> str:
        name = self.header_names[n]
        return f"column {n + 1} ({name!r})" if name else f"column {n + 1}"

    def named(self, name: str) -> int | None:
        """Letter case, spacing and punctuation matter only where they tell two columns apart."""
        has_letters = any(map(str.isalpha, name))  # a number keeps its punctuation: -1 is not 1
        for spelling in (str, _folded, _alphanumeric) if has_letters else (str, _folded):
            matches = self._columns_called[spelling, spelling(name)]
            if len(matches) == 1:
                return matches[0]
        return None

    def find(self, wanted: str) -> int:
        """The column that an option gives by name or by number."""
        if (n := self.named(wanted)) is not None:
            return n
        if re.fullmatch(r"-?\d{1,9}", wanted) and 0 < abs(int(wanted)) <= len(self.names):
            return int(wanted) - 1 if int(wanted) > 0 else len(self.names) + int(wanted)
        raise InputError(
            f"there is no column {wanted!r}; give a name from the header, or a number from 1 to {len(self.names)}"
        )

    def values(self, n: int) -> Array:
        """The column's numbers with whichever decimal mark it uses, and NaN for other cells."""
        column = self.columns[n]
        return column.numbers(self._decimal or ("," if column.has_commas else "."))

    def _finite_values(self, n: int) -> Array:
        values = self.values(n)
        return np.asarray(values[np.isfinite(values)])

    def count_distinct(self, n: int) -> int:
        if self.is_text(n):
            return sum(not is_missing(cell) for cell in set(self.columns[n].cells))
        return len(np.unique(self._finite_values(n)))

    def is_text(self, n: int) -> bool:
        return not self.columns[n].is_empty and self.columns[n].numeric_share < 0.5

    def is_integer(self, n: int) -> bool:
        values = self.values(n)
        for part in (values[:50], values):  # the first rows settle it for most columns
            if (part > np.floor(part)).any():
                return False
        return not self.is_text(n)

    def is_remark(self, n: int) -> bool:
        has_the_name = bool(_REMARK_NAME.fullmatch(_folded(self.names[n])))
        return has_the_name and (self.columns[n].is_empty or self.is_text(n))

    def is_like_classes(self, n: int) -> bool:
        if self.is_text(n):
            return self.count_distinct(n) < self.rows or self.rows < MIN_ROWS_TO_JUDGE  # IDs do not repeat
        has_class_numbers = self.is_integer(n) and looks_like_classes(self._finite_values(n))
        return has_class_numbers and self.count_distinct(n) > 1

    def is_id(self, n: int) -> IsId:
        """Judged by the column's name and then by its values."""
        name = self.header_names[n]
        if self.has_header and not name and n == 0:  # as pandas and R write their index
            return IsId.YES if self.is_integer(n) or self.is_text(n) else IsId.MAYBE
        if not (self.is_integer(n) or (self.is_text(n) and name)):
            return IsId.NO
        words = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())  # camelCase too
        if "id" in words[:1] + words[-1:]:
            return IsId.YES
        if _ROW_NUMBER_NAME.fullmatch(" ".join(words)) and self.count_distinct(n) == self.rows:
            return IsId.YES
        if self.is_text(n) or self.rows < 4:
            return IsId.NO

        values = self._finite_values(n)
        if len(values) == self.rows == np.ptp(values) + 1 and self.count_distinct(n) == self.rows:
            has_enough_rows = self.rows >= _MIN_ROWS_FOR_ROW_NUMBERS
            if n == 0 and not name and values.min() in (0, 1):
                return IsId.YES if has_enough_rows else IsId.MAYBE
            return IsId.MAYBE if has_enough_rows else IsId.NO
        return IsId.MAYBE if n == 0 and self._first_column_may_be_ids() else IsId.NO

    def _has_unique_integers(self, n: int) -> bool:
        """Whether the values are integers from 0 up that hardly repeat."""
        if not self.is_integer(n) or self.count_distinct(n) < 0.9 * self.rows:
            return False
        return bool(self._finite_values(n).min() >= 0)

    def _first_column_may_be_ids(self) -> bool:
        """For IDs that are not consecutive, such as serial numbers."""
        if self.rows < _MIN_ROWS_FOR_IDS or not self._has_unique_integers(0):
            return False
        values = self._finite_values(0)
        if (np.diff(values) > 0).all():
            return True
        neighbours = range(1, min(len(self.columns), 20))
        if 2 * sum(map(self._has_unique_integers, neighbours)) >= len(neighbours):
            return False  # they are raw readings, like their neighbours
        is_dense = values.max() <= 10 * self.rows and self.count_distinct(0) == self.rows
        is_serial = values.min() >= 1000 and len(str(int(values.min()))) == len(str(int(values.max())))
        return bool(is_dense or is_serial or not self.header_names[0])
