"""The integer matrix product."""

import numpy as np

from stuckat.arrays import Array
from stuckat.fixedpoint.rounding import Rounding, shift_right


def exact_product(x: Array, weights: Array) -> Array:
    """`x @ weights.T`. NumPy has no BLAS for integers, so float64 is used where it holds every partial sum."""
    if x.dtype.kind == "i" and float(np.abs(x).max()) * float(np.abs(weights).sum(axis=1).max()) < 2.0**53:
        return np.asarray(x.astype(np.float64) @ weights.T.astype(np.float64), dtype=np.int64)
    return np.asarray(x @ weights.T)


def narrowed_product(x: Array, weights: Array, shift: int, rounding: Rounding) -> Array:
    """Likewise, with `shift` bits dropped from each product before it is added."""
    if shift == 0:
        return exact_product(x, weights)
    total = np.zeros((len(x), len(weights)), np.int64)
    for values, column in zip(x.T, weights.T, strict=True):
        total += shift_right(values[:, None] * column, shift, rounding)
    return total
