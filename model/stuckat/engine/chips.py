"""What a design gives when many of its stored bits are faulty at once."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.kernels import kernel
from stuckat.engine.reread import Rereading
from stuckat.engine.sparse_reads import ChangedWords, SparseReader
from stuckat.faults.lists import FaultBlock, FaultList
from stuckat.spec.sites.catalog import BIAS, WEIGHT
from stuckat.spec.sites.cells import RegisterSite


@kernel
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

    def _words(self, block: FaultBlock) -> Array:
        design, k, site = self._design, block.layer, block.site
        if isinstance(site, RegisterSite):
            return site.store(design).words[k].reshape(-1)
        return design.weight_store.checks[design.weight_store.first_row[k] :][: block.places]

    def _by_word(self, block: FaultBlock, places: Array, words: Array) -> ChangedWords:
        assert isinstance(block.site, RegisterSite)
        units, inputs = np.divmod(places, np.uint32(block.places // block.shape[0]))
        return ChangedWords(
            block.layer, units, inputs, block.site.registers(self._design, block.layer).values(words)
        )

    def _by_row(self, struck: list[tuple[FaultBlock, Array, Array]]) -> list[ChangedWords]:
        store = self._design.weight_store
        rows, checks = store.rows.copy(), store.checks.copy()
        for block, places, words in struck:
            if block.site is WEIGHT:
                rows[self._weights.place(block.layer, *np.divmod(places, block.shape[1]))] = words
            else:
                checks[store.first_row[block.layer] + places] = words
        return self._weights.read(rows, checks)

    @cached_property
    def _weights(self) -> SparseReader:
        return SparseReader(self._design.weight_store)

    def __call__(self, indices: Array) -> list[Array | None]:
        """Each copy's last accumulators `[output, pattern]` under these faults, or None where they stay as they are."""
        edges = [*indices.searchsorted(self._starts).tolist(), len(indices)]
        struck: dict[tuple[int, bool], list[tuple[FaultBlock, Array, Array]]] = defaultdict(list)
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
