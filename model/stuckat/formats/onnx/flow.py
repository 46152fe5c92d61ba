"""A tensor of an ONNX graph, described as the layers that compute it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.chain import Words
from stuckat.spec.fixedpoint.activations import Clamp, SCurve, activation_name
from stuckat.spec.networks.network import Decision, Label, Layer, Network, Scaling

OWN_SCALING = "batch norm or scaling"  # folded into a layer, or into the input scaling
AFTER_LAST_LAYER = (
    "it computes on after its last {}, where no layer of the file can hold that; "
    "export the model without those steps, and apply them to its outputs"
)


@dataclass(frozen=True, eq=False)
class Flow:
    """The tensor for one pattern is `(scale * v + shift)[order]`.

    v is the last of `layers`' outputs, or the inputs, times `weights` if a product is still open.
    `order` has the tensor's shape, so that reshaping, transposing and picking are followed exactly.
    Once a `decision` is known, the values are probabilities or a class, and no layer may follow.
    """

    order: Array
    scale: Array
    shift: Array
    weights: Array | None = None
    layers: tuple[Layer, ...] = ()
    scaling: Scaling | None = None
    integer_type: np.dtype[np.integer] | None = None  # of the tensor, unless it holds reals
    is_stacked: bool = False  # the patterns' values lie end to end in one column
    decision: Decision | None = None
    is_class: bool = False
    left_out: tuple[str, ...] = ()  # operators on the way that no layer stands for
    labels: tuple[Label, ...] | None = None  # of a class: the tensor's value for each

    @classmethod
    def of_shape(cls, shape: tuple[int, ...]) -> Self:
        size = int(np.prod(shape))
        return cls(np.arange(size).reshape(shape), np.ones(size), np.zeros(size))

    @property
    def is_input(self) -> bool:
        """Whether it is the patterns' values, at most scaled."""
        return not self.layers and self.weights is None

    @property
    def is_unscaled(self) -> bool:
        return bool((self.scale[self.order] == 1).all() and not self.shift[self.order].any())

    @property
    def is_probability(self) -> bool:
        """Whether it is the untouched output of a sigmoid layer."""
        is_sigmoid = bool(self.layers) and self.layers[-1].activation == "sigmoid"
        return is_sigmoid and self.weights is None and self.is_unscaled

    def _open(self) -> None:
        if self.decision:
            raise InputError("it follows the network's softmax or decision")

    def without(self, step: str) -> Self:
        return replace(self, left_out=(*self.left_out, step))

    def exact(self) -> "Flow":
        """Arithmetic on wide signed integers is that of reals, short of division."""
        if self.integer_type is not None and (
            self.integer_type.kind != "i" or self.integer_type.itemsize < 4
        ):
            raise InputError(f"it works in {self.integer_type}, which wraps; cast the input to float first")
        return self

    def _broadcast(self, *constants: Array | float) -> tuple[Array, ...]:
        """The order, and the constants, in one shape."""
        arrays = np.broadcast_arrays(self.order, *constants)
        if arrays[0].size != self.order.size:
            raise InputError(f"its constant does not fit a tensor of shape {list(self.order.shape)}")
        return tuple(arrays)

    def arranged(self, order: Array) -> "Flow":
        """Some or all of the same values, in another shape or order."""
        is_same = np.array_equal(order.reshape(-1), self.order.reshape(-1))
        if not is_same and not 0 < len(np.unique(order)) == order.size:
            raise InputError("it repeats a value, or picks none")
        if self.decision and not is_same:
            raise InputError(
                "it picks among, or reorders, the class probabilities or decisions; export all of them"
            )
        return replace(self, order=order)

    def affine(self, scale: Array | float, shift: Array | float) -> "Flow":
        """Each element times `scale`, plus `shift`; both broadcast as in ONNX."""
        self._open()
        order, factor, addend = self._broadcast(scale, shift)
        scales, shifts = self.scale.copy(), self.shift.copy()
        scales[order] *= factor
        shifts[order] = shifts[order] * factor + addend
        return replace(self, order=order, scale=scales, shift=shifts)

    def biased(self, bias: Array, words: Words | None = None) -> "Flow":
        """Plus a constant. Here and in `times`, `words` are its integers if the file quantises it."""
        return self.affine(1, bias)

    def input_scaling(self) -> Scaling | None:
        """An input whose scale is zero is left at zero."""
        constant = self.scale == 0
        offset = -self.shift / np.where(constant, 1, self.scale) * ~constant + 0.0
        return None if self.is_unscaled else Scaling(offset, self.scale)

    def times(self, matrix: Array, shape: tuple[int, ...], words: Words | None = None) -> "Flow":
        """The product of all the values with `matrix[value, unit]`, as a tensor of `shape`."""
        self._open()
        if self.weights is not None:
            return self.activated("linear").times(matrix, shape)
        weights = np.zeros((matrix.shape[1], len(self.scale)))
        weights[:, self.order.reshape(-1)] = matrix.T
        fresh = replace(
            Flow.of_shape(shape),
            layers=self.layers,
            scaling=self.scaling,
            integer_type=self.integer_type,
            left_out=self.left_out,
        )
        if self.layers:  # such as a batch norm after an activation
            fresh = fresh if self.is_unscaled else fresh.without(OWN_SCALING)
            return replace(fresh, weights=weights * self.scale, shift=weights @ self.shift)
        bias = weights @ (self.shift * (self.scale == 0))  # such an input is no input, and goes into the bias
        return replace(fresh, weights=weights, shift=bias, scaling=self.input_scaling())

    def _with_last(self, layers: tuple[Layer, ...]) -> "Flow":
        fresh = Flow.of_shape(self.order.shape)
        return replace(
            self, order=fresh.order, scale=fresh.scale, shift=fresh.shift, weights=None, layers=layers
        )

    def activated(self, activation: str) -> "Flow":
        """The open product as a layer, of those units that the tensor holds and in their order."""
        self._open()
        if self.weights is None:
            if (
                self.is_unscaled
                and activation == "relu"
                and self.layers
                and self.layers[-1].activation == "relu"
            ):
                return self
            raise InputError("it does not follow a dense layer")
        units = self.order.reshape(-1)
        layer = Layer((self.weights * self.scale[:, None])[units], self.shift[units], activation)
        flow = self._with_last((*self.layers, layer))
        return flow if (self.scale[units] == 1).all() else flow.without(OWN_SCALING)

    def closed(self) -> "Flow":
        """With the tensor as exactly the outputs of the last layer."""
        if self.weights is not None:
            return self.activated("linear")
        if not self.layers:
            raise InputError("the graph has no dense layer")
        *hidden, last = self.layers
        units = self.order.reshape(-1)
        picked = replace(last, weights=last.weights[units], bias=last.bias[units])
        if self.is_unscaled:
            return self._with_last((*hidden, picked))
        scaled = _with_scaled_outputs(picked, self.scale[units], self.shift[units])
        return self._with_last((*hidden, scaled)).without(OWN_SCALING)

    def network(self) -> Network:
        return Network(self.layers)


