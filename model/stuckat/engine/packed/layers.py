"""The kernels of the packed forward pass. Each takes many cases through one layer, a tile of cases at a time.

Between layers, values are `tiles[tile, pair of units, case]`, two int16 to an int32. The first layer updates its
fault-free sums, and the others multiply in full with `sums.py`. A hidden layer has two kernels: `_shift` for the usual
stage, which stays in 32 bits, and `_general` for any stage, in 64 bits.
"""

from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.engine.arithmetic.activation import StageTables, activate, put_integer
from stuckat.engine.arithmetic.indexing import INT32_LANES, INT64_LANES, TILE, TILE_STRIDE, vector_starts
from stuckat.engine.kernels import borrowed, inlined, kernel
from stuckat.engine.packed.sums import BLOCK_UNITS, PackedWeights, block_sums, plan_vectors
from stuckat.engine.vectors import WIDEST_LANES, Vector, load, store, where


class GeneralStage(NamedTuple):
    bias: Array
    tables: StageTables


class ShiftStage(NamedTuple):
    """Add an offset, drop bits, and clamp. Its sums come in two parts, as `low + (high << low_bits)`."""

    offsets: Array  # [unit, (low, high)]: the bias, and the addend that rounds
    low_bits: int
    shift: int  # what is still to be dropped after the low bits
    min_output: int
    max_output: int


class PackedScratch(NamedTuple):
    plans: Array  # for `plan_vectors`
    parts: Array  # [2 * BLOCK_UNITS, TILE] of int32: a block's low sums, and then its high ones
    sums: Array  # [BLOCK_UNITS + 2, TILE_STRIDE] of int64

    @classmethod
    def of(cls, longest: PackedWeights) -> "PackedScratch":
        parts = aligned(np.int32, 2 * BLOCK_UNITS, TILE)
        return cls(longest.empty_plans(), parts, aligned(np.int64, BLOCK_UNITS + 2, TILE_STRIDE))


class FirstLayer(NamedTuple):
    """The layer that reads the faulty one. For a `ShiftStage`, `sums` and `weights` have a last axis (low, high)."""

    inputs: Array  # [pattern, input], fault-free
    sums: Array  # [pattern, unit], fault-free and without the bias
    weights: Array  # [input, unit]


@inlined
def _pack(even: Vector, odd: Vector) -> Vector:
    return (even & 0xFFFF) | (odd * 0x10000)


@kernel
def _fill_tiles(values: Array, tiles: Array) -> None:
    """An odd last unit is its own partner, and the last tile ends in zeros."""
    for pair in range(tiles.shape[1]):
        for tile in range(len(tiles)):
            cases = slice(tile * TILE, (tile + 1) * TILE)
            even = values[2 * pair, cases]
            odd = values[min(2 * pair + 1, len(values) - 1), cases]
            pairs = tiles[tile, pair]
            for n in range(len(even)):
                pairs[n] = _pack(np.int32(even[n]), np.int32(odd[n]))
            pairs[len(even) :] = 0


