"""A tensor of an ONNX graph, described as the layers that compute it."""

from dataclasses import dataclass, replace

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.networks.network import Label, Layer, Scaling


@dataclass(frozen=True, eq=False)
class Flow:
    """The tensor for one pattern is `(scale * v + shift)[order]`.

    v is the last of `layers`' outputs, or the inputs, times `weights` if a product is still open.
    `order` has the tensor's shape, so that reshaping and transposing are followed exactly.
    Once a `decision` is known, the values are probabilities or a class, and no layer may follow.
    """

    order: Array
    scale: Array
    shift: Array
    weights: Array | None = None
    layers: tuple[Layer, ...] = ()
    scaling: Scaling | None = None
    decision: str | None = None
    is_class: bool = False
    labels: tuple[Label, ...] | None = None

    @classmethod
    def of_shape(cls, shape: tuple[int, ...]) -> "Flow":
        size = int(np.prod(shape))
        return cls(np.arange(size).reshape(shape), np.ones(size), np.zeros(size))

    @property
    def is_unscaled(self) -> bool:
        return bool((self.scale == 1).all() and not self.shift.any())

    @property
    def is_probability(self) -> bool:
        """Whether it is the untouched output of a sigmoid layer."""
        return (
            self.weights is None
            and self.is_unscaled
            and [n.activation for n in self.layers[-1:]] == ["sigmoid"]
        )

    def _open(self) -> None:
        if self.decision:
            raise InputError("it follows the network's softmax or decision")

    def affine(self, scale: Array | float, shift: Array | float) -> "Flow":
        """Each element times `scale`, plus `shift`; both broadcast as in ONNX."""
        self._open()
        order, *terms = np.broadcast_arrays(self.order, scale, shift)
        if order.size != self.order.size:
            raise InputError(f"its constant does not fit a tensor of shape {list(self.order.shape)}")
        factor, addend = (term.reshape(-1)[np.argsort(order, axis=None)].astype(np.float64) for term in terms)
        return replace(self, order=order, scale=self.scale * factor, shift=self.shift * factor + addend)

    def times(self, matrix: Array) -> "Flow":
        """The product with `matrix[input, unit]`."""
        self._open()
        if matrix.ndim != 2 or not self.order.shape[-1] == self.order.size == len(matrix):
            raise InputError(
                f"it multiplies shapes {list(self.order.shape)} and {list(matrix.shape)}, which is no dense layer"
            )
        if self.weights is not None:
            return self.activated("linear").times(matrix)
        weights = matrix.astype(np.float64)[np.argsort(self.order, axis=None)].T
        fresh = replace(
            Flow.of_shape((*self.order.shape[:-1], len(weights))), layers=self.layers, scaling=self.scaling
        )
        if self.layers:  # such as a batch norm after an activation
            return replace(fresh, weights=weights * self.scale, shift=weights @ self.shift)
        if (self.shift[self.scale == 0]).any():
            raise InputError("its input scaling multiplies by zero and then adds")
        offset = -self.shift / np.where(self.scale == 0, 1, self.scale) + 0.0
        return replace(
            fresh, weights=weights, scaling=None if self.is_unscaled else Scaling(offset, self.scale)
        )

    def activated(self, activation: str) -> "Flow":
        self._open()
        if self.weights is None:
            raise InputError("it does not follow a dense layer")
        layer = Layer(self.weights * self.scale[:, None], self.shift, activation)
        return replace(
            Flow.of_shape(self.order.shape),
            order=self.order,
            layers=(*self.layers, layer),
            scaling=self.scaling,
        )

    def closed(self) -> "Flow":
        """With whatever is still open made into a last, linear layer."""
        if (self.order.reshape(-1) != np.arange(self.order.size)).any():
            raise InputError("the outputs are reordered after the last layer")
        if self.weights is not None:
            return self.activated("linear")
        if not self.layers:
            raise InputError("the graph has no dense layer")
        if self.is_unscaled:
            return self
        return replace(self, weights=np.eye(self.order.size)).activated("linear")
