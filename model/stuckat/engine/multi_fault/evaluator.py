"""Each copy's last accumulators on a chip where many stored bits are stuck or flipped at once.

It applies the faults to the words that they hit, decodes those words as the golden model's store does, and gives
`Recomputer` the weights and biases that are then read otherwise.
"""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.kernels import kernel
from stuckat.engine.multi_fault.recompute import Recomputer
from stuckat.engine.sparse_reads import ChangedWords, SparseReader
from stuckat.faults.lists import FaultBlock, FaultList
from stuckat.spec.sites.catalog import BIAS, CHECK, WEIGHT
from stuckat.spec.sites.cells import RegisterSite


class _FaultyWords(NamedTuple):
    """The words that faults change in one copy of a block, before any decoder."""

    block: FaultBlock
    places: Array
    words: Array


@kernel
def _apply_faults(
    faults: Array, first: int, per_word: int, are_stuck: bool, stored: Array, places: Array, words: Array
) -> int:
    """Write the `stored` words that change to `places` and `words`. Returns how many.

    The rising `faults` are numbered from `first`: by word, then by bit and, if they are stuck, then by level.
    """
    count = 0
    last_place = -1
    inverted = 0  # the bits of the last word that are read wrongly
    for fault in faults:  # a branch in here would be unpredictable
        place = int(np.uint32((fault - first) / per_word))  # dividing floats is faster
        is_new = place != last_place
        count += is_new & (inverted != 0)  # or else the last word is overwritten
        inverted *= not is_new
        effect = fault - first - place * per_word
        bit = effect >> 1 if are_stuck else effect
        inverts = ((stored[place] ^ inverted) >> bit ^ effect) & 1 if are_stuck else 1
        inverted ^= inverts << bit
        places[count] = place
        words[count] = stored[place] ^ inverted
        last_place = place
    return count + (inverted != 0)


class MultiFaultEvaluator:
    """`singles` is a whole list of stuck bits, or of flipped bits. A chip's faults are indices in it."""

    def __init__(self, baseline: Baseline, singles: FaultList) -> None:
        self._design = baseline.design
        self._recomputer = Recomputer(baseline)
        self._are_stuck = singles.kind != "bit-flip"
        blocks = [block for block in singles.blocks if block.site in (WEIGHT, BIAS, CHECK)]
        self._other_blocks = [block for block in singles.blocks if block not in blocks]
        self._stored = {block: self._stored_words(block) for block in blocks}
        self._block_copies = [(block, copy) for block in blocks for copy in range(block.copies)]
        self._starts = [block.start + copy * block.per_copy for block, copy in self._block_copies]

    def takes(self, faults: Array) -> bool:
        """Whether they are all in the weights, the biases and their check bits."""
        return not any(
            faults.searchsorted(block.start) < faults.searchsorted(block.stop) for block in self._other_blocks
        )

    def _stored_words(self, block: FaultBlock) -> Array:
        if isinstance(block.site, RegisterSite):
            return block.site.store(self._design).words[block.layer].reshape(-1)
        store = self._design.weight_store
        return store.checks[store.rows_of(block.layer)]

    @cached_property
    def _weight_reader(self) -> SparseReader:
        return SparseReader(self._design.weight_store)

    def _decode_words(self, faulty: _FaultyWords) -> ChangedWords:
        block, places, words = faulty
        assert isinstance(block.site, RegisterSite)
        units = places // block.places_per_unit  # four times as fast as `divmod`
        inputs = places - units * block.places_per_unit
        values = block.site.registers(self._design, block.layer).values(words)
        return ChangedWords(block.layer, units, inputs, values)

    def _decode_weights(self, faulty: list[_FaultyWords]) -> list[ChangedWords]:
        """Word by word, or row by row if the rows have a code. Then `faulty` may have check bits too."""
        if not (faulty and self._design.redundancy.ecc_row):
            return list(map(self._decode_words, faulty))
        store = self._design.weight_store
        rows, checks = store.rows.copy(), store.checks.copy()
        for block, places, words in faulty:
            if block.site is WEIGHT:
                units, inputs = np.divmod(places, block.places_per_unit)
                rows[self._weight_reader.place(block.layer, units, inputs)] = words
            else:
                checks[store.first_row[block.layer] + places] = words
        return self._weight_reader.read(rows, checks)

    def last_accumulators(self, faults: Array) -> list[Array | None]:
        """Each copy's `[output, pattern]`, or None where no fault reaches them."""
        weights_of_copy: dict[int, list[_FaultyWords]] = defaultdict(list)
        biases_of_copy: dict[int, list[_FaultyWords]] = defaultdict(list)
        spans = pairwise([*faults.searchsorted(self._starts).tolist(), len(faults)])
        for (block, copy), first, (start, stop) in zip(self._block_copies, self._starts, spans, strict=True):
            if start == stop:
                continue
            places, words = np.empty(stop - start, np.uint32), np.empty(stop - start, np.int64)
            of_block = faults[start:stop]
            stored = self._stored[block]
            count = _apply_faults(of_block, first, block.per_place, self._are_stuck, stored, places, words)
            if count:
                of_copy = biases_of_copy if block.site is BIAS else weights_of_copy
                of_copy[copy].append(_FaultyWords(block, places[:count], words[:count]))
        accumulators = []
        for copy in range(self._design.redundancy.copies):
            weights = self._decode_weights(weights_of_copy[copy])
            biases = list(map(self._decode_words, biases_of_copy[copy]))
            accumulators.append(self._recomputer.last_accumulators(weights, biases))
        return accumulators
