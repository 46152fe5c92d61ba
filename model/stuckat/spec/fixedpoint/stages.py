"""The output stages: how a layer's accumulators become its outputs. docs/reference/arithmetic.md says the same.

`fixed_stage`, in `choosing`, gives a layer its stage. The golden model then only calls it. Three other files tell the
classes apart, each in one function: engine/stages.py, rtl/stages.py and testbench/drill/corners.py.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.constants import UNBOUNDED, Scale, Thresholds
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding, effective_shift, requantize, shift_right
from stuckat.spec.signals import Signal

LEAK_BITS = 16
#: A range that holds no accumulator.
NOWHERE = (math.inf, -math.inf)
#: Given one of a stage's memories and what that should hold, it returns what is read there.
ReadMemory = Callable[[Signal, Array], Array]


class Stage(ABC):
    """A subclass with `__call__` alone runs on the golden model, which the engine then hands every fault to."""

    @abstractmethod
    def __call__(self, acc: Array) -> Array:
        """The outputs, from `acc[..., unit]`."""

    def monotone_window(self, low: float, high: float) -> tuple[float, float]:
        """The part of this range of accumulators over which each unit's output only rises, or only falls."""
        return NOWHERE

    def output_bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        """No accumulator from `low` to `high` gives an output below the first of these, or above the second."""
        start, stop = self.monotone_window(-math.inf, math.inf)
        return self._bounds_from_ends(low, high, (low == high) | ((low >= start) & (high <= stop)))

    def _bounds_from_ends(self, low: Array, high: Array, is_monotone: Array) -> tuple[Array, Array]:
        ends = self(low), self(high)
        unbounded = math.inf if ends[0].dtype.kind == "f" else UNBOUNDED
        least = np.where(is_monotone, np.minimum(*ends), -unbounded)
        greatest = np.where(is_monotone, np.maximum(*ends), unbounded)
        return least, greatest

    def with_memories(self, read: ReadMemory) -> Self:
        """The same stage, with the constants that `read` gives."""
        return self


