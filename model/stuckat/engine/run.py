"""Handing blocks of single faults to the part of the engine that suits them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import confused_classes
from stuckat.design.memory import Memory
from stuckat.design.site import Shortcut, Signal
from stuckat.engine.baseline import Baseline
from stuckat.engine.judge import Judge
from stuckat.engine.layer import LayerRun
from stuckat.engine.margins import Margins
from stuckat.engine.outcomes import Outcomes
from stuckat.engine.reread import Rereading
from stuckat.engine.totals import Sums, Totals
from stuckat.engine.wanted import Wanted
from stuckat.faults.lists import Block, Changes
from stuckat.networks.network import Decision
from stuckat.stopping import raise_if_stopped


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

    def _layer(self, k: int) -> LayerRun:
        """Chunks come layer by layer, so two are kept."""
        found = self._layers.get(k) or LayerRun(self._base, self.judge, self._margins, k)
        self._layers = {n: run for n, run in self._layers.items() if abs(n - k) == 1} | {k: found}
        return found

    def _reread(self, block: Block, changes: Changes, first_cell: int, copy: int, totals: Totals) -> None:
        design, which = self._base.design, np.broadcast_to(changes.which, changes.by.shape)
        patterns = np.arange(len(self._base.x), dtype=np.uint32)
        for row, column in np.argwhere(changes.by).tolist():
            raise_if_stopped()
            fault, memory = (
                block.fault(copy, changes.places[row], which[row, column]),
                Memory(design.weight_store),
            )
            block.site.corrupt(design, block.layer, memory, fault.index, [fault.effect])
            if (acc := self._rereading(memory.rereads()[0], ())) is not None:
                cells = np.full(len(patterns), first_cell + row * which.shape[1] + column)
                totals.add(cells, patterns, self.judge(Outcomes(patterns, acc), copy))

    def __call__(self, given: Sequence[tuple[Block, Changes]], copy: int) -> tuple[list[Sums], Array]:
        """For blocks of one layer and one copy: each one's sums, and the confusions of them all."""
        design, firsts = (
            self._base.design,
            np.cumsum([0, *(changes.by.size for _, changes in given)]).tolist(),
        )
        spans = [
            range(n, n + changes.by.size)[changes.wanted]
            for (_, changes), n in zip(given, firsts, strict=False)
        ]
        counted, registers = np.zeros(firsts[-1], np.bool_), dict[Shortcut, tuple[Block, Changes, int]]()
        for span in spans:
            counted[span.start : span.stop] = 1
        totals = Totals(counted, confused_classes(design), bool(self._wanted.max_groups))
        with np.errstate(over="ignore", invalid="ignore"):  # a float that overflows is in doubt
            for (block, changes), first in zip(given, firsts, strict=False):
                k = -1 if block.site.signal(design, block.layer) is Signal.PATTERN else block.layer
                if block.shortcut in (Shortcut.WEIGHT_MOVES, Shortcut.BIAS_MOVES):
                    registers[block.shortcut] = (block, changes, first)
                elif block.shortcut is Shortcut.WEIGHTS_REREAD:
                    self._reread(block, changes, first, copy, totals)
                elif block.shortcut is Shortcut.ENTRY_MOVES:
                    self._layer(k).entries(changes, first, copy, totals)
                else:
                    self._layer(k).held(block, changes, first, copy, totals)
            if registers:
                self._layer(given[0][0].layer).registers(registers, copy, totals)
        return [totals.sums(span) for span in spans], totals.confusions
