"""The spec's rounding modes as one formula without a branch, whose constants select the mode."""

from typing import Any, NamedTuple

import numpy as np

from stuckat.engine.kernels import inlined
from stuckat.spec.fixedpoint.rounding import Rounding


class ProductRounding(NamedTuple):
    """The constants with which `rounded` narrows each product of a layer."""

    shift: int
    addend: int
    to_even: int


EXACT = ProductRounding(0, 0, 0)


@inlined
def rounded(value: Any, shift: int, addend: Any, to_even: int) -> Any:
    """`value / 2**shift`, for an integer or a vector of them."""
    return (value + addend + ((value >> shift) & to_even)) >> shift


def rounding_constants(shift: Any, mode: Rounding) -> dict[str, Any]:
    """For one shift, or one per unit. A double rounding takes `away` off the addend where the value is negative."""
    rounds = (np.asarray(shift) > 0) & (mode != Rounding.FLOOR)
    half = np.where(rounds, 1 << np.maximum(shift - 1, 0, dtype=np.int64), 0)
    to_even = np.where(rounds & (mode == Rounding.HALF_EVEN), 1, 0)
    first_half = np.where((shift > 31) & (mode == Rounding.DOUBLE), 1 << 30, 0)  # of a double rounding
    return {"shift": shift, "addend": half - to_even + first_half, "to_even": to_even, "away": 2 * first_half}
