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
from stuckat.engine.kernels import inlined, subroutine
from stuckat.engine.vectors import WIDEST_LANES, Vector, add_pair_products, count, load, repeated

BLOCK_UNITS = 4  # their sums for one vector of cases stay in registers
SUM_LIMIT = (1 << 31) - (1 << 24)  # for an int32, leaving room for the carry from the low bytes' sum
_WHOLE, _LOW, _HIGH = range(3)  # the parts of the weights
_END, _MAY_OVERFLOW, _STEPS = range(3)  # a plan's columns; its steps are `plan[_STEPS : plan[_END]]`

BlockSums = tuple[Vector, Vector, Vector, Vector]


class PackedWeights(NamedTuple):
    """A step multiplies a pair of inputs."""

    blocks: Array  # [part, block, step, unit in the block]
    low_bits: int  # the width of the low part, or 0 if no sum can overflow
    safe_squares: int  # the greatest sum of squares in `plan_vectors` for which the whole weights are safe

    @classmethod
    def of(cls, weights: Array, largest_value: int) -> "PackedWeights | None":
        """From `weights[unit, input]`. None if their sums do not fit int32, even in two parts."""
        inputs = weights.shape[1]

        def fits(part: Array, value: int) -> bool:
            largest_sum = int(np.abs(part).sum(axis=1).max()) * value + inputs
            return bool(np.abs(part).max() < 1 << 15 and largest_sum < SUM_LIMIT)

        if fits(weights, largest_value):
            return cls(_blocks([weights]), 0, 0)
        low = (weights + 128) % 256 - 128
        high = (weights - low) >> 8
        if not (fits(low, largest_value) and fits(high, largest_value)):
            return None
        safe_squares = -1
        if fits(weights, 0) and inputs < 1 << 16:  # `plan_vectors` loses under 1 for each pair, by its shift
            safe_squares = (SUM_LIMIT**2 // int((weights**2).sum(axis=1).max()) >> 16) - inputs
        return cls(_blocks([weights, low, high]), 8, min(safe_squares, SUM_LIMIT))

    def empty_plans(self) -> Array:
        """Room for a plan for each vector of a tile, even with the shortest vectors."""
        return np.empty((TILE // INT32_LANES, _STEPS + self.blocks.shape[2]), np.uint32)


def _blocks(parts: list[Array]) -> Array:
    units, inputs = parts[0].shape
    padded = np.pad(parts, ((0, 0), (0, -units % BLOCK_UNITS), (0, inputs % 2))).astype(np.int32)
    even, odd = padded[:, :, ::2] & 0xFFFF, padded[:, :, 1::2] << 16
    steps = even | odd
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
