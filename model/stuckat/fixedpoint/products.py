"""The integer matrix product."""

import numpy as np

from stuckat.arrays import Array


def exact_product(x: Array, weights: Array) -> Array:
    """`x @ weights.T`. NumPy has no BLAS for integers, so float64 is used where it holds every partial sum."""
    if x.dtype.kind == "i" and float(np.abs(x).max()) * float(np.abs(weights).sum(axis=1).max()) < 2.0**53:
        return np.asarray(x.astype(np.float64) @ weights.T.astype(np.float64), dtype=np.int64)
    return np.asarray(x @ weights.T)
