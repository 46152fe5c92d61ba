"""The array type shared by the float and fixed halves of the model, and the summaries given of one."""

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
