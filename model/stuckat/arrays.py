"""The array type shared by the float and fixed halves of the model, and the summaries given of one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: float64 reals in a float network; int64 raw integers in a fixed one.
Array = NDArray[Any]

STATISTICS: dict[str, Callable[[Array], Any]] = {
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "median": np.median,
    "std": lambda values: np.std(values, ddof=1),
}


def aligned(dtype: type, *shape: int) -> Array:
    """Uninitialised, and beginning on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.empty(size + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
