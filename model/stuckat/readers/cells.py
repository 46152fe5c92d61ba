"""The cells of a table's columns as numbers or labels. A cell that is neither comes out as NaN or ''."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.readers.delimited import NUMBER

MISSING = frozenset(["", "?", "na", "n/a", "nan", "null", "#n/a"])
GROUPED = re.compile(r"[-+]?\d+([.,\s']\d+)+")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

Column = Sequence[str]


def numeric_share(column: Column) -> float:
    """Of the distinct cells that are not missing, weighted by how often they occur."""
    counts = {cell: n for cell, n in Counter(column).items() if cell.lower() not in MISSING}
    return sum(n for cell, n in counts.items() if NUMBER.fullmatch(cell)) / max(sum(counts.values()), 1)


def decimal_mark(columns: Sequence[Column], lines: Sequence[int]) -> str:
    """A comma if the numbers show that they use one. `1,234` alone could mean either thing, and is refused."""
    suspects = [column for column in columns if "," in "".join(column)]
    found = [
        (line, c)
        for column in suspects
        for line, c in zip(lines, column, strict=True)
        if "," in c and NUMBER.fullmatch(c)
    ]
    if found and all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in found):
        line, cell = min(found)
        raise InputError(
            f"line {line}: {cell!r} may have a decimal comma or a thousands mark; give --decimal , or remove the marks"
        )
    points = sum("".join(column).count(".") for column in columns) if found else 0
    return "," if len(found) > points else "."


def numbers(column: Column, decimal: str) -> Array:
    if decimal == "." and "_" not in "".join(column):
        with suppress(ValueError):
            return np.array(column, dtype=np.float64)
    other = ",.".replace(decimal, "")
    return np.array(
        [
            float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
            if NUMBER.fullmatch(cell) and other not in cell
            else np.nan
            for cell in column
        ]
    )


def labels(column: Column, lines: Sequence[int]) -> Array:
    """Text labels. One that looks like a slip for a commoner one is refused, or it would become a class."""
    cleaned = ["" if cell.lower() in MISSING else unicodedata.normalize("NFC", cell) for cell in column]
    commonest: dict[str, tuple[str, int]] = {}
    for label, count in Counter(cleaned).most_common():
        usual, often = commonest.setdefault(
            unicodedata.normalize("NFKC", label).casefold().rstrip("."), (label, count)
        )
        if usual != label and len(label) > 1 and (count == 1 or 10 * count <= often):
            line = lines[cleaned.index(label if count < often or cleaned.index(label) else usual)]
            raise InputError(
                f"line {line}: the labels {label!r} and {usual!r} look like one class; spell them alike"
            )
    return np.array(cleaned)
