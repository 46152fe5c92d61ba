"""A network and its fault-free run, in the number types that the engine works in.

Values have no zero point here, and matrices are `[unit, pattern]`, so that every loop runs along the patterns.
Integers are held in floats wherever those are exact, since floats have BLAS.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.products import Rounder
from stuckat.engine.stages import FastStage, FixedStage, FloatStage, knows_stages, rounding_terms
from stuckat.spec.design import Design
from stuckat.spec.golden import Trace
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network

#: A float network's sums depend on their order. This is millions of times float64's own relative error.
ROUNDING = 1e-9
#: The share of that which a sum's order really moves it by, and the share of an output that this may come to.
_NOISE, _TOLERABLE_NOISE = 1e-5, 1e-3


@dataclass(frozen=True, eq=False)
class Sums:
    """A layer as `weights[unit, input]` and a `bias` in the accumulator's own steps."""

    weights: Array
    bias: Array
    rounder: Rounder = (0, 0, 0)


def _unshifted_bound(network: FixedNetwork, k: int) -> int:
    return (network.sum_bound(k) + 1) << network.product_shift(k)


def can_run(network: Network) -> bool:
    fits = not isinstance(network, FixedNetwork) or all(
        _unshifted_bound(network, k) <= 1 << 62 for k in range(len(network.layers))
    )
    return fits and knows_stages(network)


@dataclass(frozen=True, eq=False)
class Baseline:
    design: Design
    x: Array
    trace: Trace

    @property
    def network(self) -> Network:
        return self.design.network

    @property
    def is_fixed(self) -> bool:
        return isinstance(self.network, FixedNetwork)

    @cached_property
    def stages(self) -> list[FastStage]:
        network = self.network
        if isinstance(network, FixedNetwork):
            return [FixedStage(network, k) for k in range(len(network.layers))]
        return [FloatStage(layer.curve) for layer in network.layers]

    @cached_property
    def layers(self) -> list[Sums]:
        network = self.network
        if not isinstance(network, FixedNetwork):
            return [Sums(layer.weights, layer.bias) for layer in network.layers]
        found = []
        for k, layer in enumerate(network.layers):
            terms = rounding_terms(network.product_shift(k), network.product_rounding)
            rounder = int(terms["shift"]), int(terms["nudge"]), int(terms["even"])
            found.append(Sums(layer.centred(layer.weights), layer.bias << network.bias_shift(k), rounder))
        return found

    @cached_property
    def wide(self) -> Any:
        """The type that holds any faulty sum."""
        network = self.network
        if not isinstance(network, FixedNetwork):
            return np.float64
        largest = self.design.redundancy.summed * max(map(network.sum_bound, range(len(network.layers))))
        return (
            np.int64 if largest >= 1 << 51 or any(layer.rounder[0] for layer in self.layers) else np.float64
        )

    @cached_property
    def narrow(self) -> Any:
        """The type that holds the sums of the stored weights, on any values."""
        network = self.network
        if not isinstance(network, FixedNetwork) or self.wide is np.int64:
            return self.wide
        bounds = (
            max(np.abs(n.weights).sum(axis=1).max(), 2) * float(network.source_format(k).magnitude)
            + np.abs(n.bias).max()
            for k, n in enumerate(self.layers)
            if k
        )
        return np.float32 if max(bounds, default=0) < 1 << 23 else self.wide

    def zero(self, k: int) -> int:
        """Of layer k's outputs, or of the inputs for k = -1."""
        return self.network.source_format(k + 1).zero if isinstance(self.network, FixedNetwork) else 0

    def accumulators(self, k: int, dtype: Any = None) -> Array:
        return np.ascontiguousarray(
            self.trace.accumulators[:, self.network.units_of(k)].T, dtype or self.wide
        )

    def outputs(self, k: int) -> Array:
        """Layer k's, or the inputs for k = -1."""
        if k < 0:
            return np.ascontiguousarray(self.x.T - self.zero(k), self.wide)
        network, own = self.network, self.network.units_of(k)
        raw = (
            self.trace.hidden[:, own]
            if k < network.last
            else network.activate(k, self.trace.accumulators[:, own])
        )
        return np.ascontiguousarray(raw.T - self.zero(k), self.wide)

    def sources(self, k: int) -> Array:
        """`[pattern, value]` that layer k reads, and then the 1 that its biases multiply."""
        span, inputs = self.network.sources(k), self.network.inputs
        values = np.ones((len(self.x), span.stop - span.start + 1), self.wide)
        own = max(inputs - span.start, 0)
        values[:, :own] = self.x[:, :own]
        values[:, own:-1] = self.trace.hidden[:, span.start + own - inputs : span.stop - inputs]
        if zero := self.zero(k - 1):
            values[:, :-1] -= zero
        return values

    @cached_property
    def slack(self) -> Array:
        """Per pattern: how far the order of a float network's sums could move its last accumulators."""
        if self.is_fixed:
            return np.zeros(len(self.x))
        last = self.network.last
        terms = np.maximum(np.abs(self.sources(last)[:, :-1]), 1.0) @ np.abs(self.layers[last].weights).max(
            axis=0
        )
        return np.asarray(
            ROUNDING * self.design.redundancy.summed * (terms + np.abs(self.accumulators(last)).max(axis=0))
        )

    @cached_property
    def output_noise(self) -> Array:
        """`[pattern, output]`: a change within it may come from the order of a float network's sums."""
        if self.is_fixed:
            return np.zeros((len(self.x), self.network.outputs))
        curve = self.network.layers[-1].curve
        acc = self.accumulators(self.network.last).T
        shift = _NOISE * self.slack[:, None]
        outputs = curve(acc)
        moves = np.maximum(np.abs(curve(acc + shift) - outputs), np.abs(curve(acc - shift) - outputs))
        return np.ascontiguousarray(moves + 2 * np.spacing(np.abs(outputs)))

    @property
    def resolves_outputs(self) -> bool:
        """Whether every output that is not zero stands clear of its noise, as a relative error needs."""
        sizes = np.abs(self.outputs(self.network.last).T)
        return not ((sizes > 0) & (self.output_noise > _TOLERABLE_NOISE * sizes)).any()
