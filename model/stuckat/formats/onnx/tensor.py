"""A tensor of an ONNX graph that depends on the patterns, described by the layers that compute it."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.pointwise import QuantizedArray
from stuckat.spec.fixedpoint.activations import Clamp, SCurve, activation_name
from stuckat.spec.networks.network import Decision, Label, Layer, Network, Scaling

FOLDED_SCALING = "batch norm or scaling"  # in `left_out`: it went into a layer, or into the input scaling
AFTER_LAST_LAYER = (
    "it computes on after its last {}, where no layer of the file can hold that; "
    "export the model without those steps, and apply them to its outputs"
)


def identity_fields(*shape: int) -> dict[str, Any]:
    """The fields of a tensor that holds all its values, in order and unscaled."""
    size = math.prod(shape)
    return {"order": np.arange(size).reshape(shape), "scale": np.ones(size), "shift": np.zeros(size)}


@dataclass(frozen=True, eq=False)
class TracedTensor:
    """For one pattern, the tensor is `(scale * values + shift)[order]`.

    The values are the last layer's outputs or, before any layer, the inputs. Between a product and its activation,
    they are multiplied by `weights` as well.
    `order` has the tensor's shape, so that reshaping, transposing and slicing are followed exactly.
    Once there is a `decision`, the tensor holds probabilities or a class, and no layer may follow.
    """

    order: Array
    scale: Array
    shift: Array
    weights: Array | None = None
    layers: tuple[Layer, ...] = ()
    input_scaling: Scaling | None = None
    integer_type: np.dtype[np.integer] | None = None  # None if the tensor holds reals
    is_stacked: bool = False  # the patterns' values lie end to end in one column
    decision: Decision | None = None
    is_class: bool = False
    left_out: tuple[str, ...] = ()  # operators on the way that no layer stands for
    labels: tuple[Label, ...] | None = None  # the value that stands for each class

    @property
    def is_input(self) -> bool:
        """Whether it is the patterns' values, at most scaled."""
        return not self.layers and self.weights is None

    @property
    def is_unscaled(self) -> bool:
        return bool((self.scale[self.order] == 1).all() and not self.shift[self.order].any())

    def _is_output_of(self, activation: str) -> bool:
        has_activation = bool(self.layers) and self.layers[-1].activation == activation
        return has_activation and self.weights is None and self.is_unscaled

    @property
    def is_probability(self) -> bool:
        return self._is_output_of("sigmoid")

    def _refuse_after_decision(self) -> None:
        if self.decision:
            raise InputError("it follows the network's softmax or decision")

    def refuse_if_it_wraps(self) -> None:
        """Only in wide signed integers are sums and products the same as in reals."""
        dtype = self.integer_type
        if dtype is not None and (dtype.kind != "i" or dtype.itemsize < 4):
            raise InputError(f"it works in {dtype}, which wraps; cast the input to float first")

    def leaving_out(self, step: str) -> Self:
        return replace(self, left_out=(*self.left_out, step))

    def _broadcast(self, *constants: Array | float) -> tuple[Array, ...]:
        """The order and the constants, in one shape."""
        order, *spread = np.broadcast_arrays(self.order, *constants)
        if order.size != self.order.size:
            raise InputError(f"its constant does not fit a tensor of shape {list(self.order.shape)}")
        return order, *spread

    def rearranged(self, order: Array) -> Self:
        """Some or all of the same values, in another shape or order."""
        if not np.array_equal(order.ravel(), self.order.ravel()):
            if not 0 < len(np.unique(order)) == order.size:
                raise InputError("it repeats a value, or picks none")
            if self.decision:
                raise InputError(
                    "it picks among, or reorders, the class probabilities or decisions; export all of them"
                )
        return replace(self, order=order)

    def affine(self, scale: Array | float, shift: Array | float) -> Self:
        """Each element times `scale`, plus `shift`. Both broadcast as in ONNX."""
        self._refuse_after_decision()
        order, factor, addend = self._broadcast(scale, shift)
        result = replace(self, order=order, scale=self.scale.copy(), shift=self.shift.copy())
        result.scale[order] *= factor
        result.shift[order] = self.shift[order] * factor + addend
        return result

    def biased(self, bias: Array, quantized: QuantizedArray | None = None) -> Self:
        """Plus a constant. Here and in `times`, `quantized` has its integers, if the file quantises it."""
        return self.affine(1, bias)

    def _as_scaling(self) -> Scaling | None:
        """The scale and shift, as a network's input scaling. An input whose scale is zero stays zero."""
        if self.is_unscaled:
            return None
        offset = np.divide(-self.shift, self.scale, out=np.zeros_like(self.shift), where=self.scale != 0)
        return Scaling(offset + 0.0, self.scale)  # the addition turns -0.0 into 0.0

    def times(self, matrix: Array, shape: tuple[int, ...], quantized: QuantizedArray | None = None) -> Self:
        """The product of all the values with `matrix[value, unit]`, as a tensor of `shape`."""
        self._refuse_after_decision()
        if self.weights is not None:
            return self.activated("linear").times(matrix, shape)
        weights = np.zeros((matrix.shape[1], len(self.scale)))
        weights[:, self.order.ravel()] = matrix.T
        product = replace(self, **identity_fields(*shape), is_stacked=False)
        if not self.layers:
            bias = weights @ np.where(self.scale == 0, self.shift, 0)  # such inputs are constants
            return replace(product, weights=weights, shift=bias, input_scaling=self._as_scaling())
        if not self.is_unscaled:  # such as by a batch norm after an activation
            product = product.leaving_out(FOLDED_SCALING)
        return replace(product, weights=weights * self.scale, shift=weights @ self.shift)

    def _output_of(self, *layers: Layer) -> Self:
        return replace(self, **identity_fields(*self.order.shape), weights=None, layers=layers)

    def activated(self, activation: str) -> Self:
        """Make the product a layer. It has the units that the tensor holds, in the tensor's order."""
        self._refuse_after_decision()
        if activation == "relu" and self._is_output_of("relu"):
            return self
        if self.weights is None:
            raise InputError("it does not follow a dense layer")
        units = self.order.ravel()
        layer = Layer((self.weights * self.scale[:, None])[units], self.shift[units], activation)
        output = self._output_of(*self.layers, layer)
        return output if (self.scale[units] == 1).all() else output.leaving_out(FOLDED_SCALING)

    def as_layer_output(self) -> Self:
        """The same tensor, with all that is still pending folded into its last layer."""
        if self.weights is not None:
            return self.activated("linear")
        if not self.layers:
            raise InputError("the graph has no dense layer")
        *hidden, last = self.layers
        units = self.order.ravel()
        last = replace(last, weights=last.weights[units], bias=last.bias[units])
        if self.is_unscaled:
            return self._output_of(*hidden, last)
        last = _with_scaled_outputs(last, self.scale[units], self.shift[units])
        return self._output_of(*hidden, last).leaving_out(FOLDED_SCALING)

    def network(self) -> Network:
        return Network(self.layers)


