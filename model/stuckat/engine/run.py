"""Single faults in one layer, on every pattern.

A fault moves one accumulator. Most moves stay in a range that provably changes nothing of interest. All that follows a
unit depends only on its new output, so the others are reduced to distinct cases, which go through the later layers
as matrix products.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.design.sites import Shortcut
from stuckat.engine.baseline import Baseline
from stuckat.engine.downstream import Cases, Downstream
from stuckat.engine.enclosure import Enclosure
from stuckat.engine.inverse import acc_ranges
from stuckat.engine.judge import Judge, Outcomes, Scores
from stuckat.engine.margins import Margins
from stuckat.engine.ranges import Ranges, harmless_outputs
from stuckat.engine.sift import Moves, Sieve
from stuckat.engine.totals import Totals
from stuckat.engine.wanted import Wanted
from stuckat.faults.lists import Block, Changes
from stuckat.networks.fixed import FixedNetwork
from stuckat.networks.network import Decision
from stuckat.stopping import raise_if_stopped

_PAIRS = 1 << 14  # of a unit and a pattern, at a time
_LAST_VALUES = 1 << 15
#: With fewer faults in a unit, or fewer values that its output can take, a range costs more than it saves.
_FEWEST_FAULTS, _FEWEST_LEVELS = 12, 17


class Engine:
    def __init__(self, base: Baseline, wanted: Wanted) -> None:
        self.base, self.wanted, self.judge = base, wanted, Judge(base, wanted)
        self._layers: dict[int, LayerRun] = {}

    @cached_property
    def margins(self) -> Margins | None:
        """None where every change counts."""
        decides = self.base.network.decision is not Decision.NONE
        return Margins(self.base) if decides and not self.wanted.every_change else None

    def layer(self, k: int) -> "LayerRun":
        """Chunks come layer by layer, so two are kept."""
        found = self._layers.get(k) or LayerRun(self, k)
        self._layers = {n: run for n, run in self._layers.items() if abs(n - k) == 1} | {k: found}
        return found


class LayerRun:
    def __init__(self, engine: Engine, k: int) -> None:
        base = engine.base
        self._engine, self._base, self._k, self._stage = engine, base, k, base.stages[k]
        self._acc = base.accumulators(k)
        self._downstream = Downstream(base, k) if k < base.network.last else None
        self._passed_on = base.outputs(k) if self._downstream else self._acc

    @cached_property
    def _sources(self) -> tuple[Array, Array]:
        """And the largest of each pattern."""
        values = self._base.sources(self._k)
        return values, np.maximum(values[:, :-1].max(axis=1), -values[:, :-1].min(axis=1)).astype(np.float64)

    @cached_property
    def _enclosure(self) -> Enclosure | None:
        if not (self._downstream and self._engine.margins and self._stage.levels >= _FEWEST_LEVELS):
            return None
        enclosure = Enclosure(self._downstream, self._engine.margins)
        return enclosure if enclosure.can_prove else None

    @cached_property
    def _last_ranges(self) -> tuple[Array, Array]:
        margins = self._engine.margins
        return margins.alone() if margins else (np.zeros(self._acc.shape),) * 2

    def _ranges(self, sieve: Sieve, units: Array, tile: slice, acc: Array) -> Ranges:
        nothing = np.zeros(acc.shape)
        if not self._downstream:
            down, up = (end[units, tile] for end in self._last_ranges)
            return Ranges(down, up, nothing + np.inf, nothing - np.inf)
        least = most = outputs = self._passed_on[units, tile]
        down = up = nothing
        if sieve.count >= _FEWEST_FAULTS * len(units):
            reach = nothing + sieve.reach(self._sources[1][tile])
            if self._enclosure:
                patterns = np.arange(tile.start, tile.start + acc.shape[1], dtype=np.uint32)
                least, most = harmless_outputs(
                    self._enclosure, self._stage, units, patterns, acc, outputs, reach
                )
            down, up = acc_ranges(self._stage, units, acc, reach, least, most)
        if not self._base.is_fixed and (is_tied := self._engine.judge.is_near_tie[tile]).any():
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
            if self._downstream:
                acc, mass = self._downstream(some)
                outcomes = Outcomes(some.patterns, acc, None, mass)
            else:
                outcomes = Outcomes(some.patterns, some.new[None], some.units)
            for which, scores in self._engine.judge(outcomes, copy):
                totals.note(count, start, start + len(some.new), which, scores)

    def _moves(self, block: Block, changes: Changes, first_cell: int, units: Array) -> Moves:
        base, k, by = self._base, self._k, changes.by
        own, inputs = np.divmod(changes.places, block.places // block.shape[0])
        stored = base.layers[k].weights[own, inputs]
        if block.site.shortcut is Shortcut.BIAS_MOVES:
            inputs, stored = inputs + base.layers[k].weights.shape[1], 0 * stored
            if isinstance(base.network, FixedNetwork):
                by = by << base.network.bias_shift(k) + base.network.product_shift(k)
        cells = first_cell + np.arange(len(by)) * by.shape[1]
        return Moves(
            np.searchsorted(units, own), inputs, cells, stored.astype(base.wide), np.ascontiguousarray(by)
        )

    def _registers(
        self, parts: dict[Shortcut | None, tuple[Block, Changes, int]], copy: int, totals: Totals
    ) -> None:
        own = (changes.places // (block.places // block.shape[0]) for block, changes, _ in parts.values())
        units = np.flatnonzero(np.bincount(np.concatenate(list(own))))
        weights, biases = (
            self._moves(*parts[way], units) if way in parts else None
            for way in (Shortcut.WEIGHT_MOVES, Shortcut.BIAS_MOVES)
        )
        sieve = Sieve(weights, biases, units, self._base.layers[self._k].rounder)
        (values, peaks), width = self._sources, max(_PAIRS // len(units), 1)
        for start in range(0, len(values) if sieve.count else 0, width):
            raise_if_stopped()
            tile = slice(start, start + width)
            acc = np.ascontiguousarray(self._acc[units, tile])
            ranges = self._ranges(sieve, units, tile, acc)
            for items, runs in sieve.items(values[tile], peaks[tile], acc, ranges):
                if self._downstream:
                    self._stage(items.values, runs)
                else:
                    self._stage.wrap(items.values)
                cases = sieve.distinct(items, ranges, start)
                self._score(cases, copy, totals)
                totals.settle(items.cells, items.cases, cases.patterns)

    def _held(self, block: Block, changes: Changes, first_cell: int, copy: int, totals: Totals) -> None:
        base, effects = self._base, changes.by.shape[1]
        levels = (changes.by - (base.zero(self._k) if self._downstream else 0)).astype(base.wide)
        width = max(4 * _PAIRS // levels.size, 1)
        for start in range(0, len(base.x), width):
            before = self._passed_on[changes.places, start : start + width]
            places, which, patterns = np.nonzero(levels[:, :, None] != before[:, None])
            cases = Cases(
                changes.places[places].astype(np.uint32),
                (start + patterns).astype(np.uint32),
                levels[places, which],
            )
            self._score(cases, copy, totals)
            cells = (first_cell + places * effects + which).astype(np.uint32)
            totals.settle(cells, np.arange(1, len(cells) + 1, dtype=np.uint32), cases.patterns)

    def __call__(self, given: Sequence[tuple[Block, Changes]], copy: int) -> list[Scores]:
        """For faults of one copy: the sums of their scores, with a row per fault. A score of zero may be left out."""
        firsts = np.cumsum([0, *(changes.by.size for _, changes in given)]).tolist()
        totals = Totals(firsts[-1])
        parts = {
            block.site.shortcut: (block, changes, n)
            for (block, changes), n in zip(given, firsts, strict=False)
        }
        with np.errstate(over="ignore", invalid="ignore"):  # a float that overflows is in doubt
            if held := parts.pop(Shortcut.UNIT_HELD, None):
                self._held(*held, copy, totals)
            if parts:
                self._registers(parts, copy, totals)
        return [
            {
                name: column[first : first + changes.by.size][changes.wanted]
                for name, column in totals.columns.items()
            }
            for (_, changes), first in zip(given, firsts, strict=False)
        ]
