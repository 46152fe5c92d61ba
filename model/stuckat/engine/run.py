"""Handing blocks of single faults to the part of the engine that suits them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.changes import ChangeKind, Changes, change_kind
from stuckat.engine.judge import Judge
from stuckat.engine.layer import LayerRun
from stuckat.engine.margins import Margins
from stuckat.engine.outcomes import Outcomes
from stuckat.engine.reread import Rereading
from stuckat.engine.sparse_reads import SparseReader
from stuckat.engine.totals import Sums, Totals
from stuckat.engine.wanted import Wanted
from stuckat.faults.lists import FaultBlock
from stuckat.faults.tally import confused_classes
from stuckat.spec.networks.network import Decision
from stuckat.spec.signals import Signal
from stuckat.threads import raise_if_stopped


class Engine:
    def __init__(self, base: Baseline, wanted: Wanted) -> None:
        self._base, self._wanted, self.judge = base, wanted, Judge(base, wanted)
        self._layers: dict[int, LayerRun] = {}

    @cached_property
    def _margins(self) -> Margins | None:
        network = self._base.network
        if network.decision is Decision.NONE or self._wanted.every_change:
            return None
        # Only a fixed-point stage can be inverted, to find the sums that keep its outputs in order.
        return Margins(self._base) if self._base.is_fixed or not network.decides_on_outputs else None

    @cached_property
    def _rereading(self) -> Rereading:
        return Rereading(self._base)

    @cached_property
    def _weights(self) -> SparseReader:
        return SparseReader(self._base.design.weight_store)

    def _layer(self, k: int) -> LayerRun:
        """Chunks come layer by layer, so two are kept."""
        found = self._layers.get(k) or LayerRun(self._base, self.judge, self._margins, k)
        self._layers = {n: run for n, run in self._layers.items() if abs(n - k) == 1} | {k: found}
        return found

    def _reread(
        self, block: FaultBlock, changes: Changes, first_cell: int, copy: int, totals: Totals
    ) -> None:
        design, which = self._base.design, np.broadcast_to(changes.effects, changes.by.shape)
        patterns = np.arange(len(self._base.x), dtype=np.uint32)
        for row, column in np.argwhere(changes.by).tolist():
            raise_if_stopped()
            fault = block.fault(copy, changes.places[row], which[row, column])
            if (acc := self._rereading(self._weights.weights_under(design, fault), ())) is not None:
                cells = np.full(len(patterns), first_cell + row * which.shape[1] + column)
                totals.add(cells, patterns, self.judge(Outcomes(patterns, acc), copy))

    def __call__(self, given: Sequence[tuple[FaultBlock, Changes]], copy: int) -> tuple[list[Sums], Array]:
        """For blocks of one layer and one copy: each one's sums, and the confusions of them all."""
        design, firsts = (
            self._base.design,
            np.cumsum([0, *(changes.by.size for _, changes in given)]).tolist(),
        )
        spans = [
            range(n, n + changes.by.size)[changes.asked]
            for (_, changes), n in zip(given, firsts, strict=False)
        ]
        counted, registers = (
            np.zeros(firsts[-1], np.bool_),
            dict[ChangeKind | None, tuple[FaultBlock, Changes, int]](),
        )
        for span in spans:
            counted[span.start : span.stop] = 1
        totals = Totals(counted, confused_classes(design), bool(self._wanted.max_groups))
        with np.errstate(over="ignore", invalid="ignore"):  # a float that overflows is in doubt
            for (block, changes), first in zip(given, firsts, strict=False):
                k = -1 if block.site.signal(design, block.layer) is Signal.PATTERN else block.layer
                if change_kind(block) in (ChangeKind.WEIGHT, ChangeKind.BIAS):
                    registers[change_kind(block)] = (block, changes, first)
                elif change_kind(block) is ChangeKind.MANY_WEIGHTS:
                    self._reread(block, changes, first, copy, totals)
                elif change_kind(block) is ChangeKind.TABLE_ENTRY:
                    self._layer(k).entries(changes, first, copy, totals)
                else:
                    self._layer(k).held(block, changes, first, copy, totals)
            if registers:
                self._layer(given[0][0].layer).registers(registers, copy, totals)
        return [totals.sums(span) for span in spans], totals.confusions
