"""Finding the pairs of fault and pattern that leave their unit's range, and the distinct cases among them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.downstream import Cases
from stuckat.engine.kernels import borrowed, kernel
from stuckat.engine.products import Rounder, product
from stuckat.engine.ranges import Ranges
from stuckat.engine.runs import Runs
from stuckat.engine.vectors import count, load, store_where

_LANES, _ITEMS, _SLOTS = 8, 1 << 16, 1 << 12


class Moves(NamedTuple):
    """Faults on registers: `by[place, effect]` is the change of the word that multiplies the value `sources[place]`.

    That word holds `stored[place]`, and belongs to the unit `rows[place]`. Its faults' cells begin at `cells[place]`.
    """

    rows: Array
    sources: Array
    cells: Array
    stored: Array
    by: Array


class Items(NamedTuple):
    """Pairs of a fault, by its cell, and a pattern. Each has the accumulator that they give, and later its case."""

    cells: Array
    values: Array
    cases: Array
    pairs: Array  # [n, (row, column, the end of its items)]


class Sources(NamedTuple):
    """What a layer reads, `[pattern, value]`: first the 1 of the biases, and then the others, the largest first."""

    values: Array
    numbers: Array  # of each value in the layer; the biases' is the last

    @classmethod
    def of(cls, values: Array) -> "Sources":
        sizes = -np.abs(values, dtype=np.float64)
        sizes[:, -1] = -np.inf
        order = sizes.argsort(axis=1)
        return cls(np.take_along_axis(values, order, axis=1), order.astype(np.uint32))

    def take(self, patterns: slice) -> "Sources":
        return Sources(self.values[patterns], self.numbers[patterns])


class _Faults(NamedTuple):
    """Vectors of faults on one word, `[vector, lane]`. A spare lane changes nothing.

    Those on `[row, source]` run from that flat place of `starts` to the next.
    """

    starts: Array
    cells: Array
    by: Array
    stored: Array  # per vector
    sizes: Array  # per vector: its largest change
    largest: Array  # per row: that of its weights


@kernel
def _count(moves: Moves, counts: Array) -> int:
    """Add up the vectors of each `[row, source]`. Returns the number of faults."""
    total = 0
    for place in range(len(moves.by)):
        changes = 0
        for by in moves.by[place]:
            changes += by != 0
        counts[moves.rows[place], moves.sources[place]] += (changes + _LANES - 1) // _LANES
        total += changes
    return total


@kernel
def _deal(moves: Moves, next_vector: Array, into: _Faults) -> None:
    cells, changes = into.cells, into.by
    for place in range(len(moves.by)):
        row, source, own = moves.rows[place], moves.sources[place], moves.by[place]
        n = first = np.uint64(next_vector[row, source] * _LANES)
        for effect in range(len(own)):
            slot = n if own[effect] else np.uint64(len(cells) - 1)  # a branch would be unpredictable
            cells[slot], changes[slot] = moves.cells[place] + effect, own[effect]
            n += np.uint64(own[effect] != 0)
        for vector in range(np.int64(first) // _LANES, (np.int64(n) + _LANES - 1) // _LANES):
            size = 0.0
            for by in changes[vector * _LANES : (vector + 1) * _LANES]:
                size = max(size, abs(np.float64(by)))
            into.stored[vector], into.sizes[vector] = moves.stored[place], size
            next_vector[row, source] += 1
            if source < next_vector.shape[1] - 1:
                into.largest[row] = max(into.largest[row], size)


@kernel
def _sift(
    faults: _Faults,
    rounder: Rounder,
    sources: Sources,
    acc: Array,
    down: Array,
    up: Array,
    span: Array,
    items: Items,
) -> int:
    """From the flat pair `span[0]` on, for as long as `span[1]` more items fit. Returns how many pairs have items."""
    faults, sources, items = borrowed((faults, sources, items))
    starts, cells, by, stored, sizes, largest = faults
    listed, n, width = 0, 0, sources.values.shape[1]
    while span[0] < acc.size and n + span[1] <= len(items.cells):
        row, p = divmod(span[0], acc.shape[1])
        low, high, start, before = down[row, p], up[row, p], acc[row, p], n
        # A narrowed product moves by less than one step more than the exact one would.
        room = np.float64(min(-low, high) - (rounder[0] > 0)) * (1 << rounder[0]) * (1 - 1e-12)
        values, numbers, own = sources.values[p], sources.numbers[p], starts[row * width :]
        for place in range(width):
            value, size = values[place], abs(np.float64(values[place]))
            if place and (size * largest[row] <= room or not size):
                break
            for vector in range(own[numbers[place]], own[numbers[place] + np.uint32(1)]):
                if size * sizes[vector] > room:
                    change = load(by, np.int64(vector) * _LANES, _LANES)
                    d = change * value
                    if rounder[0]:
                        d = product(change + stored[vector], value, rounder)
                        d = d - product(stored[vector], value, rounder)
                    leaves = (d < low) | (d > high)
                    store_where(items.cells, n, load(cells, np.int64(vector) * _LANES, _LANES), leaves)
                    store_where(items.values, n, d + start, leaves)
                    n += count(leaves)
        items.pairs[listed, 0], items.pairs[listed, 1], items.pairs[listed, 2] = row, p, n
        listed += n > before
        span[0] += 1
    return listed


@kernel
def _distinct(items: Items, least: Array, most: Array, slots: Array, new: Array, ends: Array) -> int:
    """Number each pair's distinct values outside its range from 1. An item inside it gets the case 0.

    `ends` gets the end of each pair's cases. A slot remembers a value that has its hash, with that value's case.
    """
    values, cases = items.values, items.cases
    count, start, one = np.uint64(1), 0, np.uint64(1)
    slots[:] = 0
    for pair in range(len(items.pairs)):
        row, p, end = items.pairs[pair, 0], items.pairs[pair, 1], items.pairs[pair, 2]
        low, high, first = least[row, p], most[row, p], count
        for n in range(np.uint64(start), np.uint64(end)):
            value = values[n]
            slot = np.float64(value).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(52)
            known = np.uint64(slots[slot])
            is_outside = (value < low) | (value > high)
            is_fresh = is_outside & ((known < first) | (new[known] != value))
            case = count if is_fresh else known
            new[count], slots[slot] = value, case
            cases[n] = case if is_outside else np.uint64(0)
            count += one if is_fresh else np.uint64(0)
        start, ends[pair] = end, count
    return int(np.int64(count))


class Sieve:
    """The faults that change a word, by unit and source, so that zeros and a wide range skip most at once."""

    def __init__(self, given: Sequence[Moves], units: Array, sources: int, rounder: Rounder) -> None:
        self._units, self._rounder, dtype = units, rounder, given[0].stored.dtype
        counts = np.zeros((len(units), sources), np.uint32)
        self.count = sum(_count(moves, counts) for moves in given)
        starts = np.zeros(counts.size + 1, np.uint32)
        np.cumsum(counts, out=starts[1:])
        vectors, next_vector = int(starts[-1]), starts[:-1].reshape(counts.shape).copy()
        cells, by = (np.zeros(vectors * _LANES + 1, each) for each in (np.uint32, dtype))
        self._faults = _Faults(
            starts, cells, by, np.empty(vectors, dtype), np.empty(vectors), np.zeros(len(units))
        )
        for moves in given:
            _deal(moves, next_vector, self._faults)
        is_bias = np.tile(np.arange(sources) == sources - 1, len(units)).repeat(counts.reshape(-1))
        self._bias = self._faults.sizes[is_bias].max(initial=0)
        self._most = (int(counts.sum(axis=1).max()) + 1) * _LANES  # items of one pair
        room = _ITEMS + self._most
        self._items = Items(
            np.empty(room, np.uint32), np.empty(room, dtype), np.empty(room, np.uint32), counts
        )
        self._slots, self._new = np.empty(_SLOTS, np.uint32), np.empty(room + 1, dtype)

    def reach(self, sources: Sources, step: int) -> Array:
        """`[row, pattern]`: a step past any fault's move, so that a range this wide skips them all."""
        farthest = np.maximum(np.outer(self._faults.largest, np.abs(sources.values[:, 1])), self._bias)
        return np.asarray(farthest * 2.0 ** -self._rounder[0] * (1 + 1e-11) + step + (self._rounder[0] > 0))

    def items(self, sources: Sources, acc: Array, ranges: Ranges) -> Iterator[tuple[Items, Runs]]:
        """In batches, each of which is overwritten by the next."""
        items, span = (
            self._items._replace(pairs=np.empty((acc.size + 1, 3), np.int64)),
            np.array([0, self._most]),
        )
        down, up = (
            np.ascontiguousarray(end if acc.dtype.kind == "f" else end.clip(-4e18, 4e18), acc.dtype)
            for end in ranges[:2]
        )
        while span[0] < acc.size:
            if listed := _sift(self._faults, self._rounder, sources, acc, down, up, span, items):
                pairs = items.pairs[:listed]
                rows, count = Runs.of(pairs[:, 0].astype(np.uint32)), pairs[-1, 2]
                runs = Runs(np.concatenate([[0], pairs[rows.bounds[1:] - 1, 2]]), self._units[rows.units])
                yield Items(items.cells[:count], items.values[:count], items.cases[:count], pairs), runs

    def distinct(self, items: Items, ranges: Ranges, first_pattern: int) -> Cases:
        """Fill in the items' cases, which count from 1."""
        least, most = (np.ascontiguousarray(end, np.float64) for end in ranges[2:])
        ends, (rows, columns, _) = np.ones(len(items.pairs) + 1, np.int64), items.pairs.T
        end = _distinct(items, least, most, self._slots, self._new, ends[1:])
        each = ends[1:] - ends[:-1]
        owners = (
            part.astype(np.uint32).repeat(each) for part in (self._units[rows], columns + first_pattern)
        )
        return Cases(next(owners), next(owners), self._new[1:end])