@dataclass(frozen=True)
class Narrowing(Stage):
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
        if self.leak is not None:
            upper, lower = np.divmod(acc, 1 << LEAK_BITS)  # two parts keep the product inside 64 bits
            leaked = upper * self.leak + (lower * self.leak >> LEAK_BITS)
            acc = np.where(acc < 0, leaked, acc)
        return np.minimum(np.maximum(acc, self.floor), self.ceiling)

    def __call__(self, acc: Array) -> Array:
        signed_bits = self.bits + 1 if self.unsigned else self.bits
        fitted = requantize(self.clamped(acc), self.shift, signed_bits, self.rounding, self.overflow)
        if self.overflow is Overflow.WRAP:
            return fitted & ((1 << self.bits) - 1) if self.unsigned else fitted
        return np.clip(fitted, *self.bounds) if self.unsigned or self.narrow else fitted

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest output."""
        left_out = 1 if self.narrow and self.overflow is Overflow.SATURATE else 0
        if self.unsigned:
            return 0, (1 << self.bits) - 1 - left_out
        return -(1 << (self.bits - 1)) + left_out, (1 << (self.bits - 1)) - 1

    def count_overflows(self, acc: Array) -> int:
        """How many accumulators give a value that does not fit."""
        rounded = shift_right(self.clamped(acc), max(self.shift, 0), self.rounding)
        values = np.ldexp(rounded.astype(np.float64), max(-self.shift, 0))
        low, high = self.bounds
        return int(np.count_nonzero((values < low) | (values > high)))

    def monotone_window(self, low: float, high: float) -> tuple[float, float]:
        if self.overflow is Overflow.SATURATE:
            return low, high
        least, most = (math.trunc(math.ldexp(end, self.shift)) for end in self.bounds)  # that do not wrap
        if self.floor > most or self.ceiling < least:
            return NOWHERE
        if self.floor < least:
            low = max(low, least)
        if self.ceiling > most:
            high = min(high, most)
        return low, high

    def _lap(self, acc: Array) -> Array:
        """How often the output has wrapped round."""
        rounded = shift_right(self.clamped(acc), max(self.shift, 0), self.rounding)
        left_shift = max(-self.shift, 0)
        return np.asarray((rounded - (self.bounds[0] >> left_shift)) >> max(self.bits - left_shift, 0))

    def output_bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        if self.overflow is Overflow.SATURATE:
            return self(low), self(high)
        return self._bounds_from_ends(low, high, self._lap(low) == self._lap(high))


@dataclass(frozen=True, eq=False)
class Rescaling(Stage):
    """Scale the accumulator, add the zero point, and clamp it to `bounds`."""

    scale: Scale
    zero: int
    bounds: tuple[int, int]

    def __call__(self, acc: Array) -> Array:
        low, high = self.bounds
        return np.asarray(np.clip(self.scale(acc), low - self.zero, high - self.zero) + self.zero, np.int64)

    def monotone_window(self, low: float, high: float) -> tuple[float, float]:
        return low, high

    def with_memories(self, read: ReadMemory) -> Self:
        multiplier = read(Signal.MULTIPLIERS, self.scale.multiplier)
        shift = read(Signal.SHIFTS, self.scale.shift)
        offset = read(Signal.OFFSETS, self.scale.offset)
        return replace(self, scale=Scale(multiplier, shift, offset, self.scale.rounding))


@dataclass(frozen=True, eq=False)
class Thresholding(Stage):
    """The raw integer `first + stride * level`."""

    thresholds: Thresholds
    first: int
    stride: int

    def __call__(self, acc: Array) -> Array:
        return np.asarray(self.first + self.stride * self.thresholds(acc))

    def monotone_window(self, low: float, high: float) -> tuple[float, float]:
        return low, high

    def with_memories(self, read: ReadMemory) -> Self:
        values = read(Signal.THRESHOLDS, self.thresholds.values)
        return replace(self, thresholds=replace(self.thresholds, values=values))


@dataclass(frozen=True, eq=False)
class Lookup(Stage):
    """Turn the accumulator into the number of its bin, and read that entry. Bin 0 is the middle of `entries`."""

    bins: Narrowing | Rescaling
    entries: Array

    def rows(self, acc: Array) -> Array:
        return self.bins(acc) + len(self.entries) // 2

    def __call__(self, acc: Array) -> Array:
        return np.asarray(self.entries[self.rows(acc)])

    def monotone_window(self, low: float, high: float) -> tuple[float, float]:
        steps = np.diff(self.entries)
        return NOWHERE if (steps > 0).any() and (steps < 0).any() else (low, high)

    @cached_property
    def _run_extremes(self) -> tuple[Array, Array]:
        """Flat `[n, row]`: the least and the greatest of the 2**n entries from that row on."""
        least, greatest = [self.entries], [self.entries]
        for n in range(len(self.entries).bit_length() - 1):
            least.append(np.minimum(least[n], np.roll(least[n], -(1 << n))))
            greatest.append(np.maximum(greatest[n], np.roll(greatest[n], -(1 << n))))
        return np.concatenate(least), np.concatenate(greatest)

    def output_bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Two runs of 2**n entries, one from each end, cover the rows between."""
        ends = self.rows(low), self.rows(high)
        first = np.minimum(*ends)
        stop = np.maximum(*ends) + 1
        n = np.frexp(stop - first)[1] - 1
        first_run = n * len(self.entries) + first
        last_run = n * len(self.entries) + stop - (1 << n)
        least, greatest = self._run_extremes
        return np.minimum(least[first_run], least[last_run]), np.maximum(
            greatest[first_run], greatest[last_run]
        )

    def with_memories(self, read: ReadMemory) -> Self:
        return replace(self, bins=self.bins.with_memories(read), entries=read(Signal.TABLE, self.entries))
