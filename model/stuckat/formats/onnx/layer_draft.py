"""A quantised layer before it has an output stage: its weights, its biases, and what its accumulators stand for."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.pointwise import AffineOp, ClampedLine, Ops, QuantizedArray, Quantizer, apply_ops
from stuckat.formats.onnx.staircase import Deviation, Staircase
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.spec.fixedpoint.formats import MAX_BITS, MIN_BITS, NO_BIAS, AccumulatorFormat, Encoding, Format
from stuckat.spec.fixedpoint.rounding import Rounding
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class QuantizedProduct:
    """`weights[unit, input]` times raw integers of `source_format`."""

    weights: QuantizedArray
    source_format: Format
    gain: Array  # for each unit, the real value that the file makes of a 1 in its sum
    has_float_source: bool = False  # the file leaves the values in float, and stuckat rounds them
    sums_in_int32: bool = False  # otherwise the runtime sums in float


class FittedLayer(NamedTuple):
    layer: FixedLayer
    deviation: Deviation = Deviation()


@dataclass(frozen=True, eq=False)
class LayerDraft:
    """Layer `k`, with a placeholder for its output stage. The file applies `ops` to (acc - `acc_offset`) * gain."""

    k: int
    product: QuantizedProduct
    layer: FixedLayer
    ops: Ops
    acc_offset: Array  # what the bias registers add, where `ops` still have the whole bias

    def network_of(self, layer: FixedLayer) -> FixedNetwork:
        return FixedNetwork([layer], input_format=self.product.source_format, rounding=Rounding.HALF_EVEN)

    @cached_property
    def network(self) -> FixedNetwork:
        """The layer, as a network of its own."""
        return self.network_of(self.layer)

    def with_stage(self, scale: Scale | None = None, **fields: Any) -> FixedNetwork:
        """The layer with the fields of an output stage, as a network of its own."""
        return self.network_of(replace(self.layer, scale=scale, **fields))

    @property
    def acc_frac(self) -> int:
        return self.network.accumulator_frac(0)

    @property
    def acc_bound(self) -> int:
        """No accumulator is larger in magnitude, under any fault."""
        return self.network.accumulator_bound(0)

    @property
    def fault_free_bounds(self) -> Array:
        """The largest magnitude of each unit's accumulator, without faults."""
        weight_sums = np.abs(self.layer.centred(self.layer.weights)).sum(axis=1)
        biases = np.abs(self.layer.bias) << self.network.bias_shift(0)
        return np.asarray(weight_sums * self.product.source_format.magnitude + biases)

    @property
    def float_type(self) -> type[np.floating[Any]]:
        return np.float64 if self.product.has_float_source else np.float32

    def values(self, ops: Ops, acc: Array) -> Array:
        """What the file computes from these accumulators, up to the end of `ops`."""
        return apply_ops(ops, ((acc - self.acc_offset) * self.product.gain).astype(self.float_type))

    def line(self, ops: Ops) -> ClampedLine:
        """`values`, as a straight line."""
        gain = self.product.gain
        unbounded = np.full(len(gain), np.inf)
        return ClampedLine(gain, -self.acc_offset * gain, -unbounded, unbounded).after(ops)

    def staircase(self, ops: Ops, quantizer: Quantizer) -> Staircase:
        """`values`, as the quantiser's raw integers."""
        format = quantizer.format
        units = self.layer.units
        return Staircase(lambda acc: quantizer.raw(self.values(ops, acc)), format, units, self.acc_bound)


def _weight_fields(weights: QuantizedArray) -> dict[str, Any]:
    if np.ptp(weights.step, axis=1).any() or np.ptp(weights.zero, axis=1).any():
        raise InputError(
            "a unit's weights differ in scale or zero point, so their sum is no integer; "
            "quantise per tensor or per output channel"
        )
    format = weights.format.with_step(float(weights.step.max()))
    zeros = weights.zero[:, 0]
    if np.ptp(zeros):
        return {"weight_format": format, "weight_zeros": zeros}
    return {"weight_format": replace(format, zero=int(zeros[0]))}


def _bias_shift(bias: QuantizedArray, acc_step: Array) -> int | None:
    """By how many bits a quantised bias is coarser than the accumulators. None if it is off their grid."""
    ratio = bias.step / acc_step
    shift = round(float(np.log2(np.abs(ratio[0]))))
    is_plain = not bias.zero.any() and bias.format.encoding is not Encoding.BIPOLAR
    return shift if is_plain and shift >= 0 and np.allclose(ratio, 2.0**shift, rtol=1e-6, atol=0) else None


def _with_bias(draft: LayerDraft) -> LayerDraft:
    """If the first operation that does more than multiply adds a bias, put that into the bias registers."""
    k = draft.k
    ops = draft.ops
    only_multiply = [isinstance(op, AffineOp) and not op.is_bias and not op.shift.any() for op in ops]
    if all(only_multiply):
        return draft
    position = only_multiply.index(False)
    bias = ops[position]
    acc_step = draft.line(ops[:position]).gain
    if not (isinstance(bias, AffineOp) and bias.is_bias and acc_step.all()):
        if any(isinstance(op, AffineOp) and op.quantized for op in ops):
            log.info(
                "layer %d adds its biases after rounding the sum, so they are part of its output stage", k
            )
        return draft
    frac = draft.acc_frac
    if bias.quantized and (shift := _bias_shift(bias.quantized, acc_step)) is not None:
        raw = bias.quantized.raw
        format = bias.quantized.format
        draft = replace(draft, ops=[*ops[:position], *ops[position + 1 :]])
    else:
        if bias.quantized:
            log.info(
                "layer %d's biases are off its accumulators' grid; the registers hold their whole steps", k
            )
        whole_steps = np.rint(bias.shift / acc_step)
        bits = int(np.abs(whole_steps).max()).bit_length() + 1
        shift = max(bits - MAX_BITS, 0)
        raw = np.floor(np.ldexp(whole_steps, -shift)).astype(np.int64)
        format = Format(max(bits - shift, MIN_BITS), 0)
        draft = replace(draft, acc_offset=raw << shift)
    scale = draft.layer.weight_format.scale * draft.product.source_format.scale
    layer = replace(draft.layer, bias=raw, bias_format=replace(format, frac=frac - shift, scale=scale))
    draft = replace(draft, layer=layer)
    # A float runtime never wraps, so its sums get 32 bits only where nothing but a fault can overflow them.
    int32 = AccumulatorFormat(32, frac)
    has_int32_bias = bias.quantized and bias.quantized.format.bits == 32
    if has_int32_bias and (draft.product.sums_in_int32 or draft.fault_free_bounds.max() <= int32.max):
        return replace(draft, layer=replace(layer, accumulator_format=int32))
    return draft


def draft_layer(k: int, product: QuantizedProduct, ops: Ops) -> LayerDraft:
    zeros = np.zeros(len(product.gain), np.int64)
    layer = FixedLayer(
        product.weights.raw,
        zeros,
        bias_format=NO_BIAS,
        output_format=Format(MAX_BITS, 0),
        scale=Scale(zeros[:1], zeros[:1]),
        **_weight_fields(product.weights),
    )
    return _with_bias(LayerDraft(k, product, layer, ops, acc_offset=zeros))
