"""Narrowing a wide integer. The twin of hdl/stuckat_requantize.v."""

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import Mode

MAX_ACCUMULATOR_BITS = 63


class Rounding(Mode):
    FLOOR = "floor"
    HALF_UP = "half_up"
    HALF_EVEN = "half_even"


class Overflow(Mode):
    SATURATE = "saturate"
    WRAP = "wrap"


def effective_shift(shift: int) -> int:
    """Past these ends a longer shift changes nothing, for 63 bits in and 32 bits out."""
    return max(-32, min(shift, 63))


def signed(word: Array, bits: int) -> Array:
    """The low `bits` bits of each word, read as two's complement."""
    sign = 1 << (bits - 1)
    return ((word & (2 * sign - 1)) ^ sign) - sign


def shift_right(value: Array, shift: int, rounding: Rounding) -> Array:
    """Divide by 2**shift (shift >= 0) and round."""
    quotient = value >> shift
    if shift == 0 or rounding == Rounding.FLOOR:
        return quotient
    half = 1 << (shift - 1)
    remainder = value & (2 * half - 1)
    if rounding == Rounding.HALF_UP:
        return quotient + (remainder >= half)
    return np.where(remainder == half, quotient + (quotient & 1), quotient + (remainder > half))


def requantize(value: Array, shift: int, bits: int, rounding: Rounding, overflow: Overflow) -> Array:
    """Scale by 2**-shift, round, and fit the result into `bits` signed bits."""
    shift = effective_shift(shift)
    left = max(-shift, 0)
    rounded = shift_right(value, max(shift, 0), rounding)
    if overflow == Overflow.WRAP:
        return signed(signed(rounded, bits) << left, bits)
    low, high = -(1 << (bits - 1)), (1 << (bits - 1)) - 1
    # The inner clip only keeps the left shift inside 64 bits.
    return np.asarray(np.clip(np.clip(rounded, low, high) << left, low, high))
