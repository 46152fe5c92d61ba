"""Finding the pairs of fault and pattern that leave their unit's range, and the distinct cases among them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.compiling import compiled
from stuckat.engine.downstream import Cases
from stuckat.engine.products import Rounder, product
from stuckat.engine.ranges import Ranges
from stuckat.engine.stages import Runs

_CLASSES = 34  # the biases, and then the weights' changes by octave, the largest first
_ITEMS, _SLOTS = 1 << 16, 1 << 12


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


@compiled
def _classify(by: Array, top: int, classes: Array, rows: Array, counts: Array, largest: Array) -> None:
    """`top` is the exponent of the largest change, or -1 for biases."""
    for place in range(len(by)):
        for effect in range(by.shape[1]):
            size = abs(np.float64(by[place, effect]))
            exponent: Any = np.float64(size).view(np.int64) >> 52
            octave = min(1 + top - exponent, _CLASSES - 1) if top >= 0 else 0
            classes[place, effect] = octave = octave if size else _CLASSES
            counts[rows[place], octave] += 1
            largest[octave] = max(largest[octave], size)


@compiled
def _deal(moves: Moves, classes: Array, next_place: Array, into: Moves) -> None:
    for place in range(len(classes)):
        for effect in range(classes.shape[1]):
            if classes[place, effect] < _CLASSES:
                n = next_place[moves.rows[place], classes[place, effect]]
                next_place[moves.rows[place], classes[place, effect]] += 1
                into.sources[n], into.cells[n] = moves.sources[place], moves.cells[place] + effect
                into.stored[n], into.by[n] = moves.stored[place], moves.by[place, effect]


@compiled
def _sift(
    sources: Array,
    cells: Array,
    stored: Array,
    by: Array,
    starts: Array,
    largest: Array,
    rounder: Rounder,
    values: Array,
    peaks: Array,
    acc: Array,
    down: Array,
    up: Array,
    first: int,
    found: Array,
    sums: Array,
    pairs: Array,
) -> tuple[int, int]:
    """From the flat pair `first` on, until `found` is full. Returns the next pair, and how many have items."""
    count: Any = 0
    listed = 0
    for pair in range(first, acc.size):
        row, p = divmod(pair, acc.shape[1])
        low, high, start, x = down[row, p], up[row, p], acc[row, p], values[p]
        octave, room = 1, min(-low, high)
        while octave < _CLASSES and largest[octave] * peaks[p] > room:
            octave += 1
        begin, end = starts[row, 0], starts[row, octave]
        if count + end - begin > len(found):
            return pair, listed
        n = np.uint64(count)
        for f in range(np.uint64(begin), np.uint64(end)):
            value = x[sources[f]]
            d = by[f] * value
            if rounder[0]:
                d = product(stored[f] + by[f], value, rounder) - product(stored[f], value, rounder)
            found[n], sums[n] = cells[f], start + d
            n += np.uint64((d < low) | (d > high))
        if np.int64(n) > count:
            count = np.int64(n)
            pairs[listed, 0], pairs[listed, 1], pairs[listed, 2] = row, p, count
            listed += 1
    return acc.size, listed


@compiled
def _distinct(
    values: Array,
    pairs: Array,
    least: Array,
    most: Array,
    slots: Array,
    cases: Array,
    owners: Array,
    new: Array,
) -> Any:
    """Number each pair's distinct values outside its range from 1. An item inside it gets the case 0."""
    count, start, one = np.uint64(1), 0, np.uint64(1)
    slots[:] = 0
    for pair in range(len(pairs)):
        row, p, end = pairs[pair]
        low, high, first = least[row, p], most[row, p], count
        for n in range(np.uint64(start), np.uint64(end)):
            value = values[n]
            slot = np.float64(value).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(52)
            known = np.uint64(slots[slot])
            is_outside = (value < low) | (value > high)
            is_fresh = is_outside & ((known < first) | (new[known] != value))
            case = count if is_fresh else known
            new[count], owners[count], slots[slot] = value, pair, case
            cases[n] = case if is_outside else np.uint64(0)
            count += one if is_fresh else np.uint64(0)
        start = end
    return np.int64(count)


