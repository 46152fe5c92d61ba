"""Step 3: reducing every fault of some units' weights and biases, on every pattern, to a few distinct cases.

A fault that changes a word by `delta` moves its unit's accumulator by `delta * source`. There are two passes:

1. `survivors` keeps a fault on a pattern only if that move leaves the unit's `SafeRanges`. The sources are sorted by
   size, so it stops at the first that even the largest delta cannot take out of the range.
2. After the caller has applied the stage, `distinct_cases` drops the outputs that are safe, and merges equal ones.
   All that follows a unit depends on its output alone, so faults with equal outputs have equal results.

A *row* is a unit's place among the units at hand, and a *pair* is one row on one pattern.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import UnitRuns
from stuckat.engine.arithmetic.products import products
from stuckat.engine.arithmetic.rounding import ProductRounding
from stuckat.engine.kernels import borrowed, kernel
from stuckat.engine.propagation import Cases
from stuckat.engine.pruning.safe_ranges import SafeRanges
from stuckat.engine.vectors import count, filled_like, load, store, store_where

_LANES = 8  # faults in a vector
_LANE_NUMBERS = np.arange(_LANES, dtype=np.uint32)
_BATCH = 1 << 18  # survivors
_HASH_BITS = 12
_HASH_FACTOR = np.uint32(0x9E3779B9)  # Fibonacci hashing
_ROW, _PATTERN, _END = range(3)


class WordFaults(NamedTuple):
    """The faults of some weights or biases. Each array has an entry for each word."""

    rows: Array
    sources: Array  # the number of the source that the word multiplies
    first_ids: Array  # of the word's faults, which follow each other
    stored: Array  # its fault-free value
    deltas: Array  # [word, effect]


class Survivors(NamedTuple):
    """Each survivor is a fault on a pattern. They are sorted by pair."""

    fault_ids: Array
    values: Array  # the faulty sum, which the caller turns into the unit's output
    cases: Array  # the number of its case, from 1; or 0 for none
    pairs: Array  # [pair, (row, pattern, the end of its survivors)], for the pairs that have any


class SortedSources(NamedTuple):
    """What a layer reads on each pattern: first the 1 of the biases, and then the others, the largest first."""

    values: Array  # [pattern, rank]
    numbers: Array  # [pattern, rank]: which source that is

    @classmethod
    def of(cls, sources: Array) -> "SortedSources":
        keys = -np.abs(sources, dtype=np.float64)
        keys[:, -1] = -np.inf
        order = keys.argsort(axis=1)
        return cls(np.take_along_axis(sources, order, axis=1), order.astype(np.uint32))

    def take(self, patterns: slice) -> "SortedSources":
        return SortedSources(self.values[patterns], self.numbers[patterns])


class _FaultVectors(NamedTuple):
    """The faults whose delta is not zero, in vectors that each belong to one word. A spare lane has a delta of zero."""

    starts: Array  # flat [row, source]: the first vector of that word
    fault_ids: Array  # flat [vector, lane], and one more entry that takes what is discarded
    deltas: Array  # the same
    stored: Array  # [vector]: the word's fault-free value
    largest_of_vector: Array  # the size of its largest delta
    largest_of_row: Array  # the same, among the row's weights


class _CaseList(NamedTuple):
    cases: Cases
    survivors: Array  # the number of the one that made each case


@kernel
def _count_vectors(faults: WordFaults, counts: Array) -> int:
    """Add each word's vectors to `counts[row, source]`. Returns the number of faults in them."""
    total = 0
    for word in range(len(faults.deltas)):
        active = 0
        for delta in faults.deltas[word]:
            active += delta != 0
        counts[faults.rows[word], faults.sources[word]] += (active + _LANES - 1) // _LANES
        total += active
    return total


