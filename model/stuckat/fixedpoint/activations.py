"""The activations, as functions of reals. A new one is one more entry in `ACTIVATIONS`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import check_choice
from stuckat.errors import InputError

#: The net input at which an S-curve counts as stuck at one of its ends; the sigmoid is within 1.2e-7.
SATURATING_INPUT = 16.0


class Activation(ABC):
    """An element-wise curve. In fixed point it is a table, unless it is a `Clamp`."""

    @abstractmethod
    def __call__(self, x: Array) -> Array: ...

    def slope(self, output: Array) -> Array | float:
        """The derivative, from the curve's output."""
        raise InputError("stuckat cannot train with this activation")

    def table_frac(self, size: int, reach: float) -> int:
        """The fraction bits of a table's bins, for net inputs of up to `reach` in magnitude."""
        return size.bit_length() - 2 - math.frexp(reach or 1.0)[1]

    def stuck_output(self, one: bool) -> float:
        """The output of a hidden unit that is stuck at one, or at zero."""
        return float(one)

    def stuck_input(self, one: bool) -> float:
        """The net input that holds an output unit so."""
        return float(one)


@dataclass(frozen=True)
class Clamp(Activation):
    """The identity between two bounds."""

    low: float = -math.inf
    high: float = math.inf

    def __call__(self, x: Array) -> Array:
        return x if self == Clamp() else np.clip(x, self.low, self.high)

    def slope(self, output: Array) -> Array:
        return (output > self.low) & (output < self.high)


@dataclass(frozen=True)
class Squash(Activation):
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
        return self.steepness * (self.half - (output - self.middle) ** 2 / self.half)

    def table_frac(self, size: int, reach: float) -> int:
        """Narrow bins cut the tails off and wide ones are coarse. A fault can send an accumulator anywhere,
        so this takes the least worst-case error over all inputs.
        """

        def worst_error(frac: int) -> float:
            half_bin = 2.0 ** (-frac - 1)
            first, last = self(np.array([half_bin, (size - 1) * half_bin]))
            return float(max(first - self.middle, self.high - last))

        return min(range(-2, 16), key=worst_error)

    def stuck_output(self, one: bool) -> float:
        return self.high if one else 0.0

    def stuck_input(self, one: bool) -> float:
        if one:
            return SATURATING_INPUT
        return -SATURATING_INPUT if self.low == 0 else 0.0


SQUASHES = {
    "sigmoid": Squash(0.0, 1.0, 0.5),
    "bipolar": Squash(-1.0, 1.0, 0.5),
    "centered": Squash(-0.5, 0.5, 0.5),
    "tanh": Squash(-1.0, 1.0, 1.0),
}
ACTIVATIONS: dict[str, Activation] = {"linear": Clamp(), "relu": Clamp(low=0.0), **SQUASHES}


def activation_named(name: str) -> Activation:
    check_choice("activation", name, ACTIVATIONS)
    return ACTIVATIONS[name]
