"""A layered network as one vector of parameters, and the gradient of its loss."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.activations import ACTIVATIONS, S_CURVES
from stuckat.spec.networks.network import Layer


def softmax(acc: Array) -> Array:
    exponentials = np.exp(acc - acc.max(axis=1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True))


def parameter_count(sizes: Sequence[int]) -> int:
    return sum((fan_in + 1) * units for fan_in, units in pairwise(sizes))


def trained_layer(weights: Array, bias: Array, activation: str) -> Layer:
    """A softmax changes no decision, so it is left out."""
    return Layer(weights.copy(), bias.copy(), "linear" if activation == "softmax" else activation)


class TrainableMlp:
    """`weights` and `biases` are views of the one vector `parameters`.

    The last activation sets the loss: cross-entropy for an S-curve or `softmax`, and squared error for
    `linear`. For each of them the error at the last accumulators is output - target.
    """

    def __init__(self, sizes: Sequence[int], activations: Sequence[str]) -> None:
        self.sizes = sizes
        self.activations = activations
        self.parameters = np.zeros(parameter_count(sizes))
        self.weights, self.biases = self._views_of(self.parameters)

    def _views_of(self, vector: Array) -> tuple[list[Array], list[Array]]:
        weights = []
        biases = []
        start = 0
        for fan_in, units in pairwise(self.sizes):
            bias_start = start + fan_in * units
            weights.append(vector[start:bias_start].reshape(units, fan_in))
            biases.append(vector[bias_start : bias_start + units])
            start = bias_start + units
        return weights, biases

    def init_glorot(self, rng: np.random.Generator) -> None:
        for weights in self.weights:
            weights[:] = rng.uniform(-1, 1, weights.shape) * np.sqrt(6 / sum(weights.shape))

    def init_nguyen_widrow(self, x: Array, rng: np.random.Generator) -> None:
        """Spread the hidden S-curves' steep parts evenly over the range of what each layer reads."""
        low, high = x.min(axis=0), x.max(axis=0)
        for weights, bias, activation in zip(self.weights, self.biases, self.activations, strict=True):
            units, fan_in = weights.shape
            weights[:] = rng.uniform(-1, 1, weights.shape)
            bias[:] = rng.uniform(-1, 1, units)
            curve = S_CURVES.get(activation)
            if curve and weights is not self.weights[-1]:
                norm = 1.4 * units ** (1 / fan_in) / curve.steepness
                weights *= norm / np.linalg.norm(weights, axis=1, keepdims=True)
                bias[:] = norm * np.linspace(-1, 1, units) * np.sign(weights[:, 0])
                weights *= 2 / np.where(high > low, high - low, 2)
                bias -= weights @ ((high + low) / 2)
            low = np.full(units, curve.low if curve else -1.0)
            high = np.full(units, curve.high if curve else 1.0)

    def forward(self, x: Array) -> list[Array]:
        """The inputs, and then each layer's outputs."""
        values = [x]
        for weights, bias, activation in zip(self.weights, self.biases, self.activations, strict=True):
            values.append(ACTIVATIONS.get(activation, softmax)(values[-1] @ weights.T + bias))
        return values

    def gradient(self, x: Array, targets: Array) -> Array:
        """The loss's gradient, averaged over the patterns."""
        values = self.forward(x)
        gradient = np.empty_like(self.parameters)
        d_weights, d_biases = self._views_of(gradient)
        error = (values[-1] - targets) / len(x)
        for k in reversed(range(len(self.weights))):
            d_weights[k][:] = error.T @ values[k]
            d_biases[k][:] = error.sum(axis=0)
            if k:
                error = (error @ self.weights[k]) * ACTIVATIONS[self.activations[k - 1]].slope(values[k])
        return gradient

    def layers(self) -> list[Layer]:
        return list(map(trained_layer, self.weights, self.biases, self.activations))
