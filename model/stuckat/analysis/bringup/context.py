"""What a capture is compared with, and how near a prediction comes to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.formats.captures.capture import Holds
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run, Trace, combine_copies, forward, run_design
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
class CaptureContext:
    """A design, its patterns as scaled reals, and what a capture of it holds. Its methods predict that capture."""

    design: Design
    scaled: Array
    holds: Holds

    @property
    def network(self) -> FixedNetwork:
        return self.design.fixed

    @cached_property
    def x(self) -> Array:
        return self.network.converted(self.scaled)

    def take(self, rows: Array) -> "CaptureContext":
        return replace(self, scaled=self.scaled[rows])

    def with_network(self, network: FixedNetwork) -> "CaptureContext":
        return replace(self, design=replace(self.design, network=network))

    def captured(self, run: Run) -> Array:
        """The part of a run that a capture holds."""
        return np.asarray(getattr(run, self.holds))

    @cached_property
    def _trace(self) -> Trace:
        return forward(self.network, self.x)

    @cached_property
    def fault_free(self) -> Array:
        return self.captured(run_design(self.design, self.x, (), self._trace))

    def under_faults(self, faults: Sequence[Fault]) -> Array:
        return self.captured(run_design(self.design, self.x, faults))

    def of_inputs(self, x: Array, tap: Tap = no_tap) -> Array:
        """With other raw inputs, and the same `tap` on every copy."""
        copies = [forward(self.network, x, tap)] * self.design.redundancy.copies
        return self.captured(combine_copies(self.design, copies, [tap]))

    @cached_property
    def is_zero(self) -> Array:
        """`[pattern, value]`, of the inputs and then the hidden outputs, without a fault."""
        network = self.network
        values = [self.x, *(self._trace.hidden[:, network.units_of(k)] for k in range(network.last))]
        return np.hstack([read == network.source_format(k).zero for k, read in enumerate(values)])

    def fit(self, values: Array, capture: Array) -> Fit:
        missed = int((values != capture).any(axis=1).sum())
        if self.holds is Holds.DECISIONS:
            return Fit(missed, missed)
        return Fit(missed, float(distance(values - capture).sum().round(DECIMALS)))

    def rows_by_information(self, capture: Array) -> Array:
        """All rows, with three that differ from the fault-free ones ahead of each one that does not."""
        differs = (self.fault_free != capture).any(axis=1)
        ranks = np.where(differs, differs.cumsum(), 3 * (~differs).cumsum() + 0.5)
        return np.argsort(ranks, kind="stable")
