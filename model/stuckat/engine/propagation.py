"""Step 4: from a new output of one unit to the last accumulators, for many cases at once.

A layer that reads the faulty unit starts from its fault-free sums, and replaces that unit's product. The layers after
it are worked out in full, with a column for each case. These are the golden model's own sums, in another order.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.engine.arithmetic.indexing import TILE, UnitRuns, gather
from stuckat.engine.arithmetic.products import filling_cases, multiply, padded_columns, replace_one_input
from stuckat.engine.arithmetic.rounding import ProductRounding
from stuckat.engine.baseline import Baseline
from stuckat.engine.packed.forward import PackedForward
from stuckat.engine.scoring.case_results import CaseResults
from stuckat.engine.stages import FastStage

BATCH_VALUES = 1 << 16  # units x cases, so that a layer's batch stays in the cache
_NARROW_BATCH_BYTES = 1 << 22  # in int16 or int32, of all later layers together


class Cases(NamedTuple):
    """In case n, the unit `units[n]` gives `values[n]` on the pattern `patterns[n]`. They are sorted by unit."""

    units: Array
    patterns: Array
    values: Array

    def take(self, rows: Array | slice) -> "Cases":
        return Cases(self.units[rows], self.patterns[rows], self.values[rows])


class DirectTerms(NamedTuple):
    """For a layer that reads the faulty layer itself: the next one, or any later layer of a cascade."""

    weights: Array  # [faulty layer's unit, unit]
    sums: Array  # [unit, pattern]: fault-free, less the products of the layers in between


class LaterLayer(NamedTuple):
    """The outputs of all layers after the faulty one are stacked, with a row for each unit."""

    stage: FastStage
    rounding: ProductRounding
    rows: slice  # of its own outputs in that stack
    rows_read: slice
    weights: Array  # [unit, row read]
    direct: DirectTerms | None
    bias: Array | None  # None where `direct` includes it


class Propagator:
    """From layer k's outputs, or from the inputs for k = -1."""

    def __init__(self, baseline: Baseline, k: int) -> None:
        self.baseline = baseline
        self._k = k
        self._dtype = baseline.propagation_dtype if k >= 0 else baseline.acc_dtype
        self._fault_free = baseline.outputs(k).astype(self._dtype, copy=False)
        self._is_narrow = self._dtype in (np.int16, np.int32)
        self._packed = PackedForward.of(baseline, k)
        self.widest = max(layer.units for layer in baseline.network.layers[k + 1 :])
        if self._packed:  # it works a tile at a time, so it needs less of the cache
            width = max(self.widest // 8, baseline.network.outputs)
            self.batch = max(BATCH_VALUES // width // TILE, 2) * TILE
        elif self._is_narrow:  # its kernels are so quick that the calls would take longer
            later_units = sum(layer.units for layer in baseline.network.layers[k + 1 :])
            cases = _NARROW_BATCH_BYTES // (later_units * np.dtype(self._dtype).itemsize)
            self.batch = filling_cases(min(max(cases, TILE), BATCH_VALUES), self._dtype)
        else:
            self.batch = filling_cases(max(BATCH_VALUES // self.widest, TILE), self._dtype)

    @cached_property
    def layers(self) -> list[LaterLayer]:
        return [self._later_layer(n) for n in range(self._k + 1, len(self.baseline.layers))]

    def _later_layer(self, n: int) -> LaterLayer:
        baseline, network = self.baseline, self.baseline.network
        all_weights, bias, rounding = baseline.layers[n]
        # The faulty layer's outputs, among layer n's sources. A negative start means that they are not read.
        faulty_stop = network.sources(self._k + 1).stop - network.sources(n).start
        faulty_start = faulty_stop - len(self._fault_free)
        first_unit = network.first_unit[self._k + 1]
        rows = slice(network.first_unit[n] - first_unit, network.first_unit[n + 1] - first_unit)
        rows_read = slice(max(-faulty_stop, 0), rows.start)
        weights = np.ascontiguousarray(all_weights[:, max(faulty_stop, 0) :], self._dtype)
        if faulty_start < 0:
            return LaterLayer(baseline.stages[n], rounding, rows, rows_read, weights, None, bias)
        sums = baseline.accumulators(n, self._dtype)
        if weights.size:
            between = np.ascontiguousarray(baseline.sources(n)[:, faulty_stop:-1].T, self._dtype)
            sums -= self._multiply(weights, between, rounding)
        direct_weights = np.ascontiguousarray(all_weights[:, faulty_start:faulty_stop].T, self._dtype)
        direct = DirectTerms(direct_weights, sums)
        return LaterLayer(baseline.stages[n], rounding, rows, rows_read, weights, direct, None)

    def _multiply(
        self, weights: Array, values: Array, rounding: ProductRounding, out: Array | None = None
    ) -> Array:
        return multiply(weights, values, rounding, out, integers=self.baseline.is_fixed)

    def _forward(
        self, write_direct: Callable[[DirectTerms, ProductRounding, Array], None], cases: int, columns: int
    ) -> tuple[Array, Array]:
        """The last accumulators, and the hidden outputs on the way. `write_direct` starts a layer's sums.

        The sums have so many `columns`, of which the first are the `cases`.
        """
        stack = aligned(self._dtype, self.layers[-1].rows.stop, columns)
        for layer in self.layers:
            sums = stack[layer.rows]
            if layer.direct is None:
                self._multiply(layer.weights, stack[layer.rows_read], layer.rounding, sums)
            else:
                write_direct(layer.direct, layer.rounding, sums)
                if layer.weights.size:
                    sums += self._multiply(layer.weights, stack[layer.rows_read], layer.rounding)
            if layer is not self.layers[-1]:
                layer.stage.apply_to_rows(sums, layer.bias)
        acc = np.ascontiguousarray(
            sums[:, :cases], self._dtype if self._is_narrow else self.baseline.acc_dtype
        )
        if layer.bias is not None:
            acc += layer.bias[:, None].astype(acc.dtype)
        layer.stage.wrap(acc)
        return acc, stack[: layer.rows.start, :cases]

    def _replace_another_input(
        self, direct: DirectTerms, rounding: ProductRounding, cases: Cases, sums: Array
    ) -> None:
        """In `sums[unit, case]`."""
        old = gather(self._fault_free, cases.units, cases.patterns)
        new = cases.values.astype(self._dtype, copy=False)
        columns = np.arange(len(new), dtype=np.uint32)
        runs = UnitRuns.of(cases.units)
        replace_one_input(sums.copy(), direct.weights, rounding, runs, columns, old, new, sums)

    def accumulators(self, cases: Cases, second: Cases | None = None) -> CaseResults:
        """One copy's last accumulators in each case. They may be in int16 or int32.

        In a fixed network, a `second` unit may change in each too.
        """
        if self._packed and not second:
            acc = self._packed.run(*cases, activated=False)
            self.baseline.stages[-1].wrap(acc)
            return CaseResults(cases.patterns, acc)
        runs = UnitRuns.of(cases.units)
        old = gather(self._fault_free, cases.units, cases.patterns)
        new = cases.values.astype(self._dtype, copy=False)

        def write_direct(direct: DirectTerms, rounding: ProductRounding, out: Array) -> None:
            replace_one_input(direct.sums, direct.weights, rounding, runs, cases.patterns, old, new, out)
            if second:
                self._replace_another_input(direct, rounding, second, out)

        acc, hidden = self._forward(write_direct, len(new), padded_columns(len(new), self._dtype))
        magnitude = None if self.baseline.is_fixed else np.abs(hidden).sum(axis=0) + np.abs(new - old)
        return CaseResults(cases.patterns, acc, magnitude=magnitude)

    def outputs(self, cases: Cases) -> CaseResults:
        """What the last stage makes of one copy's accumulators in each case."""
        if self._packed:
            return CaseResults(cases.patterns, self._packed.run(*cases, activated=True))
        results = self.accumulators(cases)
        self.baseline.stages[-1].apply_to_rows(results.values)
        return results

    def from_whole_layer(self, patterns: Array, outputs: Array) -> CaseResults:
        """The last accumulators, where any of the faulty layer's `outputs[unit, case]` may be new."""

        def write_direct(direct: DirectTerms, rounding: ProductRounding, out: Array) -> None:
            weights = np.ascontiguousarray(direct.weights.T)
            old_products = self._multiply(weights, self._fault_free.take(patterns, axis=1), rounding)
            self._multiply(weights, outputs.astype(self._dtype), rounding, out)
            out += direct.sums.take(patterns, axis=1) - old_products

        acc, _ = self._forward(write_direct, len(patterns), len(patterns))
        return CaseResults(patterns, acc)
