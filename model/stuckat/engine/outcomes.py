"""What cases give, and how that compares with other values."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.runs import entries


class Outcomes(NamedTuple):
    """One copy's last accumulators, `[output, case]`; or a single row, if each case moved only the one in `units`."""

    patterns: Array
    acc: Array
    units: Array | None = None
    mass: Array | None = None  # in a float network: the size of the values on the way

    def take(self, cases: Array) -> "Outcomes":
        rest = (None if part is None else part[cases] for part in (self.units, self.mass))
        return Outcomes(self.patterns[cases], self.acc.take(cases, axis=1), *rest)

    def beside(self, matrix: Array) -> Array:
        """Their entries of a `matrix[output, pattern]`."""
        return (
            matrix.take(self.patterns, axis=1)
            if self.units is None
            else entries(matrix, self.units, self.patterns)[None]
        )

    def whole(self, healthy: Array) -> "Outcomes":
        if self.units is None:
            return self
        acc = healthy.take(self.patterns, axis=1)
        acc[self.units, np.arange(len(self.units))] = self.acc[0]
        return Outcomes(self.patterns, acc, None, self.mass)


class Standard:
    """Values `[output, pattern]` that a run's are compared with, beside the fault-free run's own."""

    def __init__(self, wanted: Array, healthy: Array) -> None:
        self._wanted, self._missed = np.ascontiguousarray(wanted), wanted != healthy
        self._misses, self.off = self._missed.sum(axis=0), np.ascontiguousarray(healthy - wanted)

    def misses(self, outcomes: Outcomes, values: Array) -> Array:
        differs = values != outcomes.beside(self._wanted)
        found = differs[0].astype(np.int64) if len(differs) == 1 else differs.sum(axis=0)
        if outcomes.units is not None:
            found += self._misses.take(outcomes.patterns) - outcomes.beside(self._missed)[0]
        return np.asarray(found)

    def gain(self, outcomes: Outcomes, values: Array) -> Array:
        """1 where a pattern came to equal them all, and -1 where it ceased to."""
        return np.subtract(  # type: ignore[no-any-return]
            self.misses(outcomes, values) == 0, self.met.take(outcomes.patterns), dtype=np.float64
        )

    def farther(self, outcomes: Outcomes, values: Array, distance: Callable[[Array], Array]) -> Array:
        """Than the fault-free run."""
        now, before = values - outcomes.beside(self._wanted), outcomes.beside(self.off)
        return np.asarray((distance(now) - distance(before)).sum(axis=0))

    @cached_property
    def met(self) -> Array:
        return np.asarray(self._misses == 0)
