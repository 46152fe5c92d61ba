"""A tensor of a quantised graph, described by the fixed-point layers that compute it."""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx import pointwise
from stuckat.formats.onnx.layer_draft import QuantizedProduct, draft_layer
from stuckat.formats.onnx.pointwise import ROUNDINGS, AffineOp, PointwiseOp, QuantizedArray, Quantizer
from stuckat.formats.onnx.stage_choice import can_decide_on_accumulators, fit_stage, fits_one_stage
from stuckat.formats.onnx.staircase import Deviation
from stuckat.formats.onnx.tensor import AFTER_LAST_LAYER, TracedTensor, identity_fields
from stuckat.spec.fixedpoint.activations import ACTIVATIONS, activation_named
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.rounding import Rounding
from stuckat.spec.networks.fixed import FLOAT_INPUTS, FixedLayer, FixedNetwork
from stuckat.spec.networks.network import DecidesOn

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class QuantizedTensor(TracedTensor):
    """The tensor is `ops` applied to `product` or, before the first product, to the scaled inputs.

    While `integer_type` is set and the last operation is a quantiser, it holds that quantiser's raw integers.
    """

    layers: tuple[FixedLayer, ...] = ()
    product: QuantizedProduct | None = None
    ops: tuple[PointwiseOp, ...] = ()
    deviations: tuple[Deviation, ...] = ()  # of each layer
    input_format: Format | None = None  # the user's until the first product, and then the network's
    input_rounding: Rounding = Rounding.HALF_EVEN
    decides_on: DecidesOn = DecidesOn.OUTPUTS

    @property
    def is_input(self) -> bool:
        return not (self.product or self.layers or self.ops)

    @property
    def is_probability(self) -> bool:
        if not self.product:
            return super().is_probability
        float_ops = [op for op in self.ops if not isinstance(op, Quantizer)]
        return bool(float_ops) and float_ops[-1] == ACTIVATIONS["sigmoid"]

    @property
    def quantizer(self) -> Quantizer | None:
        """The last operation, if it is a quantiser."""
        return self.ops[-1] if self.ops and isinstance(self.ops[-1], Quantizer) else None

    def with_quantizer(self, quantizer: Quantizer) -> Self:
        """With this in place of the last operation."""
        return replace(self, ops=(*self.ops[:-1], quantizer))

    def then(self, op: PointwiseOp) -> Self:
        self._refuse_after_decision()
        if self.integer_type is not None and self.ops:
            raise InputError("it works on a quantiser's integers; put a DequantizeLinear before it")
        return replace(self, ops=(*self.ops, op))

    def _by_unit(self, constant: Array | float) -> Array:
        """A constant that broadcasts to the tensor, as an entry for each of the product's units."""
        order, spread = self._broadcast(constant)
        values = np.zeros(len(self.scale), spread.dtype)
        values[order] = spread
        return values

    def affine(self, scale: Array | float, shift: Array | float) -> Self:
        if self.is_input:
            return super().affine(scale, shift)
        op = AffineOp(self._by_unit(scale).astype(np.float64), self._by_unit(shift).astype(np.float64))
        tensor = self if np.all(scale == 1) and not np.any(shift) else self.then(op)
        order, *_ = self._broadcast(scale, shift)
        return replace(tensor, order=order)

    def biased(self, bias: Array, quantized: QuantizedArray | None = None) -> Self:
        if not self.product:
            return self.affine(1, bias)
        order, _ = self._broadcast(bias)
        shift = self._by_unit(bias).astype(np.float64)
        quantized = quantized and quantized.rearranged(self._by_unit)
        op = AffineOp(np.ones(len(shift)), shift, is_bias=True, quantized=quantized)
        return replace(self.then(op), order=order)

    def activated(self, activation: str) -> Self:
        if not self.product:
            raise InputError("it does not follow a dense layer")
        return self.then(activation_named(activation))

    def _merged_into_quantizer(self) -> Self:
        """Merge a ReLU or a uniform gain into the quantiser before it. They leave the values on a grid."""
        if self.quantizer or not self.ops:
            return self
        op = self.ops[-1]
        before = replace(self, ops=self.ops[:-1])._merged_into_quantizer()
        if not (quantizer := before.quantizer):
            return self
        format = quantizer.format
        if op == ACTIVATIONS["relu"] and format.stride == 1:
            low, high = quantizer.bounds
            return before.with_quantizer(replace(quantizer, bounds=(max(low, format.zero), high)))
        if isinstance(op, AffineOp) and op.is_uniform and op.scale[0] > 0 and not op.shift.any():
            format = format.with_step(format.step * float(op.scale[0]))
            return before.with_quantizer(replace(quantizer, format=format))
        return self

    def as_layer_output(self) -> Self:
        """Make the product and its operations a layer. It has the units that the tensor holds, in its order."""
        if not self.product:
            raise InputError("the graph has no dense layer")
        units = self.order.ravel()
        ops = pointwise.ops_of_units(self._merged_into_quantizer().ops, units)
        weights = self.product.weights.rearranged(lambda values: values[units])
        product = replace(self.product, weights=weights, gain=self.product.gain[units])
        draft = draft_layer(len(self.layers), product, ops)
        if not fits_one_stage(draft.ops):
            raise InputError(AFTER_LAST_LAYER.format("quantiser"))
        try:
            layer, deviation = fit_stage(draft)
        except InputError as error:
            raise InputError(f"layer {draft.k}: {error}") from None
        return replace(
            self._output_of(*self.layers, layer),
            deviations=(*self.deviations, deviation),
            product=None,
            ops=(),
            decides_on=DecidesOn.ACCUMULATORS if can_decide_on_accumulators(draft) else DecidesOn.OUTPUTS,
        )

    def _with_input_format(self) -> Self:
        """Make the inputs' quantiser, if they have one, the network's input format and rounding."""
        if not self.ops:
            format = self.input_format or FLOAT_INPUTS
            log.info(
                "the file leaves its inputs in float; they are read as %s, from %g to %g; --input-format sets that",
                *(format, *format.real([format.min, format.max])),
            )
            return replace(self, input_format=format)
        if self.input_format:
            raise InputError("the file quantises its own inputs, so --input-format does not apply")
        quantizer, *later_ops = self.ops
        assert isinstance(quantizer, Quantizer)
        format = quantizer.format
        if not all(_changes_nothing(op, format) for op in later_ops):
            raise InputError("its inputs are changed after their quantiser; scale them before it, in float")
        rounding = ROUNDINGS[quantizer.rounding].of_inputs
        if not rounding or quantizer.bounds != (format.min, format.max):
            raise InputError(
                "its inputs' quantiser must fill a word's range, and use ROUND, FLOOR or HALF_UP"
            )
        zero_moves_ties = format.zero % 2 or (format.zero and rounding is Rounding.HALF_AWAY)
        if quantizer.adds_zero_first and zero_moves_ties:
            log.info(
                "an input exactly between two steps may round the other way: the zero point is added last here"
            )
        tensor = replace(self, input_format=format, input_rounding=rounding)
        if _changes_nothing(quantizer, format):
            return tensor
        # The file quantises with one scale and zero point, and dequantises with another.
        gain = format.step / quantizer.divisor
        shift = (quantizer.zero - format.zero) * format.step
        return replace(tensor, scale=self.scale * gain, shift=self.shift * gain + shift)

    def times(self, matrix: Array, shape: tuple[int, ...], quantized: QuantizedArray | None = None) -> Self:
        self._refuse_after_decision()
        if not quantized:
            raise InputError(
                "its weights are float, in a graph that quantises other values; quantise every layer, "
                "or import the float model"
            )
        weights = quantized.rearranged(np.transpose)
        tensor = self._merged_into_quantizer()
        if not self.product:
            tensor = tensor._with_input_format()
            source = tensor.input_format
            weights = self._over_all_inputs(weights)
            tensor = replace(tensor, input_scaling=tensor._as_scaling())
        elif tensor.quantizer:
            source = tensor.quantizer.format
            tensor = tensor.as_layer_output()
        else:
            raise InputError(
                f"it reads float values, as layer {len(self.layers)} does not end in a quantiser; "
                "put one just before this product, or import the float model"
            )
        assert source
        gain = weights.step[:, 0] * source.step
        product = QuantizedProduct(weights, source, gain, has_float_source=self.is_input)
        return replace(tensor, **identity_fields(*shape), product=product, ops=())

    def _over_all_inputs(self, weights: QuantizedArray) -> QuantizedArray:
        """The weights in the order of the graph's inputs. An input that the tensor leaves out gets zeros."""
        if self.shift[self.order][self.scale[self.order] == 0].any():
            raise InputError("an input is replaced by a constant; leave it out of the model")
        columns = np.full(len(self.scale), -1)
        columns[self.order.ravel()] = np.arange(self.order.size)
        spread = weights.rearranged(lambda values: values[:, columns])
        return replace(spread, raw=np.where(columns < 0, spread.zero, spread.raw))

    def network(self) -> FixedNetwork:
        assert self.input_format
        return FixedNetwork(
            list(self.layers),
            input_format=self.input_format,
            input_rounding=self.input_rounding,
            rounding=Rounding.HALF_EVEN,
            decides_on=self.decides_on,
        )


def _changes_nothing(op: PointwiseOp, format: Format) -> bool:
    """Whether it is a quantiser that leaves values of this format as they are."""
    identity = (format, format.step, format.zero, (format.min, format.max))
    return isinstance(op, Quantizer) and (op.format, op.divisor, op.zero, op.bounds) == identity