def _with_scaled_outputs(layer: Layer, scale: Array, shift: Array) -> Layer:
    """One layer that gives `scale * output + shift`. Its units share a curve, so they must keep one range."""
    curve = layer.curve
    if not (isinstance(curve, Clamp | SCurve) and scale.all()):
        raise InputError(AFTER_LAST_LAYER.format("activation"))
    ranges = np.unique(np.sort(np.outer(scale, [curve.low, curve.high]) + shift[:, None]), axis=0)
    if len(ranges) > 1:
        raise InputError(AFTER_LAST_LAYER.format("activation"))
    low, high = ranges[0].tolist()
    name = activation_name(replace(curve, low=low, high=high))
    if isinstance(curve, SCurve):  # which is symmetric about its middle
        scale, shift = np.sign(scale), np.zeros_like(shift)
    return Layer(layer.weights * scale[:, None], layer.bias * scale + shift, name)


def joined(flows: list[Flow], order: Array) -> Flow:
    """Tensors side by side, each of other inputs. `order` is their orders, joined likewise."""
    if not all(flow.is_input for flow in flows):
        raise InputError("it joins branches, and an MLP has none; export one chain of dense layers")
    scale, shift = np.ones_like(flows[0].scale), np.zeros_like(flows[0].shift)
    for flow in flows:
        scale[flow.order], shift[flow.order] = flow.scale[flow.order], flow.shift[flow.order]
    return replace(flows[0], scale=scale, shift=shift).arranged(order)
