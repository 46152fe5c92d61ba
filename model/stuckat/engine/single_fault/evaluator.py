"""The way in for single faults: it numbers the faults of one layer, and hands each `ChangeKind` to its own path.

A fault that can change many weights, such as a stuck address line, is run by `Recomputer`. Every other kind changes one
layer's outputs only, and goes to that layer's `LayerEvaluator`. All paths end in the same `Scorer` and `FaultTotals`.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.changes import ChangeKind, Changes
from stuckat.engine.metrics import Metrics
from stuckat.engine.multi_fault.recompute import Recomputer
from stuckat.engine.pruning.margins import DecisionMargins
from stuckat.engine.scoring.alarms import MissedAlarms
from stuckat.engine.scoring.case_results import CaseResults
from stuckat.engine.scoring.scorer import Scorer
from stuckat.engine.scoring.totals import BlockTotals, FaultTotals
from stuckat.engine.single_fault.layer import LayerEvaluator
from stuckat.engine.sparse_reads import ChangedWords, SparseReader
from stuckat.faults.tally import confused_classes
from stuckat.spec.fault import Fault
from stuckat.spec.networks.network import Decision
from stuckat.spec.signals import Signal
from stuckat.threads import raise_if_stopped


class SingleFaultEvaluator:
    def __init__(self, baseline: Baseline, metrics: Metrics) -> None:
        self._baseline, self._metrics = baseline, metrics
        self.scorer = Scorer(baseline, metrics)
        self._layers: dict[int, LayerEvaluator] = {}

    @cached_property
    def _margins(self) -> DecisionMargins | None:
        """None where no change of an output may be pruned."""
        network = self._baseline.network
        if network.decision is Decision.NONE or self._metrics.every_change:
            return None
        if network.decides_on_outputs and not self._baseline.is_fixed:
            return None  # only a fixed stage can be inverted, to find the sums that keep its outputs in order
        return DecisionMargins(self._baseline)

    @cached_property
    def _recomputer(self) -> Recomputer:
        return Recomputer(self._baseline)

    @cached_property
    def _weight_reader(self) -> SparseReader:
        return SparseReader(self._baseline.design.weight_store)

    def _layer(self, k: int) -> LayerEvaluator:
        """Chunks come layer by layer, on several threads. So it keeps a layer's neighbours, and frees the others."""
        layer = self._layers.get(k) or LayerEvaluator(self._baseline, self.scorer, self._margins, k)
        self._layers = {n: other for n, other in self._layers.items() if abs(n - k) == 1} | {k: layer}
        return layer

    def _weights_under(self, fault: Fault) -> list[ChangedWords]:
        return self._weight_reader.weights_under(self._baseline.design, fault)

    def _run_many_weights(self, changes: Changes, copy: int, totals: FaultTotals) -> None:
        patterns = np.arange(len(self._baseline.x), dtype=np.uint32)
        for row, column in np.argwhere(changes.amounts).tolist():
            raise_if_stopped()
            weights = self._weights_under(changes.fault(row, column, copy))
            acc = self._recomputer.last_accumulators(weights, biases=())
            if acc is not None:
                totals.record(self.scorer.score(CaseResults(patterns, acc), copy), len(patterns))
                totals.distribute(np.full(len(patterns), changes.fault_ids(row, column)), patterns)

    def _run(self, blocks: Sequence[Changes], copy: int, totals: FaultTotals) -> None:
        weights_and_biases = []  # they are pruned together, since they share their units' ranges
        for changes in blocks:
            block, kind = changes.block, changes.kind
            k = -1 if block.site.signal(block.design, block.layer) is Signal.PATTERN else block.layer
            if second := changes.second_words:
                self._layer(k).run_word_pairs(changes, copy, totals)
                single_words = np.where(second.amounts, 0, changes.amounts)
                weights_and_biases.append(replace(changes, amounts=single_words))
            elif kind in (ChangeKind.WEIGHT, ChangeKind.BIAS):
                weights_and_biases.append(changes)
            elif kind is ChangeKind.MANY_WEIGHTS:
                self._run_many_weights(changes, copy, totals)
            elif kind is ChangeKind.TABLE_ENTRY:
                self._layer(k).run_table_faults(changes, copy, totals)
            elif kind is not ChangeKind.IN_THE_CHECKER:
                self._layer(k).run_value_faults(changes, copy, totals)
        if weights_and_biases:
            self._layer(weights_and_biases[0].block.layer).run_word_faults(weights_and_biases, copy, totals)

    def evaluate(self, blocks: Sequence[Changes], copy: int) -> tuple[list[BlockTotals], dict[str, Array]]:
        """For blocks of one layer and one copy: each block's totals, and the sums over them all."""
        numbered = []
        count = 0
        for changes in blocks:
            numbered.append(replace(changes, first_id=count))
            count += changes.amounts.size
        requested = [changes.requested_ids for changes in numbered]
        is_requested = np.zeros(count, np.bool_)
        for fault_ids in requested:
            is_requested[fault_ids.start : fault_ids.stop] = True
        classes = confused_classes(self._baseline.design)
        is_missed = None
        if self._baseline.design.redundancy.self_check:
            is_missed = MissedAlarms(self._baseline, numbered, self._weights_under)
        totals = FaultTotals(
            is_requested, classes, len(self._baseline.x), self._metrics.max_groups > 0, is_missed
        )
        with np.errstate(over="ignore", invalid="ignore"):  # a float that overflows makes its case uncertain
            self._run(numbered, copy, totals)
        return [totals.of_block(fault_ids) for fault_ids in requested], totals.sums
