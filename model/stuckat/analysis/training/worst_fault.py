"""The loss of a one-hidden-layer classifier under its worst single fault, and that loss's gradient.

Each tensor (hidden weights, hidden biases, output weights, output biases) is a range times normalised values
within +-1. The faults' sizes follow from the ranges, so training can trade them against margin.
`d_name` is the gradient of the loss with respect to `name`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.activations import ACTIVATIONS
from stuckat.spec.networks.network import Decision

SOFTNESS = 0.1  # of the minimum over faults, in units of margin


class FaultBound(NamedTuple):
    """At worst, a fault moves a normalised weight w by `reach(w)[direction] - replaces * w`. Direction 0 is up."""

    reach: Callable[[Array], Array]
    replaces: float
    range_of_tensor: tuple[int, int, int, int]  # tensors with the same number share a range


FAULT_BOUNDS = {
    # Stuck at +W or -W, where one W serves all tensors. Stuck at 0 lies between them.
    "stuck-value": FaultBound(lambda w: np.stack([np.ones_like(w), -np.ones_like(w)]), 1.0, (0, 0, 0, 0)),
    # The sign bit moves a word by its format's whole range, and the next bit by half of it the other way.
    "stuck-bit": FaultBound(
        lambda w: np.stack([np.where(w < 0, 1, 0.5), np.where(w < 0, -0.5, -1)]), 0.0, (0, 1, 2, 3)
    ),
}


class _ExtremeChanges:
    """`change[pattern, unit]` has the largest and the smallest change of that accumulator under one fault."""

    def __init__(self, values: Array, deltas: Array) -> None:
        """The layer reads `values[pattern, input]`, and faults move its weights by `deltas[direction, unit, input]`."""
        self._values = values
        self._deltas = deltas
        # Finding the worst input is most of the training's work, and single precision is enough for that.
        up, down = deltas.astype(np.float32)
        positive = np.maximum(values, 0).astype(np.float32)[:, None]
        negative = np.minimum(values, 0).astype(np.float32)[:, None]
        largest = positive * up
        smallest = positive * down
        if negative.any():
            largest += negative * down
            smallest += negative * up
        inputs = np.stack([largest.argmax(axis=2), smallest.argmin(axis=2)], axis=-1)
        patterns, units, sides = np.indices(inputs.shape)
        self._value_index = (patterns, inputs)
        directions = sides ^ (values[self._value_index] < 0)  # a negative value turns the change round
        self._delta_index = (directions, units, inputs)
        self.change = values[self._value_index] * deltas[self._delta_index]

    def backward(self, d_change: Array) -> tuple[Array, Array]:
        d_values = np.zeros_like(self._values)
        d_deltas = np.zeros_like(self._deltas)
        np.add.at(d_values, self._value_index, d_change * self._deltas[self._delta_index])
        np.add.at(d_deltas, self._delta_index, d_change * self._values[self._value_index])
        return d_values, d_deltas


class WorstFaultLoss(NamedTuple):
    value: float
    worst_margin: float  # above 0 if every pattern is right under every fault
    d_normalized: list[Array]
    d_log_ranges: Array


def _with_ones(values: Array) -> Array:
    return np.hstack([values, np.ones((len(values), 1))])


def margin_selectors(bits: Array, decision: Decision) -> Array:
    """`[pattern, margin, output]`: each margin, which should be positive, as a sum of last accumulators."""
    outputs = np.eye(bits.shape[1])
    if decision is Decision.SIGN:
        return np.asarray(np.where(bits, 1.0, -1.0)[:, :, None] * outputs)
    return np.asarray((bits[:, None, :] - outputs)[~bits].reshape(len(bits), -1, len(outputs)))


@dataclass(eq=False)
class WorstFaultModel:
    bound: FaultBound
    activation: str
    normalized: list[Array]  # each layer's `[unit, input]`, with the biases as a last column
    log_ranges: Array

    def _column_ranges(self) -> list[Array]:
        """For each layer, the range of each column."""
        pairs = np.exp(self.log_ranges)[list(self.bound.range_of_tensor)].reshape(2, 2)
        return [np.repeat(pairs[k], [self.normalized[k].shape[1] - 1, 1]) for k in range(2)]

    def weights(self) -> list[Array]:
        return [self.normalized[k] * ranges for k, ranges in enumerate(self._column_ranges())]

    def loss(self, x: Array, selectors: Array, fault_size: float = 1.0) -> WorstFaultLoss:
        """The mean of softplus(-(m + fault_size * c)), where m is a margin and c a soft minimum of its changes."""
        curve = ACTIVATIONS[self.activation]
        ranges = self._column_ranges()
        weights = [self.normalized[k] * ranges[k] for k in range(2)]
        reach, replaces, range_of_tensor = self.bound
        deltas = [(reach(w) - replaces * w) * ranges[k] for k, w in enumerate(self.normalized)]

        # The fault-free margins.
        inputs = _with_ones(x)
        acc = inputs @ weights[0].T
        hidden = _with_ones(curve(acc))
        margin_weights = selectors @ weights[1]  # [pattern, margin, hidden unit]
        margins = (margin_weights * hidden[:, None]).sum(axis=2)

        # How each unit's two extreme faults change them.
        hidden_faults = _ExtremeChanges(inputs, deltas[0])
        output_faults = _ExtremeChanges(hidden, deltas[1])
        faulty_hidden = curve(acc[:, :, None] + hidden_faults.change)
        hidden_change = faulty_hidden - hidden[:, :-1, None]
        via_hidden = margin_weights[:, :, :-1, None] * hidden_change[:, None]
        via_output = selectors[..., None] * output_faults.change[:, None]
        changes = np.concatenate([via_hidden, via_output], axis=2)  # [pattern, margin, unit, extreme]
        worst = changes.min(axis=(2, 3))
        exponentials = np.exp((worst[..., None, None] - changes) / SOFTNESS)
        total = exponentials.sum(axis=(2, 3))
        scores = margins + fault_size * (worst - SOFTNESS * np.log(total))

        # Backpropagation, to the weights and the deltas.
        d_scores = -ACTIVATIONS["sigmoid"](-scores) / len(x)
        d_changes = (fault_size * d_scores / total)[..., None, None] * exponentials
        d_via_hidden, d_via_output = np.split(d_changes, [acc.shape[1]], axis=2)
        d_margin_weights = d_scores[:, :, None] * hidden[:, None]
        d_margin_weights[:, :, :-1] += (d_via_hidden * hidden_change[:, None]).sum(axis=3)
        d_hidden_change = (d_via_hidden * margin_weights[:, :, :-1, None]).sum(axis=1)
        d_hidden, d_output_deltas = output_faults.backward((d_via_output * selectors[..., None]).sum(axis=1))
        d_hidden += (d_scores[:, :, None] * margin_weights).sum(axis=1)
        d_hidden = d_hidden[:, :-1] - d_hidden_change.sum(axis=2)
        d_faulty_acc = d_hidden_change * curve.slope(faulty_hidden)
        d_acc = d_hidden * curve.slope(hidden[:, :-1]) + d_faulty_acc.sum(axis=2)
        _, d_hidden_deltas = hidden_faults.backward(d_faulty_acc)
        d_weights = (d_acc.T @ inputs, np.einsum("pmo,pmh->oh", selectors, d_margin_weights))

        # And on from those, to the normalised values and the ranges.
        d_normalized = []
        d_tensor_ranges = []
        for k, d_deltas in enumerate((d_hidden_deltas, d_output_deltas)):
            d_normalized.append((d_weights[k] - replaces * d_deltas.sum(axis=0)) * ranges[k])
            d_columns = (d_weights[k] * weights[k]).sum(axis=0) + (d_deltas * deltas[k]).sum(axis=(0, 1))
            d_tensor_ranges += [d_columns[:-1].sum(), d_columns[-1]]
        d_log_ranges = np.bincount(range_of_tensor, d_tensor_ranges)
        value = float(np.logaddexp(0, -scores).sum() / len(x))
        return WorstFaultLoss(value, float((margins + worst).min()), d_normalized, d_log_ranges)