def _with_scaled_outputs(layer: Layer, scale: Array, shift: Array) -> Layer:
    """One layer that gives `scale * output + shift`. Its units share a curve, so they must keep one range."""
    curve = layer.curve
    if not (isinstance(curve, Clamp | SCurve) and scale.all()):
        raise InputError(AFTER_LAST_LAYER.format("activation"))
    ranges = np.sort(np.outer(scale, [curve.low, curve.high]) + shift[:, None])
    distinct_ranges = np.unique(ranges, axis=0).tolist()
    if len(distinct_ranges) > 1:
        raise InputError(AFTER_LAST_LAYER.format("activation"))
    [(low, high)] = distinct_ranges
    name = activation_name(replace(curve, low=low, high=high))
    if isinstance(curve, SCurve):  # its new range does the scaling, and a negative scale mirrors it
        scale = np.sign(scale)
        shift = np.zeros_like(shift)
    return Layer(layer.weights * scale[:, None], layer.bias * scale + shift, name)


def concatenated(tensors: list[TracedTensor], order: Array) -> TracedTensor:
    """Tensors of different inputs, side by side. `order` is the concatenation of their orders."""
    if not all(tensor.is_input for tensor in tensors):
        raise InputError("it joins branches, and an MLP has none; export one chain of dense layers")
    scale = np.ones_like(tensors[0].scale)
    shift = np.zeros_like(scale)
    for tensor in tensors:
        scale[tensor.order] = tensor.scale[tensor.order]
        shift[tensor.order] = tensor.shift[tensor.order]
    return replace(tensors[0], scale=scale, shift=shift).rearranged(order)
