"""Quantised constants, and the element-wise operations that follow a product in a quantised graph."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.activations import Activation, Clamp
from stuckat.spec.fixedpoint.formats import MAX_BITS, Encoding, Format
from stuckat.spec.fixedpoint.rounding import Rounding


class QonnxRounding(NamedTuple):
    apply: Callable[[Array], Array]
    in_scale: Rounding  # the closest mode that a `Scale` has
    of_inputs: Rounding | None = None  # the equal mode for a network's inputs, if there is one
    is_ceiling: bool = False  # a `Scale` must add just under one step before it floors


#: By QONNX's names, in which `UP` is away from zero.
ROUNDINGS = {
    "ROUND": QonnxRounding(np.rint, Rounding.HALF_EVEN, Rounding.HALF_EVEN),
    "FLOOR": QonnxRounding(np.floor, Rounding.FLOOR, Rounding.FLOOR),
    "CEIL": QonnxRounding(np.ceil, Rounding.FLOOR, is_ceiling=True),
    "DOWN": QonnxRounding(np.trunc, Rounding.FLOOR),
    "UP": QonnxRounding(lambda x: np.sign(x) * np.ceil(np.abs(x)), Rounding.FLOOR, is_ceiling=True),
    "HALF_UP": QonnxRounding(
        lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5), Rounding.HALF_UP, Rounding.HALF_AWAY
    ),
    "HALF_DOWN": QonnxRounding(lambda x: np.sign(x) * np.ceil(np.abs(x) - 0.5), Rounding.HALF_EVEN),
}


@dataclass(frozen=True, eq=False)
class QuantizedArray:
    """The constant `(raw - zero) * step`. The arrays have one shape, and `format` has no step or zero point."""

    raw: Array
    zero: Array
    step: Array
    format: Format

    @classmethod
    def of(cls, raw: Array, zero: Array | int, step: Array | float, format: Format) -> Self:
        integers, zeros, steps = np.broadcast_arrays(raw, zero, step)
        return cls(integers.astype(np.int64), zeros.astype(np.int64), steps.astype(np.float64), format)

    @property
    def real(self) -> Array:
        return np.asarray((self.raw - self.zero) * self.step, np.float32)

    def rearranged(self, move: Callable[[Array], Array]) -> Self:
        return replace(self, raw=move(self.raw), zero=move(self.zero), step=move(self.step))


@dataclass(frozen=True, eq=False)
class AffineOp:
    """Each unit's value times `scale`, plus `shift`."""

    scale: Array
    shift: Array
    is_bias: bool = False  # the file adds the constant `shift` here
    quantized: QuantizedArray | None = None  # that constant, if the file quantises it

    def __call__(self, x: Array) -> Array:
        return np.asarray((x * self.scale).astype(x.dtype) + self.shift.astype(x.dtype))

    def of_units(self, units: Array) -> Self:
        quantized = self.quantized and self.quantized.rearranged(lambda values: values[units])
        return replace(self, scale=self.scale[units], shift=self.shift[units], quantized=quantized)

    @property
    def is_uniform(self) -> bool:
        """Whether it does the same to every unit."""
        return not (np.ptp(self.scale) or np.ptp(self.shift))


@dataclass(frozen=True, eq=False)
class Quantizer:
    """Gives raw integers of `format`: x / divisor, rounded, plus `zero`, and clamped to `bounds`."""

    format: Format
    divisor: Array | float
    zero: Array | int
    bounds: tuple[int, int]
    rounding: str = "ROUND"
    adds_zero_first: bool = False  # as QONNX does, which moves the ties

    @classmethod
    def into(cls, format: Format, rounding: str = "ROUND") -> Self:
        return cls(format, format.step, format.zero, (format.min, format.max), rounding)

    @classmethod
    def holding(cls, values: Array) -> Self:
        """Into the widest format, for values that the file leaves in float."""
        _, integer_bits = math.frexp(float(np.abs(values).max()))
        return cls.into(Format(MAX_BITS, MAX_BITS - 2 - integer_bits))

    def raw(self, x: Array) -> Array:
        steps = x / np.asarray(self.divisor, x.dtype)
        if self.format.encoding is Encoding.BIPOLAR:
            return np.where(steps >= 0, 1, -1)
        added_first = np.asarray(self.zero if self.adds_zero_first else 0, x.dtype)
        rounded = ROUNDINGS[self.rounding].apply(steps + added_first).astype(np.float64)
        return np.asarray(np.clip(rounded + (self.zero - added_first), *self.bounds), np.int64)

    def __call__(self, x: Array) -> Array:
        return self.format.real(self.raw(x)).astype(x.dtype)


PointwiseOp = AffineOp | Quantizer | Activation
Ops = Sequence[PointwiseOp]


def apply_ops(ops: Ops, x: Array) -> Array:
    """`x[..., unit]` after the operations, each rounded to the precision of x."""
    with np.errstate(over="ignore"):
        for op in ops:
            x = op(x).astype(x.dtype)
    return x


def ops_of_units(ops: Ops, units: Array) -> Ops:
    return [op.of_units(units) if isinstance(op, AffineOp) else op for op in ops]


def is_curved(op: PointwiseOp) -> bool:
    return isinstance(op, Activation) and not isinstance(op, Clamp)


@dataclass(frozen=True, eq=False)
class ClampedLine:
    """Each unit's `gain * accumulator + offset`, clamped between `low` and `high`."""

    gain: Array
    offset: Array
    low: Array
    high: Array

    def affine(self, scale: Array | float, shift: Array | float) -> "ClampedLine":
        with np.errstate(invalid="ignore"):
            ends = [np.where(scale == 0, 0, end * scale) + shift for end in (self.low, self.high)]
        offset = self.offset * scale + shift
        return ClampedLine(self.gain * scale, offset, np.minimum(*ends), np.maximum(*ends))

    def clamped(self, low: float, high: float) -> "ClampedLine":
        return replace(self, low=np.clip(self.low, low, high), high=np.clip(self.high, low, high))

    def in_steps_of(self, quantizer: Quantizer) -> "ClampedLine":
        """The quantiser's raw integers less its format's zero point, before rounding."""
        zero = quantizer.format.zero
        low, high = quantizer.bounds
        return self.affine(1 / quantizer.divisor, quantizer.zero - zero).clamped(low - zero, high - zero)

    def after(self, ops: Ops) -> "ClampedLine":
        """This ignores the quantisers' rounding, and every activation but a clamp."""
        line = self
        for op in ops:
            if isinstance(op, AffineOp):
                line = line.affine(op.scale, op.shift)
            elif isinstance(op, Quantizer):
                line = line.in_steps_of(op).affine(op.format.step, 0)
            elif isinstance(op, Clamp):
                line = line.clamped(op.low, op.high)
        return line

    def largest(self, acc_bound: Array | int) -> float:
        """Its greatest magnitude, for accumulators within +-`acc_bound`."""
        swing = self.gain * acc_bound
        return float(np.abs(np.clip([self.offset - swing, self.offset + swing], self.low, self.high)).max())
