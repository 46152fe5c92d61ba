"""The output stage: how a layer's accumulators become its outputs.

The golden model calls a stage. The engine and the RTL read its fields, and decline one that they do not know.
"""

import math
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.fixedpoint.activations import Activation, Clamp
from stuckat.fixedpoint.formats import MAX_FRAC, Format
from stuckat.fixedpoint.rounding import Overflow, Rounding, effective_shift, requantize, shift_right

MAX_TABLE_SIZE = 65536
#: Past any accumulator, and safe to add a rounding nudge to.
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


@dataclass(frozen=True)
class Narrowing:
    """Clamp the accumulator to `floor` and `ceiling`, drop `shift` bits, round, and fit it into `bits` signed bits."""

    shift: int
    bits: int
    rounding: Rounding = Rounding.FLOOR
    overflow: Overflow = Overflow.SATURATE
    floor: int = -UNBOUNDED
    ceiling: int = UNBOUNDED

    def __post_init__(self) -> None:
        object.__setattr__(self, "shift", effective_shift(self.shift))

    def clamped(self, acc: Array) -> Array:
        return np.minimum(np.maximum(acc, self.floor), self.ceiling)

    def __call__(self, acc: Array) -> Array:
        return requantize(self.clamped(acc), self.shift, self.bits, self.rounding, self.overflow)

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest output."""
        return -(1 << (self.bits - 1)), (1 << (self.bits - 1)) - 1

    @property
    def is_monotone(self) -> bool:
        return self.overflow is Overflow.SATURATE

    def count_overflows(self, acc: Array) -> int:
        """How many accumulators give a value that does not fit."""
        rounded = shift_right(self.clamped(acc), max(self.shift, 0), self.rounding).astype(np.float64)
        values, (low, high) = np.ldexp(rounded, max(-self.shift, 0)), self.bounds
        return int(np.count_nonzero((values < low) | (values > high)))


@dataclass(frozen=True, eq=False)
class Lookup:
    """Narrow the accumulator to the number of its bin, and read that entry. Bin 0 is the middle of `entries`."""

    bins: Narrowing
    entries: Array

    def __call__(self, acc: Array) -> Array:
        return np.asarray(self.entries[self.bins(acc) + len(self.entries) // 2])

    @property
    def is_monotone(self) -> bool:
        return bool((np.diff(self.entries) >= 0).all())


FixedStage = Narrowing | Lookup
#: A float layer's stage is its activation.
Stage = FixedStage | Activation


def needs_table(activation: Activation) -> bool:
    return not isinstance(activation, Clamp)


def fixed_stage(
    activation: Activation,
    table: Table | None,
    acc_frac: int,
    output: Format,
    rounding: Rounding,
    overflow: Overflow,
) -> FixedStage:
    """The stage of a layer whose accumulators have `acc_frac` fraction bits."""
    if table:
        return Lookup(Narrowing(acc_frac - table.frac, table.index_bits), table.values)
    assert isinstance(activation, Clamp)
    floor, ceiling = (
        round(max(-UNBOUNDED, min(math.ldexp(bound, acc_frac), UNBOUNDED)))
        for bound in (activation.low, activation.high)
    )
    return Narrowing(acc_frac - output.frac, output.bits, rounding, overflow, floor, ceiling)
