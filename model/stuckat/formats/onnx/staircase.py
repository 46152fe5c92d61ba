"""Where a monotone function of the accumulators steps, and how far two such functions lie apart."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.constants import MAX_LEVELS, Thresholds
from stuckat.spec.fixedpoint.formats import Format


class Deviation(NamedTuple):
    """How an integer output stage differs from the source's float arithmetic. The smaller tuple is the better."""

    share: float = 0.0  # of the unsaturated accumulator values, those that give another output
    edge_error: int = 0  # the most accumulator values by which an edge is out of place
    output_error: int = 0  # the largest difference of the raw outputs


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
        """For each unit, whether its output falls as its accumulator rises."""
        first, last = self.function(np.outer([-self.bound, self.bound], np.ones(self.units, np.int64)))
        return np.asarray(last < first)

    def _edges_of(self, function: Callable[[Array], Array]) -> Array:
        """A binary search, for all levels and units at once."""
        below = np.full((len(self.levels), self.units), -self.bound - 1)
        for bit in reversed(range((2 * self.bound + 1).bit_length())):
            trial = np.minimum(below + (1 << bit), self.bound)
            is_past_edge = (function(trial) >= self.levels) != self.falling
            below = np.where(is_past_edge, below, trial)
        return np.asarray(below + 1)

    @cached_property
    def edges(self) -> Array:
        """`[level, unit]`: the first accumulator that reaches the level or, where the unit falls, does not."""
        return self._edges_of(self.function)

    def thresholds(self) -> Thresholds:
        return Thresholds(np.sort(self.edges.T), self.falling)

    def deviation_of(self, stage: Callable[[Array], Array]) -> Deviation:
        beside_edges = np.clip(np.concatenate([self.edges - 1, self.edges]), -self.bound, self.bound)
        output_error = int(np.abs(stage(beside_edges) - self.function(beside_edges)).max())
        if not output_error:
            return Deviation()
        edge_errors = np.abs(self._edges_of(stage) - self.edges)
        is_reachable = np.abs(self.edges) < self.bound
        first_to_last = np.ptp(np.where(is_reachable, self.edges, 0), axis=0)
        unsaturated = np.where(is_reachable.sum(axis=0) > 1, first_to_last, 2 * self.bound) + 1.0
        edges_per_sample = (self.format.levels - 1) / len(self.levels)
        differing = edge_errors.sum(axis=0, dtype=np.float64) * edges_per_sample
        share = np.minimum(differing / unsaturated, 1).mean()
        return Deviation(float(share), int(edge_errors.max()), output_error)
