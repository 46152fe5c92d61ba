"""The loss of a one-hidden-layer classifier under its worst single fault, and that loss's gradient.

Each tensor (hidden weights, hidden biases, output weights, output biases) is `range * shape`, with the
shape kept within +-1. The faults' sizes follow from the ranges, so training can trade them against margin.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stuckat.analysis.training.gradients import slope
from stuckat.arrays import Array
from stuckat.spec.fixedpoint.activations import ACTIVATIONS
from stuckat.spec.networks.network import Decision

SOFTNESS = 0.1  # of the minimum over faults, in units of margin


@dataclass(frozen=True)
class Threat:
    """A fault moves a weight w by `reach(shape)[e] * range - replaces * w` at worst: up for e = 0, down for 1."""

    reach: Callable[[Array], Array]
    replaces: float
    tensors: tuple[int, int, int, int]  # which range each tensor has


THREATS = {
    # Stuck at +W or -W, where one W serves all tensors. Stuck at 0 lies between them.
    "stuck-value": Threat(
        lambda shape: np.stack([np.ones_like(shape), -np.ones_like(shape)]), 1.0, (0, 0, 0, 0)
    ),
    # The sign bit moves a word by its format's whole range, and the next bit by half of it the other way.
    "stuck-bit": Threat(
        lambda shape: np.stack([np.where(shape < 0, 1, 0.5), np.where(shape < 0, -0.5, -1)]),
        0.0,
        (0, 1, 2, 3),
    ),
}


class _Extremes:
    """For each [pattern, unit]: the largest and the smallest change of its accumulator under one fault."""

    def __init__(self, values: Array, deltas: Array) -> None:
        self.values, self.deltas = values, deltas
        # Finding the input is most of the training's work, and single precision is enough for that.
        up, down = deltas.astype(np.float32)
        positive, negative = (
            clip(values, 0).astype(np.float32)[:, None] for clip in (np.maximum, np.minimum)
        )
        largest, smallest = positive * up, positive * down
        if negative.any():
            largest += negative * down
            smallest += negative * up
        self.inputs = np.stack([largest.argmax(axis=2), smallest.argmin(axis=2)], axis=-1)
        self.patterns, self.units, side = np.indices(self.inputs.shape)
        self.effects = side ^ (values[self.patterns, self.inputs] < 0)
        self.change = values[self.patterns, self.inputs] * deltas[self.effects, self.units, self.inputs]

    def backward(self, by_change: Array) -> tuple[Array, Array]:
        """The gradients by `values` and by `deltas`."""
        by_values, by_deltas = np.zeros_like(self.values), np.zeros_like(self.deltas)
        of_value, of_delta = (self.patterns, self.inputs), (self.effects, self.units, self.inputs)
        np.add.at(by_values, of_value, by_change * self.deltas[of_delta])
        np.add.at(by_deltas, of_delta, by_change * self.values[of_value])
        return by_values, by_deltas


class Outcome(NamedTuple):
    loss: float
    worst_margin: float  # above 0 if every pattern is right under every fault
    by_shapes: list[Array]
    by_log_ranges: Array


def _with_ones(values: Array) -> Array:
    return np.hstack([values, np.ones((len(values), 1))])


def margin_selectors(bits: Array, decision: Decision) -> Array:
    """`[pattern, margin, output]`: each margin, which should be positive, as a sum of last accumulators."""
    outputs = np.eye(bits.shape[1])
    if decision is Decision.SIGN:
        return np.asarray(np.where(bits, 1.0, -1.0)[:, :, None] * outputs)
    return np.asarray((bits[:, None, :] - outputs)[~bits].reshape(len(bits), -1, len(outputs)))


def column_ranges(shapes: list[Array], log_ranges: Array, threat: Threat) -> list[Array]:
    """For each layer, the range of each column of its shape. The last column is the bias."""
    ranges = np.exp(log_ranges)[list(threat.tensors)].reshape(2, 2)
    return [np.repeat(pair, [shape.shape[1] - 1, 1]) for shape, pair in zip(shapes, ranges, strict=True)]


def evaluate(
    shapes: list[Array],
    log_ranges: Array,
    threat: Threat,
    activation: str,
    x: Array,
    selectors: Array,
    dose: float,
) -> Outcome:
    """The mean of softplus(-(m + dose * d)), where m is a margin and d a soft minimum of its changes."""
    ranges, function = column_ranges(shapes, log_ranges, threat), ACTIVATIONS[activation]
    first, second = (shape * size for shape, size in zip(shapes, ranges, strict=True))
    deltas = [
        (threat.reach(shape) - threat.replaces * shape) * size
        for shape, size in zip(shapes, ranges, strict=True)
    ]

    inputs = _with_ones(x)
    acc = inputs @ first.T
    hidden = _with_ones(function(acc))
    pulls = selectors @ second  # [pattern, margin, hidden unit]
    margins = (pulls * hidden[:, None]).sum(axis=2)
    inner, outer = _Extremes(inputs, deltas[0]), _Extremes(hidden, deltas[1])
    faulty = function(acc[:, :, None] + inner.change)
    moved = faulty - hidden[:, :-1, None]
    changes = np.concatenate(
        [pulls[:, :, :-1, None] * moved[:, None], selectors[..., None] * outer.change[:, None]], axis=2
    )
    worst = changes.min(axis=(2, 3))
    shares = np.exp((worst[..., None, None] - changes) / SOFTNESS)
    total = shares.sum(axis=(2, 3))
    scores = margins + dose * (worst - SOFTNESS * np.log(total))

    by_scores = -ACTIVATIONS["sigmoid"](-scores) / len(x)
    by_inner, by_outer = np.split(
        (dose * by_scores / total)[..., None, None] * shares, [acc.shape[1]], axis=2
    )
    by_pulls = by_scores[:, :, None] * hidden[:, None]
    by_pulls[:, :, :-1] += (by_inner * moved[:, None]).sum(axis=3)
    by_moved = (by_inner * pulls[:, :, :-1, None]).sum(axis=1)
    by_hidden, by_second_deltas = outer.backward((by_outer * selectors[..., None]).sum(axis=1))
    by_hidden = (by_hidden + (by_scores[:, :, None] * pulls).sum(axis=1))[:, :-1] - by_moved.sum(axis=2)
    by_faulty_acc = by_moved * slope(activation, faulty)
    by_acc = by_hidden * slope(activation, hidden[:, :-1]) + by_faulty_acc.sum(axis=2)
    by_weights = (by_acc.T @ inputs, np.einsum("pmo,pmh->oh", selectors, by_pulls))
    by_deltas = (inner.backward(by_faulty_acc)[1], by_second_deltas)

    by_shapes, by_tensor = [], []
    for weights, delta, by_weight, by_delta, size in zip(
        (first, second), deltas, by_weights, by_deltas, ranges, strict=True
    ):
        by_shapes.append((by_weight - threat.replaces * by_delta.sum(axis=0)) * size)
        by_column = (by_weight * weights).sum(axis=0) + (by_delta * delta).sum(axis=(0, 1))
        by_tensor += [by_column[:-1].sum(), by_column[-1]]
    loss = float(np.logaddexp(0, -scores).sum() / len(x))
    return Outcome(loss, float((margins + worst).min()), by_shapes, np.bincount(threat.tensors, by_tensor))
