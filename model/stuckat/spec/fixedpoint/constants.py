"""The constants that a layer may have for its output stage: a table, a scale, or thresholds."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.formats import MAX_FRAC, Format
from stuckat.spec.fixedpoint.rounding import SCALE_ROUNDINGS, Rounding, shift_right

MAX_TABLE_SIZE = 65536
MAX_LEVELS = 256  # of a format that thresholds choose among
#: Past any accumulator, and safe to add half a step to.
UNBOUNDED = 1 << 62


def check_table_size(size: int) -> None:
    if not 2 <= size <= MAX_TABLE_SIZE or size & (size - 1):
        raise InputError(f"a table has a power of two of entries, from 2 to {MAX_TABLE_SIZE}; got {size}")


@dataclass(frozen=True, eq=False)
class Table:
    """Raw outputs for bins of width 2**-frac, laid evenly about zero."""

    frac: int
    values: Array

    def __post_init__(self) -> None:
        check_table_size(len(self.values))
        if abs(self.frac) > MAX_FRAC:
            raise InputError(f"a table's frac must lie within +-{MAX_FRAC}; got {self.frac}")

    @property
    def index_bits(self) -> int:
        return len(self.values).bit_length() - 1


def bin_centres(frac: int, size: int) -> Array:
    return np.asarray((np.arange(size) - size // 2 + 0.5) * 2.0**-frac)


def _integers(what: str, values: ArrayLike, ndim: int) -> Array:
    try:
        numbers = np.array(values, ndmin=1)
    except ValueError:
        raise InputError(f"{what}: the rows differ in length") from None
    if numbers.dtype.kind not in "iub" or numbers.ndim != ndim or not numbers.size:
        raise InputError(f"{what}: expected a {'list' if ndim == 1 else 'matrix'} of 64-bit integers")
    if numbers.min() < -UNBOUNDED or numbers.max() > UNBOUNDED:
        raise InputError(f"{what}: a value is past the limit of +-2**62")
    return numbers.astype(np.int64)


@dataclass(frozen=True, eq=False)
class Scale:
    """(acc * multiplier + offset) / 2**shift, rounded. Each has one entry for the layer, or one for each unit."""

    multiplier: Array
    shift: Array
    offset: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    rounding: Rounding = Rounding.HALF_EVEN

    def __post_init__(self) -> None:
        object.__setattr__(self, "rounding", Rounding.parse(self.rounding, SCALE_ROUNDINGS, "scale rounding"))
        for name in ("multiplier", "shift", "offset"):
            object.__setattr__(self, name, _integers(f"the scale's {name}", getattr(self, name), 1))

    def __call__(self, acc: Array) -> Array:
        """It is exact: where faults can take a sum past 63 bits, it works in Python's integers."""
        if not self.fits(int(np.abs(acc).max(initial=0))):
            acc = acc.astype(object)
        return shift_right(acc * self.multiplier + self.offset, self.shift, self.rounding)

    def fits(self, bound: int) -> bool:
        """Whether 63 bits and a sign hold all its steps, for accumulators that reach +-`bound`."""
        product = bound * int(np.abs(self.multiplier).max())
        offset = int(np.abs(self.offset).max())
        rounding = (1 << int(self.shift.max()) >> 1) + (1 << 30)  # the two halves of a double rounding
        return product + offset + rounding < 1 << 63

    def check(self, units: int, bound: int) -> None:
        """Against a layer whose accumulators reach +-`bound`."""
        if self.shift.min() < 0 or self.shift.max() > 62 or np.abs(self.multiplier).max() >= 1 << 31:
            raise InputError("a scale has shifts from 0 to 62, and multipliers of up to 31 bits and a sign")
        if {len(self.multiplier), len(self.shift), len(self.offset)} - {1, units}:
            raise InputError(f"the scale's multiplier, shift and offset each need 1 or {units} entries")
        if not self.fits(bound):
            raise InputError("accumulator x multiplier + offset can pass 63 bits; use a shorter multiplier")


@dataclass(frozen=True, eq=False)
class Thresholds:
    """A unit's level is how many of its rising `values[unit]` the accumulator reaches or, if `falling`, does not."""

    values: Array
    falling: Array = field(default_factory=lambda: np.zeros(1, np.bool_))

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", _integers("thresholds", self.values, 2))
        falling = _integers("falling", self.falling, 1)
        if len(falling) not in (1, len(self.values)):
            raise InputError(f"falling needs an entry for each of {len(self.values)} units")
        object.__setattr__(self, "falling", np.broadcast_to(falling != 0, len(self.values)))

    def __call__(self, acc: Array) -> Array:
        reached = np.zeros(acc.shape, np.int64)
        for column in self.values.T:
            reached += acc >= column
        return np.where(self.falling, self.values.shape[1] - reached, reached)

    def check(self, units: int, output: Format) -> None:
        if (self.values[:, 1:] < self.values[:, :-1]).any():
            raise InputError("each unit's thresholds must be in rising order")
        if output.levels > MAX_LEVELS:
            raise InputError(f"thresholds choose among up to {MAX_LEVELS} levels, and {output} has more")
        if self.values.shape != (units, output.levels - 1):
            raise InputError(f"each of {units} units needs {output.levels - 1} threshold(s) to give {output}")
