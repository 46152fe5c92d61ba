"""A layer's sums in int32, for one tile `[pair of inputs, case]`. Each int32 of the tile holds two int16 values.

A block of units is multiplied with one vector of cases at a time. `plan_vectors` first looks at each vector:
- it leaves out the inputs that are zero in all its cases;
- it tests whether a sum could overflow. No sum exceeds the norm of the weights times the norm of the values.
If one could, which is rare, the weights' low bytes and their high parts are multiplied apart. Neither can overflow.
"""

from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import INT32_LANES, TILE, TILE_STRIDE
from stuckat.engine.kernels import inlined, kernel, subroutine
from stuckat.engine.vectors import WIDEST_LANES, Vector, add_pair_products, count, load, repeated
from stuckat.spec.fixedpoint.formats import Format

BLOCK_UNITS = 4  # their sums for one vector of cases stay in registers
SUM_LIMIT = (1 << 31) - (1 << 24)  # for an int32, leaving room for the carry from the low bytes' sum
_WHOLE, _LOW, _HIGH = range(3)  # the parts of the weights
_SQUARES = 3  # after the parts, in `row_sizes`: the sum of the squared weights
_MOST_SPLIT_BITS = 23  # of a weight whose high part surely fits int16
_END, _MAY_OVERFLOW, _STEPS = range(3)  # a plan's columns; its steps are `plan[_STEPS : plan[_END]]`

BlockSums = tuple[Vector, Vector, Vector, Vector]


def fits_int16(format: Format) -> bool:
    """Whether every word does, less its zero point."""
    low, high = (end - format.zero for end in format.word_range)
    return low >= -(1 << 15) and high < 1 << 15


class PackedWeights(NamedTuple):
    """A step multiplies a pair of inputs."""

    blocks: Array  # [part, block, step, unit in the block]
    low_bits: int  # the width of the low part, or 0 if no sum can overflow
    safe_squares: int  # the greatest sum of squares in `plan_vectors` for which the whole weights are safe

    @classmethod
    def of(cls, weights: Array, largest_value: int) -> "PackedWeights | None":
        """From `weights[unit, input]`. None if their sums do not fit int32, even in two parts."""
        units, inputs = weights.shape
        parts = np.zeros((3, units + -units % BLOCK_UNITS, inputs + inputs % 2), np.int16)
        row_sizes = np.empty((4, units), np.int64)
        bits = _split(weights, parts, row_sizes).bit_length() + 1
        largest_rows = row_sizes.max(axis=1).tolist()

        def fits(part: int) -> bool:
            return bool(largest_rows[part] * largest_value + inputs < SUM_LIMIT)

        if bits <= 16 and fits(_WHOLE):
            return cls(_blocks(parts[:1]), 0, 0)
        if bits > _MOST_SPLIT_BITS or not (fits(_LOW) and fits(_HIGH)):
            return None
        safe_squares = -1
        if bits <= 16 and inputs < 1 << 16:  # `plan_vectors` loses under 1 for each pair, by its shift
            safe_squares = (SUM_LIMIT**2 // largest_rows[_SQUARES] >> 16) - inputs
        return cls(_blocks(parts), 8, min(safe_squares, SUM_LIMIT))

    def empty_plans(self) -> Array:
        """Room for a plan for each vector of a tile, even with the shortest vectors."""
        return np.empty((TILE // INT32_LANES, _STEPS + self.blocks.shape[2]), np.uint32)


@kernel
def _split(weights: Array, parts: Array, row_sizes: Array) -> int:
    """Fill `parts[part, unit, input]`, and `row_sizes[part, unit]` with the sums of their magnitudes.

    Returns a number with as many bits as the widest weight has below its sign.
    """
    used_bits = 0
    for unit in range(len(weights)):
        row = weights[unit]
        wholes, lows, highs = parts[_WHOLE, unit], parts[_LOW, unit], parts[_HIGH, unit]
        whole_size = low_size = high_size = squares = 0
        for n in range(len(row)):
            used_bits |= ~row[n] if row[n] < 0 else row[n]
            whole = np.int16(row[n])
            low = np.int8(row[n])
            high = np.int16((row[n] - low) >> 8)
            wholes[n], lows[n], highs[n] = whole, low, high
            whole_size += int(abs(np.int32(whole)))
            low_size += int(abs(np.int32(low)))
            high_size += int(abs(np.int32(high)))
            squares += int(whole * whole)
        row_sizes[_WHOLE, unit], row_sizes[_LOW, unit] = whole_size, low_size
        row_sizes[_HIGH, unit], row_sizes[_SQUARES, unit] = high_size, squares
    return used_bits


def _blocks(parts: Array) -> Array:
    steps = parts.view(np.int32)
    return np.ascontiguousarray(steps.reshape(len(parts), -1, BLOCK_UNITS, steps.shape[2]).swapaxes(2, 3))


@subroutine
def plan_vectors(weights: PackedWeights, tile: Array, plans: Array) -> None:
    """For each vector of cases: the steps whose inputs are not all zero, and whether a sum may overflow."""
    zeros = repeated(np.int32(0), WIDEST_LANES)
    for vector in range(TILE // WIDEST_LANES):
        plan = plans[vector]
        squares = zeros
        end = np.uint64(_STEPS)
        for step in range(weights.blocks.shape[2]):
            values = load(tile, step * TILE_STRIDE + vector * WIDEST_LANES, WIDEST_LANES)
            if weights.low_bits:
                squares = squares + ((add_pair_products(zeros, values, values) >> 16) & 0xFFFF)
            plan[end] = step  # the next step overwrites it unless `end` moves on, which needs no branch
            end += np.uint64(count(values != 0) > 0)
        plan[_END] = end
        plan[_MAY_OVERFLOW] = count(squares > weights.safe_squares)


@inlined
def _multiply(block: Array, steps: Array, tile: Array, start: int) -> BlockSums:
    sum0 = sum1 = sum2 = sum3 = repeated(np.int32(0), WIDEST_LANES)
    for n in range(len(steps)):
        values = load(tile, steps[n] * TILE_STRIDE + start, WIDEST_LANES)
        weights = block[steps[n]]
        sum0, sum1 = add_pair_products(sum0, values, weights[0]), add_pair_products(sum1, values, weights[1])
        sum2, sum3 = add_pair_products(sum2, values, weights[2]), add_pair_products(sum3, values, weights[3])
    return sum0, sum1, sum2, sum3


@inlined
def block_sums(
    weights: PackedWeights, block: int, plans: Array, tile: Array, start: int
) -> tuple[BlockSums, BlockSums]:
    """`low` and `high`, for the vector of cases at `start`. Each sum is `low + (high << weights.low_bits)`."""
    plan = plans[np.uint64(start // WIDEST_LANES)]
    steps = plan[_STEPS : plan[_END]]
    if plan[_MAY_OVERFLOW]:
        high = _multiply(weights.blocks[_HIGH, np.uint64(block)], steps, tile, start)
        return _multiply(weights.blocks[_LOW, np.uint64(block)], steps, tile, start), high
    zeros = repeated(np.int32(0), WIDEST_LANES)
    sums = _multiply(weights.blocks[_WHOLE, np.uint64(block)], steps, tile, start)
    return sums, (zeros, zeros, zeros, zeros)
