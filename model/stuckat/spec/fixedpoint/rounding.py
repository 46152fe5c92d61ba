"""Rounding, and narrowing a wide integer. The twin of hdl/stuckat_requantize.v and hdl/stuckat_round.v."""

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import Mode

MAX_ACCUMULATOR_BITS = 63


class Rounding(Mode):
    FLOOR = "floor"
    HALF_UP = "half_up"
    HALF_EVEN = "half_even"
    DOUBLE = "double"  # TFLite's: half up after 31 bits, and then half away from zero
    HALF_AWAY = "half_away"


#: Those of a narrowing or a product; those after a scale's multiplier; and those of real inputs, on the host.
SHIFT_ROUNDINGS = (Rounding.FLOOR, Rounding.HALF_UP, Rounding.HALF_EVEN)
SCALE_ROUNDINGS = (*SHIFT_ROUNDINGS, Rounding.DOUBLE)
INPUT_ROUNDINGS = (*SHIFT_ROUNDINGS, Rounding.HALF_AWAY)


class Overflow(Mode):
    SATURATE = "saturate"
    WRAP = "wrap"


def round_reals(values: Array, rounding: Rounding) -> Array:
    """To whole numbers, by one of `INPUT_ROUNDINGS`."""
    if rounding == Rounding.HALF_EVEN:
        return np.asarray(np.rint(values))
    if rounding == Rounding.HALF_AWAY:
        return np.asarray(np.copysign(np.floor(np.abs(values) + 0.5), values))
    if rounding == Rounding.HALF_UP:
        return np.asarray(np.floor(values + 0.5))
    return np.asarray(np.floor(values))


def effective_shift(shift: int) -> int:
    """Past these ends a longer shift changes nothing, for 63 bits in and 32 bits out."""
    return max(-32, min(shift, 63))


def signed(word: Array, bits: int) -> Array:
    """The low `bits` bits of each word, read as two's complement."""
    sign = 1 << (bits - 1)
    return ((word & (2 * sign - 1)) ^ sign) - sign


def shift_right(value: Array, shift: int | Array, rounding: Rounding) -> Array:
    """Divide by 2**shift (shift >= 0), and round by one of `SCALE_ROUNDINGS`."""
    if rounding == Rounding.DOUBLE:
        first_shift = np.minimum(shift, 31)
        high = shift_right(value, first_shift, Rounding.HALF_UP)
        return np.asarray(np.sign(high) * shift_right(np.abs(high), shift - first_shift, Rounding.HALF_UP))
    quotient = value >> shift
    if rounding == Rounding.FLOOR or not np.any(shift):
        return quotient
    remainder = value - (quotient << shift)
    half = 1 << np.maximum(shift - 1, 0, dtype=np.int64)
    if rounding == Rounding.HALF_UP:
        return np.asarray(quotient + (remainder >= half))
    return np.where(remainder == half, quotient + (quotient & 1), quotient + (remainder > half))


def requantize(value: Array, shift: int, bits: int, rounding: Rounding, overflow: Overflow) -> Array:
    """Scale by 2**-shift, round, and fit the result into `bits` signed bits. The shift is from -32 to 63."""
    rounded = shift_right(value, max(shift, 0), rounding)
    left_shift = max(-shift, 0)
    if overflow == Overflow.WRAP:
        return signed(signed(rounded, bits) << left_shift, bits)
    low = -(1 << (bits - 1))
    high = (1 << (bits - 1)) - 1
    # The inner clip only keeps the left shift inside 64 bits.
    return np.asarray(np.clip(np.clip(rounded, low, high) << left_shift, low, high))
