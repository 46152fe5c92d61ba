"""The parts of a quantised graph: integer constants, and the element-wise steps that follow a product."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.activations import Activation, Clamp
from stuckat.spec.fixedpoint.formats import Encoding, Format

#: QONNX's rounding modes, in which `up` is away from zero.
ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "ROUND": np.rint,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "DOWN": np.trunc,
    "UP": lambda x: np.sign(x) * np.ceil(np.abs(x)),
    "HALF_UP": lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5),
    "HALF_DOWN": lambda x: np.sign(x) * np.ceil(np.abs(x) - 0.5),
}


@dataclass(frozen=True, eq=False)
class Words:
    """A quantised constant, `(raw - zero) * step`. The arrays have one shape; `format` is that of the bare words."""

    raw: Array
    zero: Array
    step: Array
    format: Format

    @classmethod
    def of(cls, raw: Array, zero: Array | int, step: Array | float, format: Format) -> "Words":
        integers, zeros, steps = np.broadcast_arrays(raw, zero, step)
        return cls(integers.astype(np.int64), zeros.astype(np.int64), steps.astype(np.float64), format)

    @property
    def real(self) -> Array:
        return np.asarray((self.raw - self.zero) * self.step, np.float32)

    def moved(self, move: Callable[[Array], Array]) -> "Words":
        """The same words, in another shape or order."""
        return Words(move(self.raw), move(self.zero), move(self.step), self.format)


@dataclass(frozen=True, eq=False)
class Affine:
    """Each unit's value times `scale`, plus `shift`. An addition of a constant `is_bias`, and may have `words`."""

    scale: Array
    shift: Array
    is_bias: bool = False
    words: Words | None = None

    def __call__(self, x: Array) -> Array:
        return np.asarray((x * self.scale).astype(x.dtype) + self.shift.astype(x.dtype))

    def of_units(self, units: Array) -> "Affine":
        words = self.words and self.words.moved(lambda values: values[units])
        return replace(self, scale=self.scale[units], shift=self.shift[units], words=words)

    @property
    def is_uniform(self) -> bool:
        return not (np.ptp(self.scale) or np.ptp(self.shift))


@dataclass(frozen=True, eq=False)
class Quantizer:
    """x / divisor, rounded, plus `zero`, and held within `bounds`, is a raw integer of `format`."""

    format: Format
    divisor: Array | float
    zero: Array | int
    bounds: tuple[int, int]
    rounding: str = "ROUND"
    adds_zero_first: bool = False  # as QONNX does, which moves the ties

    @classmethod
    def into(cls, format: Format, rounding: str = "ROUND") -> "Quantizer":
        return cls(format, format.step, format.zero, (format.min, format.max), rounding)

    def raw(self, x: Array) -> Array:
        steps = x / np.asarray(self.divisor, x.dtype)
        if self.format.encoding is Encoding.BIPOLAR:
            return np.where(steps >= 0, 1, -1)
        early = np.asarray(self.zero * self.adds_zero_first, x.dtype)
        whole = ROUNDINGS[self.rounding](steps + early).astype(np.float64) + (self.zero - early)
        return np.asarray(np.clip(whole, *self.bounds), np.int64)

    def __call__(self, x: Array) -> Array:
        return self.format.real(self.raw(x)).astype(x.dtype)


Step = Affine | Quantizer | Activation


def through(steps: Sequence[Step], x: Array) -> Array:
    """`x[..., unit]` after the steps, each rounded to the precision of x."""
    with np.errstate(over="ignore"):
        for step in steps:
            x = step(x).astype(x.dtype)
    return x


def is_curved(step: Step) -> bool:
    return isinstance(step, Activation) and not isinstance(step, Clamp)


@dataclass(frozen=True, eq=False)
class Line:
    """Each unit's `gain * accumulator + offset`, held between `low` and `high`."""

    gain: Array
    offset: Array
    low: Array
    high: Array

    def times(self, scale: Array | float, shift: Array | float) -> "Line":
        with np.errstate(invalid="ignore"):
            ends = [np.where(scale == 0, 0, end * scale) + shift for end in (self.low, self.high)]
        return Line(self.gain * scale, self.offset * scale + shift, np.minimum(*ends), np.maximum(*ends))

    def held(self, low: float, high: float) -> "Line":
        return replace(self, low=np.clip(self.low, low, high), high=np.clip(self.high, low, high))

    def in_steps_of(self, quantizer: Quantizer) -> "Line":
        """The quantiser's raw integers less its format's zero point, before rounding."""
        zero, (low, high) = quantizer.format.zero, quantizer.bounds
        return self.times(1 / quantizer.divisor, quantizer.zero - zero).held(low - zero, high - zero)

    def after(self, steps: Sequence[Step]) -> "Line":
        """Without the quantisers' rounding, and without any curve but a clamp."""
        line = self
        for step in steps:
            if isinstance(step, Affine):
                line = line.times(step.scale, step.shift)
            elif isinstance(step, Quantizer):
                line = line.in_steps_of(step).times(step.format.step, 0)
            elif isinstance(step, Clamp):
                line = line.held(step.low, step.high)
        return line
