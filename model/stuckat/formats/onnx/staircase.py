"""Where a monotone function of the accumulators steps, and how far two such functions lie apart."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.constants import MAX_LEVELS, Thresholds
from stuckat.spec.fixedpoint.formats import Format


class Gap(NamedTuple):
    share: float = (
        0.0  # of the accumulator values between the first step and the last, which give another output
    )
    moved: int = 0  # the most accumulator values by which a step is out of place
    largest: int = 0  # difference of the raw outputs


@dataclass(frozen=True, eq=False)
class Staircase:
    """`function` turns `acc[..., unit]` within +-`bound` into raw integers of `format`."""

    function: Callable[[Array], Array]
    format: Format
    units: int
    bound: int

    @cached_property
    def levels(self) -> Array:
        """`[level, 1]`: every raw integer but the least or, of a wide format, an even sample."""
        count = self.format.levels - 1
        numbers = np.rint(np.linspace(1, count, min(count, MAX_LEVELS - 1))).astype(np.int64)
        return self.format.min + self.format.stride * numbers[:, None]

    @cached_property
    def falling(self) -> Array:
        first, last = self.function(np.outer([-self.bound, self.bound], np.ones(self.units, np.int64)))
        return np.asarray(last < first)

    def _search(self, function: Callable[[Array], Array]) -> Array:
        below = np.full((len(self.levels), self.units), -self.bound - 1)
        for bit in reversed(range((2 * self.bound + 1).bit_length())):
            trial = np.minimum(below + (1 << bit), self.bound)
            below = np.where((function(trial) >= self.levels) != self.falling, below, trial)
        return np.asarray(below + 1)

    @cached_property
    def edges(self) -> Array:
        """`[level, unit]`: the first accumulator that reaches the level or, where the unit falls, does not."""
        return self._search(self.function)

    def thresholds(self) -> Thresholds:
        return Thresholds(np.sort(self.edges.T), self.falling)

    def gap(self, other: Callable[[Array], Array]) -> Gap:
        sides = np.clip(np.concatenate([self.edges - 1, self.edges]), -self.bound, self.bound)
        largest = int(np.abs(other(sides) - self.function(sides)).max())
        if not largest:
            return Gap()
        theirs = self._search(other)
        moved, inside = np.abs(theirs - self.edges), np.abs(self.edges) <= self.bound - 1
        ends = np.where(inside, self.edges, self.edges.clip(0, 0))
        span = np.where(inside.sum(axis=0) > 1, np.ptp(ends, axis=0), 2 * self.bound) + 1.0
        sampled = (self.format.levels - 1) / len(self.levels)
        share = np.minimum(moved.sum(axis=0, dtype=np.float64) * sampled / span, 1).mean()
        return Gap(float(share), int(moved.max()), largest)
