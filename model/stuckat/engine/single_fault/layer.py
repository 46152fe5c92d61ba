"""Steps 3 to 5 for the single faults of one layer, on every pattern. `run_word_faults` is the engine's main loop.

Each `run_` method turns its faults into cases, scores those, and adds the scores to the faults' totals. Where a fault
makes no case, its unit's output is unchanged or is proven to change no decision, so the fault-free result stands.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.changes import ChangeKind, Changes
from stuckat.engine.propagation import BATCH_VALUES, Cases, Propagator
from stuckat.engine.pruning.affine_bounds import AffineBounds
from stuckat.engine.pruning.inverse import safe_moves
from stuckat.engine.pruning.margins import DecisionMargins
from stuckat.engine.pruning.pruner import FaultPruner, SortedSources, WordFaults
from stuckat.engine.pruning.safe_ranges import SafeOutputs, SafeRanges
from stuckat.engine.scoring.case_results import CaseResults
from stuckat.engine.scoring.scorer import Scorer
from stuckat.engine.scoring.totals import FaultTotals
from stuckat.engine.single_fault.value_faults import table_cases, value_cases
from stuckat.engine.single_fault.word_pairs import pair_cases
from stuckat.spec.networks.network import Decision
from stuckat.threads import raise_if_stopped

_PAIRS = 1 << 15  # units x patterns that are pruned at a time
_LAST_VALUES = 1 << 17  # outputs x cases of the last layer that are scored at a time
#: With fewer faults in a unit, or fewer values that its output can take, a range costs more than it saves.
_FEWEST_FAULTS, _FEWEST_LEVELS = 12, 17


class LayerEvaluator:
    """For layer k, or for the inputs if k is -1. Without `margins`, every change of an output makes a case."""

    def __init__(self, baseline: Baseline, scorer: Scorer, margins: DecisionMargins | None, k: int) -> None:
        self._baseline, self._scorer, self._margins, self._k = baseline, scorer, margins, k
        self._stage = baseline.stages[k]
        self._propagator = Propagator(baseline, k) if k < baseline.network.last else None

    def run_word_faults(self, blocks: Sequence[Changes], copy: int, totals: FaultTotals) -> None:
        """Faults that change one weight or one bias."""
        units = np.flatnonzero(np.bincount(np.concatenate([changes.units for changes in blocks])))
        layer = self._baseline.layers[self._k]
        faults = [self._word_faults(changes, units) for changes in blocks]
        pruner = FaultPruner(faults, units, layer.weights.shape[1] + 1, layer.rounding)
        if not pruner.active_faults:
            return
        width = max(_PAIRS // len(units), 1)
        for start in range(0, len(self._baseline.x), width):
            raise_if_stopped()
            patterns = slice(start, start + width)
            acc = np.ascontiguousarray(self._acc[units, patterns])
            ranges = self._safe_ranges(pruner, units, patterns, acc).in_type(self._dtype)
            for survivors in pruner.survivors(self._sources.take(patterns), acc.astype(self._dtype), ranges):
                if self._propagator:
                    self._stage.apply(survivors.values, pruner.unit_runs(survivors))
                else:  # the last stage comes after the copies are combined
                    self._stage.wrap(survivors.values)
                cases = pruner.distinct_cases(survivors, ranges, start)
                self._score(cases, copy, totals)
                totals.distribute(survivors.fault_ids, cases.patterns, survivors.cases)

    def run_word_pairs(self, changes: Changes, copy: int, totals: FaultTotals) -> None:
        """Those faults of weights that have `Changes.second_words`."""
        size = max(BATCH_VALUES // self._propagator.widest, 256) if self._propagator else _LAST_VALUES
        fault_free = self._outputs if self._propagator else self._acc
        for fault_ids, first, second in pair_cases(self._baseline, changes, self._acc, fault_free):
            for start in range(0, len(fault_ids), size):
                raise_if_stopped()
                rows = slice(start, start + size)
                acc = self._after_two_units(first.take(rows), second.take(rows))
                totals.record(self._scorer.score(acc, copy), len(fault_ids), rows)
            totals.distribute(fault_ids, first.patterns)

    def run_value_faults(self, changes: Changes, copy: int, totals: FaultTotals) -> None:
        """Faults of one unit or input: on a node, a stored bit, a threshold, a scale or a zero point."""
        in_last_stage = changes.block.site.is_in_last_stage(self._baseline.design, changes.block.layer)
        fault_free = self._outputs if self._propagator or in_last_stage else self._acc
        for fault_ids, cases in value_cases(self._baseline, self._k, changes, fault_free):
            if in_last_stage and len(fault_ids):
                outputs = CaseResults(cases.patterns, cases.values[None], cases.units)
                totals.record(self._scorer.score_last_stage(outputs, copy), len(fault_ids))
            else:
                self._score(cases, copy, totals)
            totals.distribute(fault_ids, cases.patterns)

    def run_table_faults(self, changes: Changes, copy: int, totals: FaultTotals) -> None:
        for fault_ids, patterns, outputs in table_cases(self._baseline, self._k, changes, self._outputs):
            raise_if_stopped()
            if self._propagator:
                scored = self._scorer.score(self._propagator.from_whole_layer(patterns, outputs), copy)
            else:
                scored = self._scorer.score_last_stage(CaseResults(patterns, outputs), copy)
            totals.record(scored, len(fault_ids))
            totals.distribute(fault_ids, patterns)

    @cached_property
    def _dtype(self) -> Any:
        """The pruner's."""
        return self._baseline.faulty_sum_dtype(self._k)

    @cached_property
    def _acc(self) -> Array:
        return self._baseline.accumulators(self._k)

    @cached_property
    def _outputs(self) -> Array:
        return self._baseline.outputs(self._k)

    @cached_property
    def _sources(self) -> SortedSources:
        return SortedSources.of(self._baseline.sources(self._k).astype(self._dtype, copy=False))

    @cached_property
    def _safe_outputs(self) -> SafeOutputs | None:
        if not (self._propagator and self._margins and self._stage.levels >= _FEWEST_LEVELS):
            return None
        bounds = AffineBounds(self._propagator, self._margins)
        return SafeOutputs(bounds, self._stage, self._outputs) if bounds.can_prove else None

    @cached_property
    def _last_layer_moves(self) -> tuple[Array, Array]:
        no_move = np.zeros(self._acc.shape)
        return self._margins.of_one_output() if self._margins else (no_move, no_move)

    def _word_faults(self, changes: Changes, units: Array) -> WordFaults:
        baseline, k = self._baseline, self._k
        weights = baseline.layers[k].weights
        deltas = changes.amounts
        if changes.kind is ChangeKind.WEIGHT:
            sources = changes.places % weights.shape[1]
            stored = weights[changes.units, sources].astype(self._dtype)
        else:  # a bias is never rounded, so its delta is scaled up to pass through the products' shift
            sources = np.full(len(deltas), weights.shape[1])
            stored = np.zeros(len(deltas), self._dtype)
            if baseline.is_fixed:
                network = baseline.design.fixed
                deltas = deltas << (network.bias_shift(k) + network.product_shift(k))
        rows = np.searchsorted(units, changes.units)
        first_ids = changes.fault_ids(np.arange(len(deltas)), 0)
        return WordFaults(rows, sources, first_ids, stored, np.ascontiguousarray(deltas))

    def _safe_ranges(self, pruner: FaultPruner, units: Array, patterns: slice, acc: Array) -> SafeRanges:
        if not self._propagator:  # only accumulators count, so the range of outputs is empty
            down, up = (moves[units, patterns] for moves in self._last_layer_moves)
            return SafeRanges(down, up, np.full(acc.shape, np.inf), np.full(acc.shape, -np.inf))
        min_output = max_output = self._outputs[units, patterns]
        down = up = np.zeros(acc.shape)
        if pruner.active_faults >= _FEWEST_FAULTS * len(units):
            reach = pruner.reach(self._sources.take(patterns), self._baseline.is_fixed)
            if self._safe_outputs:
                min_output, max_output = self._safe_outputs.of(units, patterns, acc, reach)
            down, up = safe_moves(self._stage, units, acc, reach, min_output, max_output)
        if self._scorer.ties and (is_tied := self._scorer.ties.is_near_tie[patterns]).any():
            # Nothing is safe there. Even an output that stays the same here may not in the golden model's order.
            down, up = np.where(is_tied, 0, down), np.where(is_tied, 0, up)
            min_output = np.where(is_tied, np.inf, min_output)
            max_output = np.where(is_tied, -np.inf, max_output)
        return SafeRanges(down, up, min_output, max_output)

    def _after_two_units(self, first: Cases, second: Cases) -> CaseResults:
        if self._propagator:
            return self._propagator.accumulators(first, second)
        acc = CaseResults(first.patterns, first.values[None], first.units).with_all_outputs(self._acc)
        acc.values[second.units, np.arange(len(second.units))] = second.values
        return acc

    def _score(self, cases: Cases, copy: int, totals: FaultTotals) -> None:
        """Take the cases through the later layers, a batch at a time, and record their scores."""
        network, scorer, propagator = self._baseline.network, self._scorer, self._propagator
        outputs_compared = network.outputs if network.decision is Decision.ARGMAX else 1
        size = propagator.batch if propagator else max(_LAST_VALUES // outputs_compared, 16)
        for start in range(0, len(cases.values), size):
            raise_if_stopped()
            rows = slice(start, start + size)
            batch = cases.take(rows)
            if not propagator:
                acc = batch.values.astype(self._baseline.acc_dtype, copy=False)
                scored = scorer.score(CaseResults(batch.patterns, acc[None], batch.units), copy)
            elif scorer.needs_only_outputs:
                scored = scorer.score_outputs(propagator.outputs(batch))
            else:
                scored = scorer.score(propagator.accumulators(batch), copy)
            totals.record(scored, len(cases.values), rows)
