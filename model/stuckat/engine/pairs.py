"""Kernels for layers whose values have at most 16 bits: two to an int32, a tile of cases at a time.

A processor multiplies such pairs four times as fast as float64, and a layer's sums never leave the first-level cache.
A tile of values is `[pair of units, case]`, and `pair_sums` multiplies it.
"""

from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.activating import Tables, activate, put
from stuckat.engine.kernels import borrowed, inlined, kernel
from stuckat.engine.pair_sums import ROWS, Weights, block_sums, survey
from stuckat.engine.products import Rounder, product
from stuckat.engine.runs import LANES, SPAN, TILE, vector_starts
from stuckat.engine.vectors import WIDEST_LANES, Vector, load, store, where

SHORT_LANES = 16  # of a vector of int32


class Staged(NamedTuple):
    """Any output stage, on sums of 64 bits."""

    bias: Array
    tables: Tables


class Shifting(NamedTuple):
    """The usual stage, which needs only 32 bits: add an offset, drop bits, and clamp."""

    offsets: Array  # [unit, (low byte, rest)]
    split: int
    shift: int  # after the low byte has gone
    least: int
    most: int


class Scratch(NamedTuple):
    plans: Array  # for `survey`
    parts: Array  # [2 * ROWS, TILE] of int32
    sums: Array  # [ROWS + 2, SPAN] of int64


class Moved(NamedTuple):
    """What the layer after a faulty one begins from. For `Shifting`, its sums and weights are split on a last axis."""

    old: Array  # [pattern, unit]: the outputs of the faulty layer
    sums: Array  # [pattern, unit]
    weights: Array  # [faulty layer's unit, unit]
    rounder: Rounder


@inlined
def _pair(even: Vector, odd: Vector) -> Vector:
    return (even & 0xFFFF) | (odd * 0x10000)


@inlined
def _shifted(low: Vector, high: Vector, unit: Any, stage: Shifting) -> Vector:
    low, high = low + stage.offsets[np.uint64(unit), 0], high + stage.offsets[np.uint64(unit), 1]
    value = (high + (low >> stage.split)) >> stage.shift
    value = where(value < stage.least, stage.least, value)
    return where(value > stage.most, stage.most, value)


@inlined
def _pass_on(sums: Array, first: int, stage: Staged, pairs: Array) -> None:
    """The `sums` of a block of units, from the `first`, through their stage and into a tile."""
    units = min(ROWS, len(stage.bias) - first)
    for row in range(units):
        activate(sums[row, :TILE], first + row, stage.bias[first + row], stage.tables)
    for row in range(0, units, 2):  # an odd unit's partner has no weights
        even, odd, packed = sums[row], sums[row + 1], pairs[(first + row) >> 1]
        for n in range(TILE):
            packed[n] = _pair(even[n], odd[n])


@inlined
def _moves(old: Array, units: Array, patterns: Array, new: Array, moves: Array) -> None:
    for n in range(len(units)):
        moves[n] = np.int64(new[n]) - old[patterns[n], units[n]]


@kernel
def begin_staged(
    moved: Moved, stage: Staged, units: Array, patterns: Array, new: Array, scratch: Array, out: Array
) -> None:
    """The layer that reads the unit whose output is `new`. `scratch` has ROWS + 2 rows of int64."""
    moved, stage, units, patterns, new, scratch, out = borrowed(
        (moved, stage, units, patterns, new, scratch, out)
    )
    starts, moves = scratch[ROWS], scratch[ROWS + 1]
    for tile in range(len(out)):
        cases = slice(tile * TILE, (tile + 1) * TILE)
        own, some = units[cases], patterns[cases]
        _moves(moved.old, own, some, new[cases], moves)
        vectors = starts[: vector_starts(own, some, LANES, starts)]
        for unit in range(0, len(stage.bias), ROWS):
            for n in vectors:
                sums, weights = moved.sums[some[np.uint64(n)]], moved.weights[own[np.uint64(n)]]
                by, old = load(moves, n, LANES), np.int64(moved.old[some[np.uint64(n)], own[np.uint64(n)]])
                for row in range(ROWS):
                    w, total = weights[np.uint64(unit + row)], sums[np.uint64(unit + row)]
                    if moved.rounder[0]:
                        added = product(by + old, w, moved.rounder) - product(old, w, moved.rounder)
                    else:
                        added = by * w
                    store(scratch, row * SPAN + n, added + total)
            _pass_on(scratch, unit, stage, out[tile])


