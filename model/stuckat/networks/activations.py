"""The six activations, and the tables that stand for the squashing ones in fixed point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.fixedpoint.formats import MAX_FRAC
from stuckat.fixedpoint.rounding import requantize

MAX_TABLE_SIZE = 65536


@dataclass(frozen=True)
class Squash:
    """An S-curve from `low` to `high`: middle + half * tanh(steepness * x)."""

    low: float
    high: float
    steepness: float

    @property
    def middle(self) -> float:
        return (self.high + self.low) / 2

    @property
    def half(self) -> float:
        return (self.high - self.low) / 2

    def __call__(self, x: Array) -> Array:
        return np.asarray(self.middle + self.half * np.tanh(self.steepness * x))

    def slope(self, output: Array) -> Array:
        """The derivative, from the curve's output."""
        return self.steepness * (self.half - (output - self.middle) ** 2 / self.half)


SQUASHES = {
    "sigmoid": Squash(0.0, 1.0, 0.5),
    "bipolar": Squash(-1.0, 1.0, 0.5),
    "centered": Squash(-0.5, 0.5, 0.5),
    "tanh": Squash(-1.0, 1.0, 1.0),
}
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    **SQUASHES,
}


def check_table_size(size: int) -> None:
    if not 2 <= size <= MAX_TABLE_SIZE or size & (size - 1):
        raise InputError(f"a table has a power of two of entries, from 2 to {MAX_TABLE_SIZE}; got {size}")


@dataclass(frozen=True, eq=False)
class Table:
    """Raw outputs for bins of width 2**-frac, laid evenly about zero."""

    frac: int
    values: Array

    def __post_init__(self) -> None:
        check_table_size(len(self.values))
        if abs(self.frac) > MAX_FRAC:
            raise InputError(f"a table's frac must lie within +-{MAX_FRAC}; got {self.frac}")

    @property
    def index_bits(self) -> int:
        return len(self.values).bit_length() - 1

    def look_up(self, acc: Array, acc_frac: int) -> Array:
        bin_ = requantize(acc, acc_frac - self.frac, self.index_bits, "floor", "saturate")
        return np.asarray(self.values[bin_ + len(self.values) // 2])


def sample_bins(activation: str, size: int) -> tuple[int, Array]:
    """A table's `frac` and real entries, sampled at the bins' centres.

    Narrow bins cut the curve's tails off and wide ones are coarse, so the width is the one with the
    least worst-case error over all inputs: a fault can send an accumulator anywhere.
    """
    check_table_size(size)
    curve = SQUASHES[activation]

    def worst_error(frac: int) -> float:
        half_bin = 2.0 ** (-frac - 1)
        first, last = curve(np.array([half_bin, (size - 1) * half_bin]))
        return float(max(first - curve.middle, curve.high - last))

    frac = min(range(-2, 16), key=worst_error)
    return frac, curve((np.arange(size) - size // 2 + 0.5) * 2.0**-frac)
