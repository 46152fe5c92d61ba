"""What some cases give in the last layer, and how that compares with expected values."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import gather, put_by_column, take_columns

#: By name, an array with a row for each case.
Scores = dict[str, Array]
ALL_CASES = slice(None)


class ScoredCases(NamedTuple):
    cases: Array | slice
    scores: Scores


class CaseResults(NamedTuple):
    """The last layer's accumulators, outputs or decisions, as `values[output, case]`.

    A fault in the last layer changes one output only. Then `values` has a single row, and `units` says whose each is.
    """

    patterns: Array
    values: Array
    units: Array | None = None
    magnitude: Array | None = None  # in a float network: the total size of each case's values on the way

    def take(self, cases: Array) -> "CaseResults":
        units = None if self.units is None else self.units[cases]
        magnitude = None if self.magnitude is None else self.magnitude[cases]
        return CaseResults(self.patterns[cases], self.values.take(cases, axis=1), units, magnitude)

    def with_values(self, values: Array) -> "CaseResults":
        return CaseResults(self.patterns, values, self.units, self.magnitude)

    def counterparts(self, matrix: Array) -> Array:
        """The entries of a `matrix[output, pattern]` that belong to `values`, in the same shape."""
        if self.units is None:
            return take_columns(matrix, self.patterns)
        return gather(matrix, self.units, self.patterns)[None]

    def with_all_outputs(self, fault_free: Array) -> "CaseResults":
        """A single row is filled out from `fault_free[output, pattern]`."""
        if self.units is None:
            return self
        values = take_columns(fault_free, self.patterns)
        put_by_column(values, self.units, self.values[0])
        return CaseResults(self.patterns, values, None, self.magnitude)


def count_by_case(flags: Array) -> Array:
    """Of `flags[output, case]`."""
    return np.asarray(flags[0].astype(np.int32) if len(flags) == 1 else flags.sum(axis=0, dtype=np.int32))


class Comparator:
    """Compares cases with `expected[output, pattern]`, and says how much better or worse they do than without fault."""

    def __init__(self, expected: Array, fault_free: Array) -> None:
        self._expected = np.ascontiguousarray(expected)
        self._fault_free_differs = expected != fault_free
        self._fault_free_misses = self._fault_free_differs.sum(axis=0)
        self.fault_free_matches = self._fault_free_misses == 0
        self.fault_free_errors = np.ascontiguousarray(fault_free - expected)

    def misses(self, results: CaseResults) -> Array:
        """How many of each case's values are not as expected."""
        differs = results.values != results.counterparts(self._expected)
        misses = count_by_case(differs)
        if results.units is not None:  # the other outputs are fault-free
            misses += self._fault_free_misses.take(results.patterns)
            misses -= results.counterparts(self._fault_free_differs)[0]
        return np.asarray(misses)

    def added_matches(self, results: CaseResults) -> Array:
        """1 where a case matches in full and the fault-free run does not, and -1 for the reverse."""
        before = self.fault_free_matches.take(results.patterns)
        return np.asarray(np.subtract(self.misses(results) == 0, before, dtype=np.float64))

    def added_distance(self, results: CaseResults, distance: Callable[[Array], Array]) -> Array:
        before = distance(results.counterparts(self.fault_free_errors))
        after = distance(results.values - results.counterparts(self._expected))
        return np.asarray((after - before).sum(axis=0))
