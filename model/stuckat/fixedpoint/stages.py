"""The output stage: how a layer's accumulators become its outputs.

The golden model calls a stage, on `acc[..., unit]`. The engine and the RTL read its fields.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.fixedpoint.activations import Activation, Clamp, Leaky
from stuckat.fixedpoint.formats import MAX_FRAC, Encoding, Format
from stuckat.fixedpoint.rounding import (
    Overflow,
    Rounding,
    ScaleRounding,
    effective_shift,
    requantize,
    shift_right,
)

MAX_TABLE_SIZE = 65536
#: Past any accumulator, and safe to add a rounding nudge to.
UNBOUNDED = 1 << 62
LEAK_BITS = 16
MAX_LEVELS = 256  # of a format that thresholds choose among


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
    rounding: ScaleRounding = ScaleRounding.HALF_EVEN

    def __post_init__(self) -> None:
        object.__setattr__(self, "rounding", ScaleRounding.parse(self.rounding))
        for name in ("multiplier", "shift", "offset"):
            object.__setattr__(self, name, _integers(f"the scale's {name}", getattr(self, name), 1))
        if not 0 <= self.shift.min() <= self.shift.max() <= 62 or np.abs(self.multiplier).max() >= 1 << 31:
            raise InputError("a scale has shifts from 0 to 62, and multipliers of up to 31 bits and a sign")

    def __call__(self, acc: Array) -> Array:
        return shift_right(acc * self.multiplier + self.offset, self.shift, self.rounding)

    def check(self, units: int, bound: int) -> None:
        """Against a layer whose accumulators reach +-`bound`."""
        if {len(self.multiplier), len(self.shift), len(self.offset)} - {1, units}:
            raise InputError(f"the scale's multiplier, shift and offset each need 1 or {units} entries")
        terms = (bound * int(np.abs(self.multiplier).max()), int(np.abs(self.offset).max()))
        if sum(terms) + (1 << int(self.shift.max()) >> 1) + (1 << 30) >= 1 << 63:
            raise InputError("accumulator x multiplier + offset can pass 63 bits; use a shorter multiplier")


@dataclass(frozen=True, eq=False)
class Thresholds:
    """A unit's level is how many of its rising `values[unit]` the accumulator reaches or, if `falling`, does not."""

    values: Array
    falling: Array = field(default_factory=lambda: np.zeros(1, np.bool_))

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", _integers("thresholds", self.values, 2))
        if len(falling := _integers("falling", self.falling, 1)) not in (1, len(self.values)):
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


