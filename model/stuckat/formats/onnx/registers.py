"""A quantised layer's weight and bias registers, and what its accumulators stand for."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.chain import Affine, Line, Step, Words, through
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.spec.fixedpoint.formats import MAX_BITS, MIN_BITS, NO_BIAS, AccumulatorFormat, Encoding, Format
from stuckat.spec.fixedpoint.rounding import Rounding
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Product:
    """`weights[unit, input]` times words of `source`. A 1 in a unit's sum enters the next step as its `gain`."""

    weights: Words
    source: Format
    gain: Array
    is_source_rounded: bool = False  # the file leaves these values in float
    is_integer: bool = False  # the runtime sums in 32-bit integers, and not in float


@dataclass(frozen=True, eq=False)
class Sums:
    """Layer `k` without its output stage. `steps` follow (accumulator - `held`) x gain."""

    k: int
    product: Product
    layer: FixedLayer
    steps: tuple[Step, ...]
    held: Array

    def alone(self, **fields: Any) -> FixedNetwork:
        """The layer, with these fields, as a network."""
        fields.setdefault("scale", None)
        layer = replace(self.layer, **fields)
        return FixedNetwork([layer], input_format=self.product.source, rounding=Rounding.HALF_EVEN)

    @cached_property
    def bare(self) -> FixedNetwork:
        return self.alone(scale=self.layer.scale)

    @property
    def bound(self) -> int:
        return self.bare.accumulator_bound(0)

    @property
    def reach(self) -> Array:
        """Of each unit's accumulator, without faults."""
        weights, bias = np.abs(self.layer.centred(self.layer.weights)), np.abs(self.layer.bias)
        return np.asarray(
            weights.sum(axis=1) * self.product.source.magnitude + (bias << self.bare.bias_shift(0))
        )

    @property
    def precision(self) -> type[np.floating[Any]]:
        return np.float64 if self.product.is_source_rounded else np.float32

    def values(self, steps: Sequence[Step], acc: Array) -> Array:
        return through(steps, ((acc - self.held) * self.product.gain).astype(self.precision))

    def line(self, steps: Sequence[Step]) -> Line:
        gain = self.product.gain
        return Line(gain, -self.held * gain, np.full(len(gain), -np.inf), np.full(len(gain), np.inf)).after(
            steps
        )


def _weight_fields(weights: Words) -> dict[str, Any]:
    if np.ptp(weights.step, axis=1).any() or np.ptp(weights.zero, axis=1).any():
        raise InputError(
            "a unit's weights differ in scale or zero point, so their sum is no integer; "
            "quantise per tensor or per output channel"
        )
    format, zeros = weights.format.with_step(float(weights.step.max())), weights.zero[:, 0]
    if np.ptp(zeros):
        return {"weight_format": format, "weight_zeros": zeros}
    return {"weight_format": replace(format, zero=int(zeros[0]))}


def _own_shift(words: Words, step: Array) -> int | None:
    """By how many bits a quantised bias is coarser than accumulators of that step, if it lies on their grid."""
    ratio = words.step / step
    shift = round(float(np.log2(np.abs(ratio[0]))))
    is_plain = not words.zero.any() and words.format.encoding is not Encoding.BIPOLAR
    return shift if is_plain and shift >= 0 and np.allclose(ratio, 2.0**shift, rtol=1e-6, atol=0) else None


def _with_bias(sums: Sums) -> Sums:
    """The first step that does more than multiply, if it adds a bias, goes into the bias registers."""
    place = next(
        (n for n, s in enumerate(sums.steps) if not isinstance(s, Affine) or s.is_bias or s.shift.any()), -1
    )
    bias, step = sums.steps[place] if place >= 0 else None, sums.line(sums.steps[:place]).gain
    if not (isinstance(bias, Affine) and bias.is_bias and step.all()):
        if any(isinstance(later, Affine) and later.words for later in sums.steps):
            log.info(
                "layer %d adds its biases after rounding the sum, so they are part of its output stage",
                sums.k,
            )
        return sums
    frac, scale = sums.bare.accumulator_frac(0), sums.layer.weight_format.scale * sums.product.source.scale
    if bias.words and (shift := _own_shift(bias.words, step)) is not None:
        raw, format = bias.words.raw, bias.words.format
        sums = replace(sums, steps=sums.steps[:place] + sums.steps[place + 1 :])
    else:
        if bias.words:
            log.info(
                "layer %d's biases are off its accumulators' grid; the registers hold their whole steps",
                sums.k,
            )
        bits = int(np.abs(np.rint(bias.shift / step)).max()).bit_length() + 1
        shift = max(bits - MAX_BITS, 0)
        raw = np.floor(np.ldexp(np.rint(bias.shift / step), -shift)).astype(np.int64)
        format, sums = Format(max(bits - shift, MIN_BITS), 0), replace(sums, held=raw << shift)
    layer = replace(sums.layer, bias=raw, bias_format=replace(format, frac=frac - shift, scale=scale))
    sums, int32 = replace(sums, layer=layer), AccumulatorFormat(32, frac)
    # A float runtime never wraps, so its sums get 32 bits only where nothing but a fault can overflow them.
    if (
        bias.words
        and bias.words.format.bits == 32
        and (sums.product.is_integer or sums.reach.max() <= int32.max)
    ):
        return replace(sums, layer=replace(layer, accumulator_format=int32))
    return sums


def sums_of(k: int, product: Product, steps: Sequence[Step]) -> Sums:
    none = np.zeros(len(product.gain), np.int64)
    layer = FixedLayer(
        product.weights.raw,
        none,
        bias_format=NO_BIAS,
        output_format=Format(MAX_BITS, 0),
        scale=Scale(none[:1], none[:1]),
        **_weight_fields(product.weights),
    )
    return _with_bias(Sums(k, product, layer, tuple(steps), none))
