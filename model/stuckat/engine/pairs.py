"""Kernels for layers whose values have at most 16 bits: two to an int32, a tile of cases at a time.

A processor multiplies such pairs four times as fast as float64, and a layer's sums never leave the first-level cache.
A tile of values is `[pair of units, case]`. Weights whose sums could overflow an int32 are split at a byte.
"""

from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.activating import Tables, activate, rounded
from stuckat.engine.products import Rounder, product
from stuckat.engine.runs import LANES, SPAN, TILE, vector_starts
from stuckat.native.kernels import compiled, inlined
from stuckat.native.vectors import Vector, add_pair_products, load, repeated, store, where

ROWS, _COLUMNS = 4, 64  # of a block of sums, which stays in registers
BYTE, SHORT_LANES = 8, 16  # the latter of a vector of int32


class Weights(NamedTuple):
    blocks: (
        Array  # [block, pair of inputs, row]: its units' low bytes, and then the rest; or else whole weights
    )
    split: int  # BYTE, or 0
    rounder: Rounder  # of each product, if they are not split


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
def _pass_on(sums: Array, first: int, units: int, stage: Staged, pairs: Array) -> None:
    """The `sums` of so many `units`, from the `first`, through their stage and into a tile."""
    units = min(units, len(stage.bias) - first)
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


@compiled
def begin_staged(
    moved: Moved, stage: Staged, units: Array, patterns: Array, new: Array, scratch: Array, out: Array
) -> None:
    """The layer that reads the unit whose output is `new`. `scratch` has ROWS + 2 rows of int64."""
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
            _pass_on(scratch, unit, ROWS, stage, out[tile])


@compiled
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


@inlined
def _add_rounded(sums: Vector, values: Vector, weights: int, rounder: Rounder) -> Vector:
    """Each product of a pair by itself."""
    none, (shift, nudge, even) = repeated(np.int32(0), _COLUMNS), rounder
    for half in (0xFFFF, -0x10000):
        exact = add_pair_products(none, values, weights & half)
        sums = sums + (rounded(exact, shift, nudge, even, 0) if even else rounded(exact, shift, nudge, 0, 0))
    return sums


@inlined
def _multiply(
    weights: Weights, block: int, pairs: Array, start: int
) -> tuple[Vector, Vector, Vector, Vector]:
    a = b = c = d = repeated(np.int32(0), _COLUMNS)
    own, rounder = weights.blocks[block], weights.rounder
    for pair in range(0 if rounder[0] else len(own)):
        values, w = load(pairs, pair * SPAN + start, _COLUMNS), own[pair]
        a, b = add_pair_products(a, values, w[0]), add_pair_products(b, values, w[1])
        c, d = add_pair_products(c, values, w[2]), add_pair_products(d, values, w[3])
    for pair in range(len(own) if rounder[0] else 0):
        values, w = load(pairs, pair * SPAN + start, _COLUMNS), own[pair]
        a, b = _add_rounded(a, values, w[0], rounder), _add_rounded(b, values, w[1], rounder)
        c, d = _add_rounded(c, values, w[2], rounder), _add_rounded(d, values, w[3], rounder)
    return a, b, c, d


@compiled
def go_on_shifting(weights: Weights, stage: Shifting, pairs: Array, out: Array) -> None:
    for tile in range(len(pairs)):
        for start in range(0, TILE, _COLUMNS):
            for block in range(len(weights.blocks)):
                a, b, c, d = _multiply(weights, block, pairs[tile], start)
                if weights.split:
                    even, odd = _shifted(a, c, 2 * block, stage), _shifted(b, d, 2 * block + 1, stage)
                    store(out[tile], block * SPAN + start, _pair(even, odd))
                else:
                    none, unit = repeated(np.int32(0), _COLUMNS), ROWS * block
                    even, odd = _shifted(a, none, unit, stage), _shifted(b, none, unit + 1, stage)
                    store(out[tile], 2 * block * SPAN + start, _pair(even, odd))
                    even, odd = _shifted(c, none, unit + 2, stage), _shifted(d, none, unit + 3, stage)
                    store(out[tile], (2 * block + 1) * SPAN + start, _pair(even, odd))


@inlined
def _sum_block(weights: Weights, block: int, pairs: Array, parts: Array, sums: Array) -> int:
    """Returns how many units a block has."""
    units = ROWS >> (weights.split > 0)
    for start in range(0, TILE, _COLUMNS):
        a, b, c, d = _multiply(weights, block, pairs, start)
        store(parts, start, a)
        store(parts, start + TILE, b)
        store(parts, start + 2 * TILE, c)
        store(parts, start + 3 * TILE, d)
    for row in range(units):
        own, low, high = sums[row], parts[row], parts[row + ROWS - units]
        for n in range(TILE):
            own[n] = np.int64(low[n]) + (np.int64(high[n]) << BYTE if weights.split else 0)
    return units


@compiled
def go_on_staged(
    weights: Weights, stage: Staged, pairs: Array, parts: Array, sums: Array, out: Array
) -> None:
    for tile in range(len(pairs)):
        for block in range(len(weights.blocks)):
            units = _sum_block(weights, block, pairs[tile], parts, sums)
            _pass_on(sums, block * units, units, stage, out[tile])


@compiled
def finish(
    weights: Weights, stage: Staged, activated: bool, pairs: Array, parts: Array, sums: Array, out: Array
) -> None:
    """The last layer's sums or, if `activated`, its outputs, into `out[unit, case]`."""
    for tile in range(len(pairs)):
        for block in range(len(weights.blocks)):
            units = _sum_block(weights, block, pairs[tile], parts, sums)
            for unit in range(block * units, min((block + 1) * units, len(out))):
                own, bias, found = (
                    sums[unit - block * units, :TILE],
                    stage.bias[unit],
                    out[unit, tile * TILE :],
                )
                if activated:
                    activate(own, unit, bias, stage.tables)
                    bias = 0
                for n in range(min(TILE, len(found))):
                    found[n] = own[n] + bias
