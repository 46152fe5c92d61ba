"""The array type shared by the float and fixed halves of the model."""

from typing import Any

from numpy.typing import NDArray

#: float64 reals in a float network; int64 raw integers in a fixed one.
Array = NDArray[Any]