class Sieve:
    """The faults that change a word, by unit and then by size, so that a wide range skips most at once."""

    def __init__(self, weights: Moves | None, biases: Moves | None, units: Array, rounder: Rounder) -> None:
        self._units, self._rounder = units, rounder
        counts, largest = np.zeros((len(units), _CLASSES + 1), np.int64), np.zeros(_CLASSES + 1)
        given = [(moves, np.empty(moves.by.shape, np.uint8)) for moves in (weights, biases) if moves]
        for moves, classes in given:
            top = (
                np.float64(max(moves.by.max(), -moves.by.min())).view(np.int64) >> 52
                if moves is weights
                else -1
            )
            _classify(moves.by, int(top), classes, moves.rows, counts, largest)
        counts[:, -1] = 0
        self._starts = np.cumsum(counts).reshape(counts.shape) - counts
        self.count, dtype = int(counts.sum()), given[0][0].stored.dtype
        numbers = (np.empty(self.count, each) for each in (np.uint32, np.uint32, dtype, dtype))
        self._faults, next_place = Moves(counts[0], *numbers), self._starts.copy()
        for moves, classes in given:
            _deal(moves, classes, next_place, self._faults)
        # A narrowed product moves by less than one step more than the exact one would.
        scale, self._spare = 2.0 ** -rounder[0], float(rounder[0] > 0)
        self._largest = np.maximum.accumulate(largest[-2:0:-1])[::-1] * scale * (1 + 1e-12)
        self._bias = largest[0] * scale
        room = max(_ITEMS, int(counts.sum(axis=1).max())) + 1
        self._items = Items(
            np.empty(room, np.uint32), np.empty(room, dtype), np.empty(room, np.uint32), counts
        )
        self._slots, self._owners, self._new = (
            np.empty(_SLOTS, np.uint32),
            np.empty(room + 1, np.uint32),
            np.empty(room + 1, dtype),
        )

    def reach(self, peaks: Array) -> Array:
        """No fault moves an accumulator farther, on patterns whose largest values are these."""
        return np.asarray(np.maximum(self._largest[0] * peaks + self._spare, self._bias))

    def items(self, values: Array, peaks: Array, acc: Array, ranges: Ranges) -> Iterator[tuple[Items, Runs]]:
        """In batches, each of which is overwritten by the next."""
        faults, items, pair, pairs = self._faults, self._items, 0, np.empty((acc.size, 3), np.int64)
        down, up = (
            np.ascontiguousarray(end if acc.dtype.kind == "f" else end.clip(-4e18, 4e18), acc.dtype)
            for end in ranges[:2]
        )
        sizes = np.concatenate([[0], self._largest])
        if self._spare:  # so that no class is skipped for its rounding
            sizes, peaks = np.where(sizes > 0, sizes + 1 / max(peaks.min(), 1), 0), np.maximum(peaks, 1)
        while pair < acc.size:
            listing = (
                faults.sources,
                faults.cells,
                faults.stored,
                faults.by,
                self._starts,
                sizes,
                self._rounder,
            )
            pair, listed = _sift(
                *listing, values, peaks, acc, down, up, pair, items.cells, items.values, pairs
            )
            if listed:
                rows, count = Runs.of(pairs[:listed, 0]), pairs[listed - 1, 2]
                runs = Runs(np.concatenate([[0], pairs[rows.bounds[1:] - 1, 2]]), self._units[rows.units])
                yield (
                    Items(items.cells[:count], items.values[:count], items.cases[:count], pairs[:listed]),
                    runs,
                )

    def distinct(self, items: Items, ranges: Ranges, first_pattern: int) -> Cases:
        """Fill in the items' cases, which count from 1."""
        least, most = (np.ascontiguousarray(end, np.float64) for end in ranges[2:])
        count = _distinct(
            items.values, items.pairs, least, most, self._slots, items.cases, self._owners, self._new
        )
        owners, (rows, columns, _) = self._owners[1:count], items.pairs.T
        units, patterns = self._units[rows].astype(np.uint32), (columns + first_pattern).astype(np.uint32)
        return Cases(units.take(owners), patterns.take(owners), self._new[1:count])
