"""The activations, as functions of reals. A new one is one more entry in `ACTIVATIONS`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import check_choice
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.stages import NOWHERE, Stage

#: The net input at which an S-curve counts as stuck at one of its ends; the sigmoid is within 1.2e-7.
SATURATING_INPUT = 16.0


class Activation(Stage):
    """An element-wise curve, and a float layer's stage. In fixed point it is a table, unless a `Clamp` or `Leaky`."""

    #: Whether it never falls, which lets the engine skip most faults.
    is_monotone: ClassVar[bool] = False

    def monotone_window(self, low: float, high: float) -> tuple[float, float]:
        return (low, high) if self.is_monotone else NOWHERE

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
    is_monotone = True

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError(f"a clip's lower bound must lie below its upper; got {self.low} and {self.high}")

    def __call__(self, x: Array) -> Array:
        return x if self == Clamp() else np.clip(x, self.low, self.high)

    def slope(self, output: Array) -> Array:
        return (output > self.low) & (output < self.high)


@dataclass(frozen=True)
class Leaky(Activation):
    """The identity above zero, and `leak` times it below."""

    leak: float = 0.01
    is_monotone = True

    def __post_init__(self) -> None:
        if not 0 <= self.leak <= 1:
            raise InputError(f"a leaky ReLU's slope lies from 0 to 1; got {self.leak}")

    def __call__(self, x: Array) -> Array:
        return np.maximum(x, self.leak * x)

    def slope(self, output: Array) -> Array:
        return np.where(output > 0, 1.0, self.leak)


@dataclass(frozen=True)
class Elu(Activation):
    alpha: float = 1.0
    is_monotone = True

    def __post_init__(self) -> None:
        if self.alpha < 0:
            raise InputError(f"an ELU's alpha is 0 or more; got {self.alpha}")

    def __call__(self, x: Array) -> Array:
        return np.where(x > 0, x, self.alpha * np.expm1(np.minimum(x, 0)))


@dataclass(frozen=True)
class HardSigmoid(Activation):
    """alpha x + beta, between 0 and 1. The defaults are PyTorch's."""

    alpha: float = 1 / 6
    beta: float = 0.5
    is_monotone = True

    def __post_init__(self) -> None:
        if not self.alpha > 0:
            raise InputError(f"a hard sigmoid's slope must be above 0; got {self.alpha}")

    def __call__(self, x: Array) -> Array:
        return np.asarray(np.clip(self.alpha * x + self.beta, 0, 1))

    def table_frac(self, size: int, reach: float) -> int:
        return super().table_frac(size, max(abs(self.beta), abs(1 - self.beta)) / self.alpha)

    def stuck_input(self, one: bool) -> float:
        return (one - self.beta) / self.alpha


class Gated(Activation):
    """x times a curve that rises from 0 to 1."""

    def __init__(self, gate: Callable[[Array], Array]) -> None:
        self.gate = gate

    def __call__(self, x: Array) -> Array:
        return np.asarray(x * self.gate(x))

    def output_bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        gates = self.gate(low), self.gate(high)
        return np.minimum(*(low * gate for gate in gates)), np.maximum(*(high * gate for gate in gates))


def _normal_share(x: Array) -> Array:
    return 0.5 * np.asarray(np.frompyfunc(math.erfc, 1, 1)(-x / math.sqrt(2)), np.float64)


def _normal_share_by_tanh(x: Array) -> Array:
    near = np.clip(x, -SATURATING_INPUT, SATURATING_INPUT)
    return np.asarray(0.5 + 0.5 * np.tanh(math.sqrt(2 / math.pi) * (near + 0.044715 * near**3)))


@dataclass(frozen=True)
class SCurve(Activation):
    """An S-curve from `low` to `high`: middle + half * tanh(steepness * x)."""

    low: float
    high: float
    steepness: float
    is_monotone = True

    def __post_init__(self) -> None:
        if not (self.low < self.high and self.steepness > 0):
            raise InputError("an S-curve rises from its first number to its second, with a steepness above 0")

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


S_CURVES = {
    "sigmoid": SCurve(0.0, 1.0, 0.5),
    "bipolar": SCurve(-1.0, 1.0, 0.5),
    "centered": SCurve(-0.5, 0.5, 0.5),
    "tanh": SCurve(-1.0, 1.0, 1.0),
}
ACTIVATIONS: dict[str, Activation] = {
    "linear": Clamp(),
    "relu": Clamp(low=0.0),
    **S_CURVES,
    "relu6": Clamp(0.0, 6.0),
    "leaky_relu": Leaky(),
    "elu": Elu(),
    "hard_sigmoid": HardSigmoid(),
    "gelu": Gated(_normal_share),
    "gelu_tanh": Gated(_normal_share_by_tanh),
    "silu": Gated(S_CURVES["sigmoid"]),
    "hard_swish": Gated(HardSigmoid()),
}
#: Those that take numbers, as in `clip(-1,1)`.
_WITH_ARGUMENTS: dict[str, Callable[..., Activation]] = {
    "clip": Clamp,
    "leaky_relu": Leaky,
    "elu": Elu,
    "hard_sigmoid": HardSigmoid,
    "s_curve": SCurve,
}


def activation_name(curve: Activation) -> str:
    """The name that `activation_named` reads."""
    for name, known in ACTIVATIONS.items():
        if known == curve:
            return name
    stem = next(name for name, make in _WITH_ARGUMENTS.items() if make is type(curve))
    return f"{stem}({','.join(repr(float(number)) for number in vars(curve).values())})"


def activation_named(name: str) -> Activation:
    stem, bracket, arguments = name.removesuffix(")").partition("(")
    if not (bracket and name.endswith(")") and stem in _WITH_ARGUMENTS):
        check_choice("activation", name, ACTIVATIONS)
        return ACTIVATIONS[name]
    try:
        numbers = [float(word) for word in arguments.split(",")]
    except ValueError:
        numbers = []
    count = len(signature(_WITH_ARGUMENTS[stem]).parameters)
    are_allowed = stem == "clip" or all(map(math.isfinite, numbers))  # a clip may be open at one end
    if len(numbers) != count or not are_allowed:
        raise InputError(f"the activation {name!r} needs {count} number(s) in its brackets")
    return _WITH_ARGUMENTS[stem](*numbers)
