"""Patterns with their labels."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.fxp import reals


@dataclass(frozen=True, eq=False)
class Dataset:
    """Real inputs `x[pattern, input]`, and optionally `y`: a label, or a row of targets, per pattern."""

    x: Array
    y: Array | None = None
    features: tuple[str, ...] | None = None
    label_column: str | None = None

    def __post_init__(self) -> None:
        x = np.atleast_2d(reals(self.x, "x"))
        if x.size == 0:
            raise InputError(f"the data is empty: x has shape {x.shape}")
        object.__setattr__(self, "x", x.reshape(len(x), -1))
        if self.y is None:
            return
        y = np.asarray(self.y)
        if y.ndim not in (1, 2) or len(y) != len(x) or y.size == 0:
            raise InputError(f"x has {len(x)} patterns but y has shape {y.shape}")
        if y.ndim == 2 and y.shape[1] == 1:
            y = y[:, 0]
        is_text = y.ndim == 1 and y.dtype.kind in "USO"
        if y.dtype.kind == "S":
            y = np.strings.decode(y, "utf-8", "replace")
        object.__setattr__(self, "y", y.astype(str) if is_text else reals(y, "y"))

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Array | slice) -> "Dataset":
        return replace(self, x=self.x[rows], y=None if self.y is None else self.y[rows])


Data = Dataset | ArrayLike


def as_dataset(data: Data) -> Dataset:
    """Take a `Dataset`, or bare inputs as an array, nested lists or an `Fxp`."""
    if isinstance(data, str | os.PathLike):
        raise InputError(
            f"data is a Dataset or an array; to read a file, use load_data({str(data)!r}, network)"
        )
    return data if isinstance(data, Dataset) else Dataset(reals(data, "x"))


def chosen_rows(patterns: Sequence[int] | None, available: int) -> Array:
    rows = np.arange(available) if patterns is None else np.unique(patterns)
    if len(rows) == 0 or rows[0] < 0 or rows[-1] >= available:
        raise InputError(f"the data has patterns 0 to {available - 1}; got {rows.tolist()}")
    return rows