@kernel
def begin_shifting(
    moved: Moved, stage: Shifting, units: Array, patterns: Array, new: Array, scratch: Array, out: Array
) -> None:
    """Likewise, with rows of int32."""
    starts, moves = scratch[0], scratch[1]
    for tile in range(len(out)):
        cases = slice(tile * TILE, (tile + 1) * TILE)
        own, some = units[cases], patterns[cases]
        _moves(moved.old, own, some, new[cases], moves)
        for n in starts[: vector_starts(own, some, SHORT_LANES, starts)]:
            sums, weights = moved.sums[some[np.uint32(n)]], moved.weights[own[np.uint32(n)]]
            by = load(moves, n, SHORT_LANES)
            for pair in range(len(stage.offsets) >> 1):
                j, k = np.uint64(2 * pair), np.uint64(2 * pair + 1)
                even = _shifted(by * weights[j, 0] + sums[j, 0], by * weights[j, 1] + sums[j, 1], j, stage)
                odd = _shifted(by * weights[k, 0] + sums[k, 0], by * weights[k, 1] + sums[k, 1], k, stage)
                store(out[tile], pair * SPAN + n, _pair(even, odd))


@kernel
def go_on_shifting(weights: Weights, stage: Shifting, pairs: Array, scratch: Scratch, out: Array) -> None:
    for tile in range(len(pairs)):
        survey(weights, pairs[tile], scratch.plans)
        for start in range(0, TILE, WIDEST_LANES):
            for block in range(weights.blocks.shape[1]):
                low, high = block_sums(weights, block, scratch.plans, pairs[tile], start)
                j = ROWS * block
                even, odd = _shifted(low[0], high[0], j, stage), _shifted(low[1], high[1], j + 1, stage)
                store(out[tile], 2 * block * SPAN + start, _pair(even, odd))
                even, odd = _shifted(low[2], high[2], j + 2, stage), _shifted(low[3], high[3], j + 3, stage)
                store(out[tile], (2 * block + 1) * SPAN + start, _pair(even, odd))


@inlined
def _sum_block(weights: Weights, block: int, units: int, pairs: Array, scratch: Scratch) -> None:
    """Into the scratch's `sums`, for as many of the layer's `units` as this block has."""
    plans, parts, sums = scratch
    for start in range(0, TILE, WIDEST_LANES):
        low, high = block_sums(weights, block, plans, pairs, start)
        for row in range(ROWS):
            store(parts, row * TILE + start, low[row])
            if weights.split:
                store(parts, (ROWS + row) * TILE + start, high[row])
    for row in range(min(ROWS, units - block * ROWS)):
        own, lows, highs = sums[row], parts[row], parts[ROWS + row]
        for n in range(TILE):
            own[n] = np.int64(lows[n]) + (np.int64(highs[n]) << weights.split if weights.split else 0)


@kernel
def go_on_staged(weights: Weights, stage: Staged, pairs: Array, scratch: Scratch, out: Array) -> None:
    weights, stage, pairs, scratch, out = borrowed((weights, stage, pairs, scratch, out))
    for tile in range(len(pairs)):
        survey(weights, pairs[tile], scratch.plans)
        for block in range(weights.blocks.shape[1]):
            _sum_block(weights, block, len(stage.bias), pairs[tile], scratch)
            _pass_on(scratch.sums, block * ROWS, stage, out[tile])


@kernel
def finish(
    weights: Weights, stage: Staged, activated: bool, pairs: Array, scratch: Scratch, out: Array
) -> None:
    """The last layer's sums or, if `activated`, its outputs, into `out[unit, case]`."""
    weights, stage, pairs, scratch, out = borrowed((weights, stage, pairs, scratch, out))
    for tile in range(len(pairs)):
        survey(weights, pairs[tile], scratch.plans)
        for unit in range(len(out)):
            if unit % ROWS == 0:
                _sum_block(weights, unit // ROWS, len(out), pairs[tile], scratch)
            own, bias, found = scratch.sums[unit % ROWS, :TILE], stage.bias[unit], out[unit, tile * TILE :]
            if activated:
                activate(own, unit, bias, stage.tables)
                bias = 0
            for n in range(min(TILE, len(found))):
                put(found, n, own[n] + bias)
