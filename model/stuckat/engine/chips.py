"""What a design gives when many of its stored bits are faulty at once."""

from collections import defaultdict

import numpy as np

from stuckat.arrays import Array
from stuckat.design.cells import RegisterSite
from stuckat.design.memory import Reread
from stuckat.design.sites import BIAS, WEIGHT
from stuckat.engine.baseline import Baseline
from stuckat.engine.reread import Rereading
from stuckat.faults.lists import Block, FaultList
from stuckat.native.kernels import compiled


@compiled
def _strike(
    faults: Array, first: int, effects: int, is_stuck: bool, held: Array, places: Array, words: Array
) -> int:
    """The rising `faults` count from `first`, word by word. Returns how many of the `held` words they change."""
    count = n = 0
    while n < len(faults):
        place = np.uint32((faults[n] - first) / effects)
        start, word = first + place * effects, held[place]
        while n < len(faults) and faults[n] < start + effects:
            bit, level = (faults[n] - start) >> is_stuck, (faults[n] - start) & 1
            word ^= (((word >> bit) ^ level) & 1 if is_stuck else 1) << bit
            n += 1
        places[count], words[count] = place, word
        count += word != held[place]
    return count


class Chips:
    """For a whole list of stuck or flipped bits."""

    def __init__(self, base: Baseline, singles: FaultList) -> None:
        self._design, self._rereading, self._is_stuck = (
            base.design,
            Rereading(base),
            singles.kind == "stuck-bit",
        )
        self._pieces = [(block, copy) for block in singles.blocks for copy in range(block.copies)]
        self._starts = [block.start + copy * block.size // block.copies for block, copy in self._pieces]
        self._held = {block: self._words(block) for block in singles.blocks}

    def _words(self, block: Block) -> Array:
        design, k, site = self._design, block.layer, block.site
        if isinstance(site, RegisterSite):
            return site.registers(design, k).encode(site.stored(design, k)).reshape(-1)
        return design.weight_store.checks[design.weight_store.first_row[k] :][: block.places]

    def _by_word(self, block: Block, places: Array, words: Array) -> Reread:
        assert isinstance(block.site, RegisterSite)
        units, inputs = np.divmod(places, np.uint32(block.places // block.shape[0]))
        return Reread(
            block.layer, units, inputs, block.site.registers(self._design, block.layer).value(words)
        )

    def _by_row(self, struck: list[tuple[Block, Array, Array]]) -> list[Reread]:
        store = self._design.weight_store
        words, checks, is_touched = (
            store.words.copy(),
            store.checks.copy(),
            np.zeros(len(store.words), np.bool_),
        )
        for block, places, new in struck:
            if block.site is WEIGHT:
                rows, lanes = store.place(block.layer, *np.divmod(places, block.shape[1]))
                words[rows, lanes] = new
            else:
                checks[rows := store.first_row[block.layer] + places] = new
            is_touched[rows] = True
        rows = np.flatnonzero(is_touched)
        return store.decode(rows, words[rows], checks[rows])[0]

    def __call__(self, indices: Array) -> list[Array | None]:
        """Each copy's last accumulators `[output, pattern]` under these faults, or None where they stay as they are."""
        edges = [*indices.searchsorted(self._starts).tolist(), len(indices)]
        struck: dict[tuple[int, bool], list[tuple[Block, Array, Array]]] = defaultdict(list)
        for n, (block, copy) in enumerate(self._pieces):
            if len(own := indices[edges[n] : edges[n + 1]]):
                places, words = np.empty(len(own), np.uint32), np.empty(len(own), np.int64)
                count = _strike(
                    own, self._starts[n], block.per_place, self._is_stuck, self._held[block], places, words
                )
                struck[copy, block.site is BIAS] += [(block, places[:count], words[:count])] * bool(count)
        results = []
        for copy in range(self._design.redundancy.copies):
            weights, biases = struck[copy, False], [self._by_word(*each) for each in struck[copy, True]]
            by_row = weights and self._design.redundancy.ecc_row
            results.append(
                self._rereading(
                    self._by_row(weights) if by_row else [self._by_word(*w) for w in weights], biases
                )
            )
        return results
