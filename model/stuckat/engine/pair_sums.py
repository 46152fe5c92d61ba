"""A layer's sums for a tile of values `[pair of inputs, case]`, in int32.

A group of cases skips the inputs that are zero in all of them. If its sums could overflow, it takes the weights' low
bytes and the rest one after the other. That is rare: no sum exceeds the length of the weights times that of the values.
"""

from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.activating import rounded
from stuckat.engine.kernels import inlined, subroutine
from stuckat.engine.products import Rounder
from stuckat.engine.runs import SPAN, TILE
from stuckat.engine.vectors import WIDEST_LANES, Vector, add_pair_products, count, load, repeated

ROWS = 4  # the units in a block of sums, which stays in registers. Its cases are a group of `WIDEST_LANES`.
ROOM = (1 << 31) - (1 << 24)  # for a sum in an int32, beside what a low byte's sum carries into it
_BYTE, _SHORT = 8, 16
_WHOLE, _LOW, _HIGH = range(3)
_COUNT, _OVERFLOWS, _STEPS = range(3)  # the columns of a group's plan

Block = tuple[Vector, Vector, Vector, Vector]


class Weights(NamedTuple):
    """A step takes a pair of inputs; or, if products are rounded, one input and a zero."""

    blocks: Array  # [limb, block, step, row]
    split: int  # the bits of the low limb, or 0 if no sum can overflow
    most_squares: int  # of a case's values, as `survey` adds them up, for the whole weights to be safe
    rounder: Rounder

    @classmethod
    def of(cls, weights: Array, reach: int, rounder: Rounder) -> "Weights | None":
        """For `weights[unit, input]` and values of up to `reach` in size, if this arithmetic holds them."""
        shift, inputs = rounder[0], weights.shape[1]

        def fits(limb: Array, reach: int) -> bool:
            sums = (int(np.abs(limb).sum(axis=1).max()) * reach >> shift) + inputs
            return bool(np.abs(limb).max() < 1 << 15 and sums < ROOM and shift < 30)

        if fits(weights, reach):
            return cls(_blocks([weights], rounder), 0, 0, rounder)
        low = (weights + 128) % 256 - 128
        if shift or not (fits(low, reach) and fits(high := (weights - low) >> _BYTE, reach)):
            return None
        most = -1
        if fits(weights, 0) and inputs < 1 << _SHORT:  # each pair's squares lose less than 1 in `survey`
            most = (ROOM**2 // int((weights**2).sum(axis=1).max()) >> _SHORT) - inputs
        return cls(_blocks([weights, low, high], rounder), _BYTE, min(most, ROOM), rounder)

    def plans(self) -> Array:
        """Room for those of the smallest groups."""
        return np.empty((TILE // 16, _STEPS + self.blocks.shape[2]), np.uint32)


def _blocks(limbs: list[Array], rounder: Rounder) -> Array:
    units, inputs = limbs[0].shape
    padded = np.pad(limbs, ((0, 0), (0, -units % ROWS), (0, inputs % 2))).astype(np.int32)
    even, odd = padded[:, :, ::2] & 0xFFFF, padded[:, :, 1::2] << _SHORT
    steps = np.stack([even, odd], axis=-1).reshape(padded.shape) if rounder[0] else even | odd
    return np.ascontiguousarray(steps.reshape(len(limbs), -1, ROWS, steps.shape[2]).swapaxes(2, 3))


@subroutine
def survey(weights: Weights, pairs: Array, plans: Array) -> None:
    """Each group's plan for `block_sums`."""
    none, is_single = repeated(np.int32(0), WIDEST_LANES), weights.rounder[0] > 0
    for group in range(TILE // WIDEST_LANES):
        plan, squares, end = plans[group], none, np.uint64(_STEPS)
        for step in range(weights.blocks.shape[2]):
            values = load(pairs, (step >> is_single) * SPAN + group * WIDEST_LANES, WIDEST_LANES)
            if is_single:
                values = values & (0xFFFF << _SHORT * (step & 1))
            if weights.split:
                squares = squares + ((add_pair_products(none, values, values) >> _SHORT) & 0xFFFF)
            plan[end] = step
            end += np.uint64(count(values != 0) > 0)
        plan[_COUNT], plan[_OVERFLOWS] = end, count(squares > weights.most_squares)


@inlined
def _add_rounded(sums: Vector, values: Vector, weights: int, rounder: Rounder) -> Vector:
    shift, nudge, even = rounder
    exact = add_pair_products(repeated(np.int32(0), WIDEST_LANES), values, weights)
    return sums + (rounded(exact, shift, nudge, even) if even else rounded(exact, shift, nudge, 0))


@inlined
def _multiply(own: Array, rounder: Rounder, steps: Array, pairs: Array, start: int) -> Block:
    a = b = c = d = repeated(np.int32(0), WIDEST_LANES)
    for n in range(0 if rounder[0] else len(steps)):
        values, w = load(pairs, steps[n] * SPAN + start, WIDEST_LANES), own[steps[n]]
        a, b = add_pair_products(a, values, w[0]), add_pair_products(b, values, w[1])
        c, d = add_pair_products(c, values, w[2]), add_pair_products(d, values, w[3])
    for n in range(len(steps) if rounder[0] else 0):
        values, w = load(pairs, (steps[n] >> 1) * SPAN + start, WIDEST_LANES), own[steps[n]]
        a, b = _add_rounded(a, values, w[0], rounder), _add_rounded(b, values, w[1], rounder)
        c, d = _add_rounded(c, values, w[2], rounder), _add_rounded(d, values, w[3], rounder)
    return a, b, c, d


@inlined
def block_sums(weights: Weights, block: int, plans: Array, pairs: Array, start: int) -> tuple[Block, Block]:
    """Of the group of cases at `start`. Each sum is `low + (high << weights.split)`."""
    plan, none = plans[np.uint64(start // WIDEST_LANES)], repeated(np.int32(0), WIDEST_LANES)
    steps, own = plan[_STEPS : plan[_COUNT]], np.uint64(block)
    if plan[_OVERFLOWS]:
        high = _multiply(weights.blocks[_HIGH, own], (0, 0, 0), steps, pairs, start)
        return _multiply(weights.blocks[_LOW, own], (0, 0, 0), steps, pairs, start), high
    whole = _multiply(weights.blocks[_WHOLE, own], weights.rounder, steps, pairs, start)
    return whole, (none, none, none, none)
