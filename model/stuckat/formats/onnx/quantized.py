"""A tensor of a quantised graph, described as the fixed-point layers that compute it."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.chain import Affine, Quantizer, Step, Words
from stuckat.formats.onnx.fitting import fitted, has_overhang, keeps_order
from stuckat.formats.onnx.flow import AFTER_LAST_LAYER, Flow
from stuckat.formats.onnx.registers import Product, Sums, sums_of
from stuckat.formats.onnx.staircase import Gap
from stuckat.spec.fixedpoint.activations import ACTIVATIONS, activation_named
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.rounding import Rounding
from stuckat.spec.networks.fixed import FLOAT_INPUTS, FixedLayer, FixedNetwork
from stuckat.spec.networks.network import DecidesOn

log = logging.getLogger(__name__)
_INPUT_ROUNDINGS = {
    "ROUND": Rounding.HALF_EVEN,
    "FLOOR": Rounding.FLOOR,
    "HALF_UP": Rounding.HALF_AWAY,
}


@dataclass(frozen=True, eq=False)
class QuantizedFlow(Flow):
    """The tensor is `steps` applied to the open `product` or, before the first, to the scaled inputs.

    While `integer_type` is set and the last step is a quantiser, the tensor holds that quantiser's raw integers.
    """

    product: Product | None = None
    steps: tuple[Step, ...] = ()
    gaps: tuple[Gap, ...] = ()  # between each layer and its source
    input_format: Format | None = None  # the user's until the first product, and then the network's
    input_rounding: Rounding = Rounding.HALF_EVEN
    decides_on: DecidesOn = DecidesOn.OUTPUTS

    @property
    def is_input(self) -> bool:
        return not (self.product or self.layers or self.steps)

    @property
    def is_probability(self) -> bool:
        if not self.product:
            return super().is_probability
        return [step for step in self.steps if not isinstance(step, Quantizer)][-1:] == [
            ACTIVATIONS["sigmoid"]
        ]

    @property
    def quantizer(self) -> Quantizer | None:
        """The last step, if it is one."""
        return self.steps[-1] if self.steps and isinstance(self.steps[-1], Quantizer) else None

    def then(self, step: Step) -> "QuantizedFlow":
        self._open()
        if self.integer_type is not None and self.steps:
            raise InputError("it works on a quantiser's integers; put a DequantizeLinear before it")
        return replace(self, steps=(*self.steps, step))

    def _by_value(self, constant: Array | float) -> Array:
        order, spread = self._broadcast(constant)
        values = np.zeros(len(self.scale), spread.dtype)
        values[order] = spread
        return values

    def affine(self, scale: Array | float, shift: Array | float) -> Flow:
        if self.is_input:
            return super().affine(scale, shift)
        step = Affine(self._by_value(scale).astype(np.float64), self._by_value(shift).astype(np.float64))
        flow = self if np.all(scale == 1) and not np.any(shift) else self.then(step)
        return replace(flow, order=self._broadcast(scale, shift)[0])

    def biased(self, bias: Array, words: Words | None = None) -> Flow:
        if not self.product:
            return self.affine(1, bias)
        shift = self._by_value(bias).astype(np.float64)
        step = Affine(np.ones(len(shift)), shift, True, words and words.moved(self._by_value))
        return replace(self.then(step), order=self._broadcast(bias)[0])

    def activated(self, activation: str) -> Flow:
        if not self.product:
            raise InputError("it does not follow a dense layer")
        return self.then(activation_named(activation))

    def _sums(self) -> Sums:
        """The open product, for those units that the tensor holds and in their order."""
        assert self.product
        units = self.order.reshape(-1)
        weights = self.product.weights.moved(lambda values: values[units])
        steps = [step.of_units(units) if isinstance(step, Affine) else step for step in self.steps]
        return sums_of(
            len(self.layers), replace(self.product, weights=weights, gain=self.product.gain[units]), steps
        )

    def _settled(self) -> "QuantizedFlow":
        """With what follows the last quantiser inside it, where that leaves the values on its grid."""
        if self.quantizer or not self.steps:
            return self
        before, last = replace(self, steps=self.steps[:-1])._settled(), self.steps[-1]
        if not (end := before.quantizer):
            return self
        if last == ACTIVATIONS["relu"] and end.format.stride == 1:
            end = replace(end, bounds=(max(end.bounds[0], end.format.zero), end.bounds[1]))
        elif isinstance(last, Affine) and last.is_uniform and last.scale[0] > 0 and not last.shift.any():
            end = replace(end, format=end.format.with_step(end.format.step * float(last.scale[0])))
        else:
            return self
        return replace(self, steps=(*before.steps[:-1], end))

    def closed(self) -> "QuantizedFlow":
        if not self.product:
            raise InputError("the graph has no dense layer")
        flow = self._settled()
        sums, fresh = flow._sums(), Flow.of_shape(self.order.shape)
        if has_overhang(sums.steps):
            raise InputError(AFTER_LAST_LAYER.format("quantiser"))
        try:
            layer, gap = fitted(sums)
        except InputError as error:
            raise InputError(f"layer {sums.k}: {error}") from None
        return replace(
            self,
            order=fresh.order,
            scale=fresh.scale,
            shift=fresh.shift,
            layers=(*self.layers, layer),
            gaps=(*self.gaps, gap),
            product=None,
            steps=(),
            decides_on=DecidesOn.ACCUMULATORS if keeps_order(sums) else DecidesOn.OUTPUTS,
        )

    def _with_input_format(self) -> "QuantizedFlow":
        if not self.steps:
            format = self.input_format or FLOAT_INPUTS
            log.info(
                "the file leaves its inputs in float; they are read as %s, from %g to %g; --input-format sets that",
                *(format, *format.real([format.min, format.max])),
            )
            return replace(self, input_format=format)
        if self.input_format:
            raise InputError("the file quantises its own inputs, so --input-format does not apply")
        first, *others = self.steps
        assert isinstance(first, Quantizer)
        format = first.format
        if not all(isinstance(s, Quantizer) and _keeps(s, format) for s in others):
            raise InputError("its inputs are changed after their quantiser; scale them before it, in float")
        if first.rounding not in _INPUT_ROUNDINGS or first.bounds != (format.min, format.max):
            raise InputError(
                "its inputs' quantiser must fill a word's range, and use ROUND, FLOOR or HALF_UP"
            )
        if first.adds_zero_first and format.zero % 2 + (format.zero and first.rounding == "HALF_UP"):
            log.info(
                "an input exactly between two steps may round the other way: the zero point is added last here"
            )
        flow = self
        if (first.divisor, first.zero) != (format.step, format.zero):
            shift = (first.zero - format.zero) * format.step
            flow = replace(
                self,
                scale=self.scale * (gain := format.step / first.divisor),
                shift=self.shift * gain + shift,
            )
        return replace(flow, input_format=format, input_rounding=_INPUT_ROUNDINGS[first.rounding])

    def times(self, matrix: Array, shape: tuple[int, ...], words: Words | None = None) -> "QuantizedFlow":
        self._open()
        if not words:
            raise InputError(
                "its weights are float, in a graph that quantises other values; quantise every layer, "
                "or import the float model"
            )
        weights, flow = words.moved(np.transpose), self._settled()
        if not self.product:
            flow = flow._with_input_format()
            weights, source = self._over_all_inputs(weights), flow.input_format
            flow = replace(flow, scaling=flow.input_scaling())
        elif end := flow.quantizer:
            flow, source = flow.closed(), end.format
        else:
            raise InputError(
                f"it reads float values, as layer {len(self.layers)} does not end in a quantiser; "
                "put one just before this product, or import the float model"
            )
        assert source
        product = Product(weights, source, weights.step[:, 0] * source.step, is_source_rounded=self.is_input)
        fresh = Flow.of_shape(shape)
        return replace(
            flow, order=fresh.order, scale=fresh.scale, shift=fresh.shift, product=product, steps=()
        )

    def _over_all_inputs(self, weights: Words) -> Words:
        """In the order of the graph's inputs. One that the tensor leaves out gets a weight of zero."""
        if self.shift[self.order][self.scale[self.order] == 0].any():
            raise InputError("an input is replaced by a constant; leave it out of the model")
        columns = np.full(len(self.scale), -1)
        columns[self.order.reshape(-1)] = np.arange(self.order.size)
        spread = weights.moved(lambda values: values[:, columns])
        return replace(spread, raw=np.where(columns < 0, spread.zero, spread.raw))

    def network(self) -> FixedNetwork:
        assert self.input_format
        return FixedNetwork(
            [layer for layer in self.layers if isinstance(layer, FixedLayer)],
            input_format=self.input_format,
            input_rounding=self.input_rounding,
            rounding=Rounding.HALF_EVEN,
            decides_on=self.decides_on,
        )


def _keeps(quantizer: Quantizer, format: Format) -> bool:
    """Whether it leaves values of that format as they are."""
    own = (quantizer.format, quantizer.divisor, quantizer.zero, quantizer.bounds)
    return own == (format, format.step, format.zero, (format.min, format.max))