def in_tiles(values: Array) -> Array:
    """From `values[unit, case]`, which must fit int16."""
    units, cases = values.shape
    tiles = aligned(np.int32, -(-cases // TILE), -(-units // 2), TILE_STRIDE)
    _fill_tiles(values, tiles)
    return tiles


@inlined
def _shifted(low: Vector, high: Vector, unit: Any, stage: ShiftStage) -> Vector:
    """A unit's outputs, from the two parts of its sums."""
    low, high = low + stage.offsets[np.uint64(unit), 0], high + stage.offsets[np.uint64(unit), 1]
    value = (high + (low >> stage.low_bits)) >> stage.shift
    value = where(value < stage.min_output, stage.min_output, value)
    return where(value > stage.max_output, stage.max_output, value)


@inlined
def _activate_block(sums: Array, first_unit: int, stage: GeneralStage, out_tile: Array) -> None:
    units = min(BLOCK_UNITS, len(stage.bias) - first_unit)
    for row in range(units):
        activate(sums[row, :TILE], first_unit + row, stage.bias[first_unit + row], stage.tables)
    for row in range(0, units, 2):  # an odd last unit gets any partner, since no weight reads that
        even, odd = sums[row], sums[row + 1]
        pairs = out_tile[(first_unit + row) >> 1]
        for n in range(TILE):
            pairs[n] = _pack(even[n], odd[n])


@inlined
def _write_moves(fault_free: Array, units: Array, patterns: Array, new: Array, moves: Array) -> None:
    for n in range(len(units)):
        moves[n] = np.int64(new[n]) - fault_free[patterns[n], units[n]]


@kernel
def first_layer_general(
    layer: FirstLayer,
    stage: GeneralStage,
    units: Array,
    patterns: Array,
    new: Array,
    scratch: Array,
    out: Array,
) -> None:
    """`units`, `patterns` and `new` are the cases. `scratch` is `PackedScratch.sums`."""
    layer, stage, units, patterns, new, scratch, out = borrowed(
        (layer, stage, units, patterns, new, scratch, out)
    )
    starts, moves = scratch[BLOCK_UNITS], scratch[BLOCK_UNITS + 1]
    for tile in range(len(out)):
        cases = slice(tile * TILE, (tile + 1) * TILE)
        tile_units, tile_patterns = units[cases], patterns[cases]
        _write_moves(layer.inputs, tile_units, tile_patterns, new[cases], moves)
        vectors = starts[: vector_starts(tile_units, tile_patterns, INT64_LANES, starts)]
        for first_unit in range(0, len(stage.bias), BLOCK_UNITS):
            for n in vectors:
                input_, pattern = tile_units[np.uint64(n)], tile_patterns[np.uint64(n)]
                sums, weights = layer.sums[pattern], layer.weights[input_]
                move = load(moves, n, INT64_LANES)
                for row in range(BLOCK_UNITS):
                    unit = np.uint64(first_unit + row)
                    store(scratch, row * TILE_STRIDE + n, move * weights[unit] + sums[unit])
            _activate_block(scratch, first_unit, stage, out[tile])


@kernel
def first_layer_shift(
    layer: FirstLayer,
    stage: ShiftStage,
    units: Array,
    patterns: Array,
    new: Array,
    scratch: Array,
    out: Array,
) -> None:
    """`units`, `patterns` and `new` are the cases. `scratch` has two rows of int32."""
    starts, moves = scratch[0], scratch[1]
    for tile in range(len(out)):
        cases = slice(tile * TILE, (tile + 1) * TILE)
        tile_units, tile_patterns = units[cases], patterns[cases]
        _write_moves(layer.inputs, tile_units, tile_patterns, new[cases], moves)
        for n in starts[: vector_starts(tile_units, tile_patterns, INT32_LANES, starts)]:
            sums, weights = layer.sums[tile_patterns[np.uint32(n)]], layer.weights[tile_units[np.uint32(n)]]
            move = load(moves, n, INT32_LANES)
            for pair in range(len(stage.offsets) >> 1):
                i, j = np.uint64(2 * pair), np.uint64(2 * pair + 1)
                low, high = move * weights[i, 0] + sums[i, 0], move * weights[i, 1] + sums[i, 1]
                even = _shifted(low, high, i, stage)
                low, high = move * weights[j, 0] + sums[j, 0], move * weights[j, 1] + sums[j, 1]
                odd = _shifted(low, high, j, stage)
                store(out[tile], pair * TILE_STRIDE + n, _pack(even, odd))


@kernel
def middle_layer_shift(
    weights: PackedWeights, stage: ShiftStage, tiles: Array, scratch: PackedScratch, out: Array
) -> None:
    for tile in range(len(tiles)):
        plan_vectors(weights, tiles[tile], scratch.plans)
        for start in range(0, TILE, WIDEST_LANES):
            for block in range(weights.blocks.shape[1]):
                low, high = block_sums(weights, block, scratch.plans, tiles[tile], start)
                j = BLOCK_UNITS * block
                even, odd = _shifted(low[0], high[0], j, stage), _shifted(low[1], high[1], j + 1, stage)
                store(out[tile], 2 * block * TILE_STRIDE + start, _pack(even, odd))
                even, odd = _shifted(low[2], high[2], j + 2, stage), _shifted(low[3], high[3], j + 3, stage)
                store(out[tile], (2 * block + 1) * TILE_STRIDE + start, _pack(even, odd))


@inlined
def _sum_block(weights: PackedWeights, block: int, units: int, tile: Array, scratch: PackedScratch) -> None:
    """Write a block's sums to `scratch.sums`, in 64 bits. The layer has so many `units`."""
    plans, parts, sums = scratch
    for start in range(0, TILE, WIDEST_LANES):
        low, high = block_sums(weights, block, plans, tile, start)
        for row in range(BLOCK_UNITS):
            store(parts, row * TILE + start, low[row])
            if weights.low_bits:
                store(parts, (BLOCK_UNITS + row) * TILE + start, high[row])
    for row in range(min(BLOCK_UNITS, units - block * BLOCK_UNITS)):
        unit_sums, lows, highs = sums[row], parts[row], parts[BLOCK_UNITS + row]
        for n in range(TILE):
            high_part = np.int64(highs[n]) << weights.low_bits if weights.low_bits else 0
            unit_sums[n] = np.int64(lows[n]) + high_part


@kernel
def middle_layer_general(
    weights: PackedWeights, stage: GeneralStage, tiles: Array, scratch: PackedScratch, out: Array
) -> None:
    weights, stage, tiles, scratch, out = borrowed((weights, stage, tiles, scratch, out))
    for tile in range(len(tiles)):
        plan_vectors(weights, tiles[tile], scratch.plans)
        for block in range(weights.blocks.shape[1]):
            _sum_block(weights, block, len(stage.bias), tiles[tile], scratch)
            _activate_block(scratch.sums, block * BLOCK_UNITS, stage, out[tile])


@kernel
def last_layer(
    weights: PackedWeights,
    stage: GeneralStage,
    activated: bool,
    tiles: Array,
    scratch: PackedScratch,
    out: Array,
) -> None:
    """Write its sums or, if `activated`, its outputs, to `out[unit, case]`."""
    weights, stage, tiles, scratch, out = borrowed((weights, stage, tiles, scratch, out))
    for tile in range(len(tiles)):
        plan_vectors(weights, tiles[tile], scratch.plans)
        for unit in range(len(out)):
            if unit % BLOCK_UNITS == 0:
                _sum_block(weights, unit // BLOCK_UNITS, len(out), tiles[tile], scratch)
            values = scratch.sums[unit % BLOCK_UNITS, :TILE]
            bias = stage.bias[unit]
            if activated:
                activate(values, unit, bias, stage.tables)
                bias = 0  # it has been added
            destination = out[unit, tile * TILE :]
            for n in range(min(TILE, len(destination))):
                put_integer(destination, n, values[n] + bias)
