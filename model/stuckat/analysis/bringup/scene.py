"""What a capture is held against, and how near a prediction comes to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.formats.captures.capture import Holds
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run, combine_copies, forward, run_design
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.signals import Tap, no_tap

#: Sums of distances are rounded, so that the order of adding breaks no tie.
DECIMALS = 6


class Fit(NamedTuple):
    """The rows that a prediction misses, and by how much in all. The lesser is the nearer."""

    missed: int
    distance: float

    def improves_on(self, other: "Fit") -> bool:
        return self.missed < other.missed or self.distance < other.distance


def distance(errors: Array) -> Array:
    """It is concave, so that a few wild rows do not outweigh many close ones."""
    return np.asarray(np.log1p(np.abs(errors, dtype=np.float64)))


@dataclass(frozen=True, eq=False)
class Scene:
    """A design, its patterns as scaled reals, and what a capture of it holds."""

    design: Design
    scaled: Array
    holds: Holds

    @property
    def network(self) -> FixedNetwork:
        return self.design.fixed

    @cached_property
    def x(self) -> Array:
        return self.network.converted(self.scaled)

    @cached_property
    def _fault_free(self) -> tuple[Array, Array]:
        trace = forward(self.network, self.x)
        is_zero = [
            (self.x if k == 0 else trace.hidden[:, self.network.units_of(k - 1)])
            == self.network.source_format(k).zero
            for k in range(len(self.network.layers))
        ]
        return self.seen(run_design(self.design, self.x, (), trace)), np.hstack(is_zero)

    @property
    def healthy(self) -> Array:
        return self._fault_free[0]

    @property
    def is_zero(self) -> Array:
        """`[pattern, value]`, of the inputs and then the hidden outputs, without a fault."""
        return self._fault_free[1]

    def take(self, rows: Array) -> "Scene":
        return replace(self, scaled=self.scaled[rows])

    def seen(self, run: Run) -> Array:
        return np.asarray(getattr(run, self.holds))

    def outputs(self, x: Array, tap: Tap = no_tap) -> Array:
        """With the same `tap` on every copy."""
        copies = [forward(self.network, x, tap)] * self.design.redundancy.copies
        return self.seen(combine_copies(self.design, copies, tap=tap))

    def under(self, faults: Sequence[Fault]) -> Array:
        return self.seen(run_design(self.design, self.x, faults))

    def fit(self, values: Array, capture: Array) -> Fit:
        missed = int((values != capture).any(axis=1).sum())
        if self.holds is Holds.DECISIONS:
            return Fit(missed, missed)
        return Fit(missed, float(distance(values - capture).sum().round(DECIMALS)))

    def telling(self, capture: Array) -> Array:
        """All rows, in an order whose start tells the most: three that differ for each one that does not."""
        differs = (self.healthy != capture).any(axis=1)
        turns = np.where(differs, differs.cumsum(), 3 * (~differs).cumsum() + 0.5)
        return np.argsort(turns, kind="stable")
