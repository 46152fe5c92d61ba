"""The array type shared by the float and fixed halves of the model, and the summaries given of one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: float64 reals in a float network; int64 raw integers in a fixed one.
Array = NDArray[Any]
_CACHE_LINE_BYTES = 64

STATISTICS: dict[str, Callable[[Array], Any]] = {
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "median": np.median,
    "std": lambda values: np.std(values, ddof=1),
}


def aligned(dtype: type, *shape: int) -> Array:
    """An uninitialised array that begins on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + _CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[start : start + size].view(dtype).reshape(shape)