@dataclass(frozen=True)
class Narrowing:
    """Clamp the accumulator to `floor` and `ceiling`, drop `shift` bits, round, and fit it into `bits` bits.

    With a `leak`, a negative accumulator is first multiplied by leak / 2**LEAK_BITS, and floored.
    """

    shift: int
    bits: int
    rounding: Rounding = Rounding.FLOOR
    overflow: Overflow = Overflow.SATURATE
    floor: int = -UNBOUNDED
    ceiling: int = UNBOUNDED
    leak: int | None = None
    unsigned: bool = False
    narrow: bool = False  # it saturates one short of the most negative word, or of the greatest unsigned one

    def __post_init__(self) -> None:
        object.__setattr__(self, "shift", effective_shift(self.shift))

    def clamped(self, acc: Array) -> Array:
        if self.leak is not None:  # in two parts, which keeps it inside 64 bits
            upper, lower = np.divmod(acc, 1 << LEAK_BITS)
            acc = np.where(acc < 0, upper * self.leak + (lower * self.leak >> LEAK_BITS), acc)
        return np.minimum(np.maximum(acc, self.floor), self.ceiling)

    def __call__(self, acc: Array) -> Array:
        bits = self.bits + self.unsigned
        fitted = requantize(self.clamped(acc), self.shift, bits, self.rounding, self.overflow)
        if self.overflow is Overflow.WRAP:
            return fitted & ((1 << self.bits) - 1) if self.unsigned else fitted
        return np.clip(fitted, *self.bounds) if self.unsigned or self.narrow else fitted

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest output."""
        spare = self.narrow and self.overflow is Overflow.SATURATE
        if self.unsigned:
            return 0, (1 << self.bits) - 1 - spare
        return spare - (1 << (self.bits - 1)), (1 << (self.bits - 1)) - 1

    def count_overflows(self, acc: Array) -> int:
        """How many accumulators give a value that does not fit."""
        rounded = shift_right(self.clamped(acc), max(self.shift, 0), self.rounding).astype(np.float64)
        values, (low, high) = np.ldexp(rounded, max(-self.shift, 0)), self.bounds
        return int(np.count_nonzero((values < low) | (values > high)))


@dataclass(frozen=True, eq=False)
class Rescaling:
    """Scale the accumulator, add the zero point, and clamp it to `bounds`."""

    scale: Scale
    zero: int
    bounds: tuple[int, int]

    def __call__(self, acc: Array) -> Array:
        low, high = self.bounds
        return np.asarray(np.clip(self.scale(acc), low - self.zero, high - self.zero) + self.zero)


@dataclass(frozen=True, eq=False)
class Thresholding:
    """The raw integer `first + stride * level`."""

    thresholds: Thresholds
    first: int
    stride: int

    def __call__(self, acc: Array) -> Array:
        return np.asarray(self.first + self.stride * self.thresholds(acc))

    @property
    def words(self) -> Array:
        """What it keeps in a memory."""
        return self.thresholds.values

    def with_words(self, words: Array) -> "Thresholding":
        return replace(self, thresholds=replace(self.thresholds, values=words))


@dataclass(frozen=True, eq=False)
class Lookup:
    """Turn the accumulator into the number of its bin, and read that entry. Bin 0 is the middle of `entries`."""

    bins: Narrowing | Rescaling
    entries: Array

    def rows(self, acc: Array) -> Array:
        return self.bins(acc) + len(self.entries) // 2

    def __call__(self, acc: Array) -> Array:
        return np.asarray(self.entries[self.rows(acc)])

    @property
    def words(self) -> Array:
        return self.entries

    def with_words(self, words: Array) -> "Lookup":
        return replace(self, entries=words)


FixedStage = Narrowing | Rescaling | Thresholding | Lookup
#: A float layer's stage is its activation.
Stage = FixedStage | Activation


def monotone_window(stage: Stage, low: float, high: float) -> tuple[float, float]:
    """The part of this range of accumulators over which a stage is monotone. Its ends cross if there is none."""
    if isinstance(stage, Activation) and not stage.is_monotone:
        return math.inf, -math.inf
    if isinstance(stage, Lookup) and {-1, 1} <= set(np.sign(np.diff(stage.entries)).tolist()):
        return math.inf, -math.inf
    if isinstance(stage, Narrowing) and stage.overflow is Overflow.WRAP:
        least, most = (math.trunc(math.ldexp(end, stage.shift)) for end in stage.bounds)
        if stage.floor > most or stage.ceiling < least:
            return math.inf, -math.inf
        low = low if stage.floor >= least else max(low, least)
        high = high if stage.ceiling <= most else min(high, most)
    return low, high


def needs_table(activation: Activation) -> bool:
    return not isinstance(activation, Clamp | Leaky)


def narrowing(
    activation: Activation, acc_frac: int, output: Format, rounding: Rounding, overflow: Overflow
) -> Narrowing:
    """The stage of a layer without a scale, thresholds or a table."""
    clamp = activation if isinstance(activation, Clamp) else Clamp()
    floor, ceiling = (
        round(max(-UNBOUNDED, min(bound * 2.0**acc_frac, UNBOUNDED))) for bound in (clamp.low, clamp.high)
    )
    leak = round(math.ldexp(activation.leak, LEAK_BITS)) if isinstance(activation, Leaky) else None
    unsigned = output.encoding is Encoding.UNSIGNED
    return Narrowing(
        acc_frac - output.frac, output.bits, rounding, overflow, floor, ceiling, leak, unsigned, output.narrow
    )


def fixed_stage(
    activation: Activation,
    acc_frac: int,
    output: Format,
    rounding: Rounding,
    overflow: Overflow,
    table: Table | None = None,
    scale: Scale | None = None,
    thresholds: Thresholds | None = None,
) -> FixedStage:
    """The stage of a layer whose accumulators have `acc_frac` fraction bits."""
    if thresholds:
        return Thresholding(thresholds, output.min, output.stride)
    if table:
        bins = Narrowing(acc_frac - table.frac, table.index_bits)
        return Lookup(Rescaling(scale, 0, bins.bounds) if scale else bins, table.values)
    if scale:
        assert isinstance(activation, Clamp)
        low, high = output.raw([activation.low, activation.high]).tolist()
        return Rescaling(scale, output.zero, (low, high))
    return narrowing(activation, acc_frac, output, rounding, overflow)
