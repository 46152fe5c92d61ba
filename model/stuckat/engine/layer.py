"""Single faults in one layer, on every pattern.

A fault moves one accumulator. Most moves stay in a range that provably changes nothing of interest. All that follows a
unit depends only on its new output, so the others are reduced to distinct cases, which go through the later layers
as matrix products.
"""

from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.changes import ChangeKind, Changes, change_kind
from stuckat.engine.downstream import Cases, Downstream
from stuckat.engine.enclosure import Enclosure
from stuckat.engine.held import held_cases, rewritten_outputs
from stuckat.engine.inverse import acc_ranges
from stuckat.engine.judge import Judge
from stuckat.engine.margins import Margins
from stuckat.engine.outcomes import Outcomes
from stuckat.engine.ranges import HarmlessOutputs, Ranges
from stuckat.engine.sift import Moves, Sieve, Sources
from stuckat.engine.totals import Totals
from stuckat.faults.lists import FaultBlock
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Decision
from stuckat.threads import raise_if_stopped

_PAIRS = 1 << 15  # of a unit and a pattern, at a time
_LAST_VALUES = 1 << 15
#: With fewer faults in a unit, or fewer values that its output can take, a range costs more than it saves.
_FEWEST_FAULTS, _FEWEST_LEVELS = 12, 17


class LayerRun:
    def __init__(self, base: Baseline, judge: Judge, margins: Margins | None, k: int) -> None:
        """Without `margins`, every change counts. The inputs are layer -1."""
        self._base, self._judge, self._margins, self._k, self._stage = base, judge, margins, k, base.stages[k]
        self._downstream = Downstream(base, k) if k < base.network.last else None

    @cached_property
    def _acc(self) -> Array:
        return self._base.accumulators(self._k)

    @cached_property
    def _outputs(self) -> Array:
        return self._base.outputs(self._k)

    @cached_property
    def _sources(self) -> Sources:
        return Sources.of(self._base.sources(self._k))

    @cached_property
    def _harmless(self) -> HarmlessOutputs | None:
        if not (self._downstream and self._margins and self._stage.levels >= _FEWEST_LEVELS):
            return None
        enclosure = Enclosure(self._downstream, self._margins)
        return HarmlessOutputs(enclosure, self._stage, self._outputs) if enclosure.can_prove else None

    @cached_property
    def _last_ranges(self) -> tuple[Array, Array]:
        margins = self._margins
        return margins.alone() if margins else (np.zeros(self._acc.shape),) * 2

    def _ranges(self, sieve: Sieve, units: Array, tile: slice, acc: Array) -> Ranges:
        nothing = np.zeros(acc.shape)
        if not self._downstream:
            down, up = (end[units, tile] for end in self._last_ranges)
            return Ranges(down, up, nothing + np.inf, nothing - np.inf)
        least = most = self._outputs[units, tile]
        down = up = nothing
        if sieve.count >= _FEWEST_FAULTS * len(units):
            reach = sieve.reach(self._sources.take(tile), int(self._base.is_fixed))
            if self._harmless:
                least, most = self._harmless(units, tile, acc, reach)
            down, up = acc_ranges(self._stage, units, acc, reach, least, most)
        if not self._base.is_fixed and (is_tied := self._judge.is_near_tie[tile]).any():
            # There, even an output that stays as it was may not in the golden model's order of sums.
            down, up = np.where(is_tied, 0, down), np.where(is_tied, 0, up)
            least, most = np.where(is_tied, np.inf, least), np.where(is_tied, -np.inf, most)
        return Ranges(down, up, least, most)

    def _score(self, cases: Cases, copy: int, totals: Totals) -> None:
        count, network = len(cases.new), self._base.network
        rows = network.outputs if network.decision is Decision.ARGMAX else 1
        batch = self._downstream.batch if self._downstream else max(_LAST_VALUES // rows, 16)
        for start in range(0, count, batch):
            raise_if_stopped()
            some = cases.take(slice(start, start + batch))
            if self._downstream and self._judge.needs_only_outputs:
                scores = self._judge.of_outputs(some.patterns, self._downstream.outputs(some))
                totals.note(count, start, start + len(some.new), slice(None), scores)
                continue
            if self._downstream:
                acc, mass = self._downstream(some)
                outcomes = Outcomes(some.patterns, acc, None, mass)
            else:
                outcomes = Outcomes(some.patterns, some.new[None], some.units)
            for which, scores in self._judge(outcomes, copy):
                totals.note(count, start, start + len(some.new), which, scores)

    def _moves(self, block: FaultBlock, changes: Changes, first_cell: int, units: Array) -> Moves:
        base, k, by = self._base, self._k, changes.by
        own, inputs = np.divmod(changes.places, block.places // block.shape[0])
        stored = base.layers[k].weights[own, inputs]
        if change_kind(block) is ChangeKind.BIAS:
            inputs, stored = inputs + base.layers[k].weights.shape[1], 0 * stored
            if isinstance(base.network, FixedNetwork):
                by = by << base.network.bias_shift(k) + base.network.product_shift(k)
        cells = first_cell + np.arange(len(by)) * by.shape[1]
        return Moves(
            np.searchsorted(units, own), inputs, cells, stored.astype(base.wide), np.ascontiguousarray(by)
        )

    def registers(
        self, parts: dict[ChangeKind | None, tuple[FaultBlock, Changes, int]], copy: int, totals: Totals
    ) -> None:
        own = (changes.places // (block.places // block.shape[0]) for block, changes, _ in parts.values())
        units = np.flatnonzero(np.bincount(np.concatenate(list(own))))
        moves, layer = [self._moves(*part, units) for part in parts.values()], self._base.layers[self._k]
        sieve = Sieve(moves, units, layer.weights.shape[1] + 1, layer.rounder)
        width = max(_PAIRS // len(units), 1)
        for start in range(0, len(self._base.x) if sieve.count else 0, width):
            raise_if_stopped()
            tile = slice(start, start + width)
            acc = np.ascontiguousarray(self._acc[units, tile])
            ranges = self._ranges(sieve, units, tile, acc)
            for items, runs in sieve.items(self._sources.take(tile), acc, ranges):
                if self._downstream:
                    self._stage(items.values, runs)
                else:
                    self._stage.wrap(items.values)
                cases = sieve.distinct(items, ranges, start)
                self._score(cases, copy, totals)
                totals.settle(items.cells, items.cases, cases.patterns)

    def held(self, block: FaultBlock, changes: Changes, first_cell: int, copy: int, totals: Totals) -> None:
        is_shared = block.site.is_shared(self._base.design, block.layer)
        healthy = self._outputs if self._downstream or is_shared else self._acc
        for cells, cases in held_cases(self._base, self._k, block, changes, healthy):
            if is_shared and len(cells):
                scores = self._judge.of_outputs(cases.patterns, cases.new[None], cases.units)
                totals.note(len(cells), 0, len(cells), slice(None), scores)
            else:
                self._score(cases, copy, totals)
            totals.add(first_cell + cells, cases.patterns, ())

    def entries(self, changes: Changes, first_cell: int, copy: int, totals: Totals) -> None:
        for cells, patterns, outputs in rewritten_outputs(self._base, self._k, changes, self._outputs):
            raise_if_stopped()
            if self._downstream:
                found = self._judge(
                    Outcomes(patterns, self._downstream.from_outputs(patterns, outputs)), copy
                )
            else:
                found = [(slice(None), self._judge.of_outputs(patterns, outputs))]
            totals.add(first_cell + cells, patterns, found)
