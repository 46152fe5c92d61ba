"""A layered network as one vector of parameters, and the gradient of its loss."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.activations import ACTIVATIONS, S_CURVES
from stuckat.spec.networks.network import Layer


def slope(activation: str, output: Array) -> Array | float:
    """An activation's derivative, from its output."""
    return ACTIVATIONS[activation].slope(output)


def softmax(acc: Array) -> Array:
    exponentials = np.exp(acc - acc.max(axis=1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True))


class Perceptron:
    """`vector` holds every parameter; `weights` and `biases` are views of it.

    The last activation sets the loss: cross-entropy for an S-curve or `softmax`, and squared error for
    `linear`. For each of them the error at the last accumulators is output - target.
    """

    def __init__(self, sizes: Sequence[int], activations: Sequence[str]) -> None:
        self.sizes, self.activations = sizes, activations
        self.vector = np.zeros(sum((fan_in + 1) * units for fan_in, units in pairwise(sizes)))
        self.weights, self.biases = self.views(self.vector)

    def views(self, vector: Array) -> tuple[list[Array], list[Array]]:
        weights, biases, start = [], [], 0
        for fan_in, units in pairwise(self.sizes):
            middle = start + fan_in * units
            weights.append(vector[start:middle].reshape(units, fan_in))
            biases.append(vector[middle : middle + units])
            start = middle + units
        return weights, biases

    def init_glorot(self, rng: np.random.Generator) -> None:
        for weights in self.weights:
            weights[:] = rng.uniform(-1, 1, weights.shape) * np.sqrt(6 / sum(weights.shape))

    def init_nguyen_widrow(self, x: Array, rng: np.random.Generator) -> None:
        """Spread the S-curves' steep parts evenly over the range of what each layer reads."""
        low, high = x.min(axis=0), x.max(axis=0)
        for weights, bias, activation in zip(self.weights, self.biases, self.activations, strict=True):
            weights[:], bias[:] = rng.uniform(-1, 1, weights.shape), rng.uniform(-1, 1, bias.shape)
            curve = S_CURVES.get(activation)
            if curve is None or weights is self.weights[-1]:
                low, high = np.full(len(bias), -1.0), np.full(len(bias), 1.0)
                continue
            length = 1.4 * len(bias) ** (1 / weights.shape[1]) / curve.steepness
            weights *= length / np.linalg.norm(weights, axis=1, keepdims=True)
            bias[:] = length * np.linspace(-1, 1, len(bias)) * np.sign(weights[:, 0])
            weights *= 2 / np.where(high > low, high - low, 2)
            bias -= weights @ ((high + low) / 2)
            low, high = np.full(len(bias), curve.low), np.full(len(bias), curve.high)

    def values(self, x: Array) -> list[Array]:
        """The inputs, then each layer's outputs."""
        values = [x]
        for weights, bias, name in zip(self.weights, self.biases, self.activations, strict=True):
            values.append(ACTIVATIONS.get(name, softmax)(values[-1] @ weights.T + bias))
        return values

    def gradient(self, x: Array, targets: Array) -> Array:
        """Of the loss, averaged over the patterns."""
        values, gradient = self.values(x), np.empty_like(self.vector)
        by_weight, by_bias = self.views(gradient)
        error = (values[-1] - targets) / len(x)
        for k in reversed(range(len(self.weights))):
            by_weight[k][:], by_bias[k][:] = error.T @ values[k], error.sum(axis=0)
            if k:
                error = (error @ self.weights[k]) * slope(self.activations[k - 1], values[k])
        return gradient

    def layers(self) -> list[Layer]:
        """A softmax changes no decision, so it is left out."""
        names = [name if name in ACTIVATIONS else "linear" for name in self.activations]
        return [
            Layer(w.copy(), b.copy(), name)
            for w, b, name in zip(self.weights, self.biases, names, strict=True)
        ]
