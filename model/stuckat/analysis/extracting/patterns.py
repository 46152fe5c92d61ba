"""Seeded patterns on which one arithmetic is likely to differ from another."""

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.formats import Encoding
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.fixed import FixedNetwork


def _random(network: FixedNetwork, count: int, rng: np.random.Generator) -> Array:
    """Every other one fills the format, and the rest are smaller by some power of two."""
    format = network.input_format
    x = rng.integers(format.min, format.max, (count, network.inputs), endpoint=True)
    shifts = rng.integers(max(format.bits - 2, 1), size=(count, 1))
    shifts[::2] = 0
    return np.asarray(x >> shifts)


def _extreme(network: FixedNetwork, count: int, rng: np.random.Generator) -> Array:
    """Each drives the sum of a first unit to one of its ends, where it may wrap."""
    directions = rng.choice(network.layers[0].weights, count) * rng.choice([-1, 1], (count, 1))
    return np.where(directions > 0, network.input_format.max, network.input_format.min)


def _near_ties(network: FixedNetwork, count: int, rng: np.random.Generator) -> Array:
    """There a decision shows the last bit. Each is found by bisection, where two patterns are decided differently."""

    def decisions(x: Array) -> Array:
        return network.decide(last_accumulators(network, x))

    ours, theirs = np.split(_random(network, 2 * count, rng), 2)
    wanted = decisions(ours)
    for _ in range(network.input_format.bits):
        middle = (ours + theirs) // 2
        is_ours = (decisions(middle) == wanted).all(axis=1, keepdims=True)
        ours, theirs = np.where(is_ours, middle, ours), np.where(is_ours, theirs, middle)
    return theirs


def telling_patterns(network: FixedNetwork, count: int, rng: np.random.Generator) -> Array:
    """At least 8 of them, as raw inputs."""
    chosen = np.vstack([_extreme(network, count // 8, rng), _near_ties(network, count // 4, rng)])
    x = np.vstack([_random(network, count - len(chosen), rng), chosen])
    return np.where(x > 0, 1, -1) if network.input_format.encoding is Encoding.BIPOLAR else x