@kernel
def _fill_vectors(faults: WordFaults, next_vector: Array, out: _FaultVectors) -> None:
    fault_ids, deltas = out.fault_ids, out.deltas
    for word in range(len(faults.deltas)):
        row, source = faults.rows[word], faults.sources[word]
        word_deltas = faults.deltas[word]
        first = end = np.uint64(next_vector[row, source] * _LANES)
        for effect in range(len(word_deltas)):
            delta = word_deltas[effect]
            slot = end if delta else np.uint64(len(fault_ids) - 1)  # a branch would be unpredictable
            fault_ids[slot], deltas[slot] = faults.first_ids[word] + effect, delta
            end += np.uint64(delta != 0)
        for vector in range(np.int64(first) // _LANES, (np.int64(end) + _LANES - 1) // _LANES):
            largest = 0.0
            for lane_delta in deltas[vector * _LANES : (vector + 1) * _LANES]:
                largest = max(largest, abs(np.float64(lane_delta)))
            out.stored[vector] = faults.stored[word]
            out.largest_of_vector[vector] = largest
            next_vector[row, source] += 1
            if source < next_vector.shape[1] - 1:  # it is no bias
                out.largest_of_row[row] = max(out.largest_of_row[row], largest)


@kernel
def _find_survivors(
    faults: _FaultVectors,
    rounding: ProductRounding,
    sources: SortedSources,
    acc: Array,
    down: Array,
    up: Array,
    pair: int,
    out: Survivors,
) -> tuple[int, int]:
    """Fill one batch, from this flat `pair` on. Returns the next pair, and how many pairs have survivors."""
    faults, sources, out = borrowed((faults, sources, out))
    starts, fault_ids, deltas, stored, largest_of_vector, largest_of_row = faults
    source_count = sources.values.shape[1]
    listed = n = 0
    while pair < acc.size and n <= _BATCH:
        row, pattern = divmod(pair, acc.shape[1])
        low, high = down[row, pattern], up[row, pattern]
        fault_free = acc[row, pattern]
        # An exact move of up to `room` is safe. A rounded product moves by less than one step more.
        rounding_step = 1 if rounding.shift else 0
        room = np.float64(min(-low, high) - rounding_step) * (1 << rounding.shift) * (1 - 1e-12)
        values, numbers = sources.values[pattern], sources.numbers[pattern]
        row_starts = starts[row * source_count :]
        first_survivor = n
        for rank in range(source_count):
            value = values[rank]
            size = abs(np.float64(value))
            if rank and (size * largest_of_row[row] <= room or not size):
                break
            for vector in range(row_starts[numbers[rank]], row_starts[numbers[rank] + np.uint32(1)]):
                if size * largest_of_vector[vector] > room:
                    delta = load(deltas, np.int64(vector) * _LANES, _LANES)
                    move = delta * value
                    if rounding.shift:
                        weight = filled_like(delta, stored[vector])
                        move = products(value, weight + delta, rounding) - products(value, weight, rounding)
                    survives = (move < low) | (move > high)
                    ids = load(fault_ids, np.int64(vector) * _LANES, _LANES)
                    store_where(out.fault_ids, n, ids, survives)
                    store_where(out.values, n, move + fault_free, survives)
                    n += count(survives)
        out.pairs[listed, _ROW], out.pairs[listed, _PATTERN], out.pairs[listed, _END] = row, pattern, n
        listed += n > first_survivor
        pair += 1
    return pair, listed


@kernel
def _find_leaders(survivors: Survivors, slots: Array, leaders: Array) -> None:
    """A survivor's *leader* is the last one of its pair with the same value, and makes the case for them all.

    `slots` is a hash table. After a collision a survivor leads itself, which only makes a case twice.
    """
    values, hashes = survivors.values, leaders  # each hash is replaced once it has been used
    for n in range(len(values)):
        bits = np.float32(values[n]).view(np.uint32)
        hashes[n] = np.uint32(bits * _HASH_FACTOR) >> (32 - _HASH_BITS)
    start = np.uint64(0)
    for pair in range(len(survivors.pairs)):
        end = np.uint64(survivors.pairs[pair, _END])
        for n in range(start, end):
            slots[hashes[n]] = n
        for n in range(start, end):
            last = slots[hashes[n]]
            leaders[n] = last if values[last] == values[n] else n
        start = end


@kernel
def _list_cases(
    pairs: Array,
    values: Array,
    leaders: Array,
    low: Array,
    high: Array,
    units: Array,
    first_pattern: int,
    out: _CaseList,
) -> int:
    """Make a case of each leader whose value is outside `low` to `high`. Returns how many there are."""
    out = borrowed(out)
    listed = start = 0
    for pair in range(len(pairs)):
        row, pattern, end = pairs[pair, _ROW], pairs[pair, _PATTERN], pairs[pair, _END]
        for n in range(start, end, _LANES):
            value = load(values, n, _LANES)
            number = load(_LANE_NUMBERS, 0, _LANES) + n
            is_leader = (load(leaders, n, _LANES) == number) & (number < end)
            is_case = is_leader & ((value < low[row, pattern]) | (value > high[row, pattern]))
            store(out.cases.units, listed, filled_like(number, units[row]))
            store(out.cases.patterns, listed, filled_like(number, first_pattern + pattern))
            store_where(out.cases.values, listed, value, is_case)
            store_where(out.survivors, listed, number, is_case)
            listed += count(is_case)
        start = end
    return listed


@kernel
def _follow_leaders(leaders: Array, survivor_of_case: Array, cases: Array) -> None:
    """Give each survivor the number of its leader's case."""
    cases[:] = 0
    for case in range(len(survivor_of_case)):
        cases[survivor_of_case[case]] = case + 1
    for n in range(len(cases)):
        cases[n] = cases[leaders[n]]


class FaultPruner:
    """For the `faults` of some `units` of one layer. It has `source_count` sources, with the biases' 1."""

    def __init__(
        self, faults: Sequence[WordFaults], units: Array, source_count: int, rounding: ProductRounding
    ) -> None:
        self._units = units
        self._rounding = rounding
        dtype = faults[0].stored.dtype

        counts = np.zeros((len(units), source_count), np.uint32)
        self.active_faults = sum(_count_vectors(part, counts) for part in faults)
        starts = np.zeros(counts.size + 1, np.uint32)
        np.cumsum(counts, out=starts[1:])
        vectors = int(starts[-1])
        fault_ids, deltas = np.zeros(vectors * _LANES + 1, np.uint32), np.zeros(vectors * _LANES + 1, dtype)
        stored, largest = np.empty(vectors, dtype), np.empty(vectors)
        self._faults = _FaultVectors(starts, fault_ids, deltas, stored, largest, np.zeros(len(units)))
        next_vector = starts[:-1].reshape(counts.shape).copy()
        for part in faults:
            _fill_vectors(part, next_vector, self._faults)
        is_bias = np.tile(np.arange(source_count) == source_count - 1, len(units)).repeat(counts.reshape(-1))
        self._largest_bias_delta = self._faults.largest_of_vector[is_bias].max(initial=0)

        # A batch may run over by all the faults of one row, and a vector's store by its length.
        capacity = _BATCH + (int(counts.sum(axis=1).max()) + 1) * _LANES
        self._fault_ids, self._cases = np.empty(capacity, np.uint32), np.empty(capacity, np.uint32)
        self._values = np.empty(capacity, dtype)
        self._leaders = np.empty(capacity, np.uint32)
        cases = Cases(np.empty(capacity, np.uint32), np.empty(capacity, np.uint32), np.empty(capacity, dtype))
        self._case_list = _CaseList(cases, np.empty(capacity, np.uint32))
        self._slots = np.empty(1 << _HASH_BITS, np.uint32)

    def reach(self, sources: SortedSources, integers: bool) -> Array:
        """`[row, pattern]`: a little more than any fault's move, so that a range this wide prunes them all."""
        of_weights = np.outer(self._faults.largest_of_row, np.abs(sources.values[:, 1]))
        farthest = np.maximum(of_weights, self._largest_bias_delta) * 2.0**-self._rounding.shift
        spare_step = 1 if integers else 0
        rounding_step = 1 if self._rounding.shift else 0
        return np.asarray(farthest * (1 + 1e-11) + spare_step + rounding_step)

    def survivors(self, sources: SortedSources, acc: Array, ranges: SafeRanges) -> Iterator[Survivors]:
        """In batches, each of which overwrites the one before."""
        down, up = ranges.down, ranges.up
        out = Survivors(self._fault_ids, self._values, self._cases, np.empty((acc.size + 1, 3), np.int64))
        pair = 0
        while pair < acc.size:
            pair, listed = _find_survivors(self._faults, self._rounding, sources, acc, down, up, pair, out)
            if listed:
                end = out.pairs[listed - 1, _END]
                yield Survivors(out.fault_ids[:end], out.values[:end], out.cases[:end], out.pairs[:listed])

    def unit_runs(self, survivors: Survivors) -> UnitRuns:
        pairs_by_row = UnitRuns.of(survivors.pairs[:, _ROW].astype(np.uint32))
        ends = survivors.pairs[pairs_by_row.bounds[1:] - 1, _END]
        return UnitRuns(np.concatenate([[0], ends]), self._units[pairs_by_row.units])

    def distinct_cases(self, survivors: Survivors, ranges: SafeRanges, first_pattern: int) -> Cases:
        """It fills in `survivors.cases` too. The next call overwrites the cases."""
        leaders, out = self._leaders, self._case_list
        low, high = ranges.min_output, ranges.max_output
        _find_leaders(survivors, self._slots, leaders)
        listed = _list_cases(
            survivors.pairs, survivors.values, leaders, low, high, self._units, first_pattern, out
        )
        _follow_leaders(leaders, out.survivors[:listed], survivors.cases)
        return out.cases.take(slice(listed))
