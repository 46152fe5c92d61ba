"""Narrowing a wide integer. The twin of hdl/stuckat_requantize.v."""

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import Mode

MAX_ACCUMULATOR_BITS = 63


class Rounding(Mode):
    FLOOR = "floor"
    HALF_UP = "half_up"
    HALF_EVEN = "half_even"


class InputRounding(Mode):
    """Of real values, on the host."""

    FLOOR = "floor"
    HALF_UP = "half_up"
    HALF_EVEN = "half_even"
    HALF_AWAY = "half_away"


class ScaleRounding(Mode):
    """After a multiplier. `double` is TFLite's: half up after 31 bits, and then half away from zero."""

    FLOOR = "floor"
    HALF_UP = "half_up"
    HALF_EVEN = "half_even"
    DOUBLE = "double"


class Overflow(Mode):
    SATURATE = "saturate"
    WRAP = "wrap"


def round_reals(values: Array, rounding: InputRounding | Rounding) -> Array:
    if str(rounding) == InputRounding.HALF_EVEN:
        return np.asarray(np.rint(values))
    if str(rounding) == InputRounding.HALF_AWAY:
        return np.asarray(np.copysign(np.floor(np.abs(values) + 0.5), values))
    return np.asarray(np.floor(values + 0.5 if str(rounding) == InputRounding.HALF_UP else values))


def effective_shift(shift: int) -> int:
    """Past these ends a longer shift changes nothing, for 63 bits in and 32 bits out."""
    return max(-32, min(shift, 63))


def signed(word: Array, bits: int) -> Array:
    """The low `bits` bits of each word, read as two's complement."""
    sign = 1 << (bits - 1)
    return ((word & (2 * sign - 1)) ^ sign) - sign


def shift_right(value: Array, shift: int | Array, rounding: Rounding | ScaleRounding) -> Array:
    """Divide by 2**shift (shift >= 0) and round."""
    if rounding is ScaleRounding.DOUBLE:
        first = np.minimum(shift, 31)
        high = shift_right(value, first, Rounding.HALF_UP)
        return np.asarray(np.sign(high) * shift_right(np.abs(high), shift - first, Rounding.HALF_UP))
    quotient = value >> shift
    if str(rounding) == Rounding.FLOOR or not np.any(shift):
        return quotient
    remainder, half = value - (quotient << shift), 1 << np.maximum(shift - 1, 0, dtype=np.int64)
    if str(rounding) == Rounding.HALF_UP:
        return np.asarray(quotient + (remainder >= half))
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
