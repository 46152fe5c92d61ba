"""Sending a faulty copy's accumulators through the real combiner, beside healthy copies."""

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.packing import Packed
from stuckat.networks.network import Network
from stuckat.redundancy.scheme import Redundancy


class Voter:
    """Scores inferences as `scheme` combines them, against its own fault-free result."""

    def __init__(self, network: Network, scheme: Redundancy, net: Packed, errors: bool) -> None:
        self._network, self._scheme, self._net, self._errors = network, scheme, net, errors
        self._healthy = net.acc[:, -network.outputs :]
        self._combined = scheme.combine(np.stack([self._healthy] * scheme.copies))[0]
        self._decisions = network.decide(self._combined)
        self._outputs = self._activated(self._combined)

    def _activated(self, combined: Array) -> Array:
        return self._network.activate(self._network.last, self._scheme.mean(combined))

    def scores(self, patterns: Array, changes: Array, copies: Array | int) -> dict[str, Array]:
        """What each inference adds to the engine's counts, when one of `copies` has its accumulators changed."""
        net, stacked = self._net, np.stack([self._healthy[patterns]] * self._scheme.copies)
        stacked[copies, np.arange(len(patterns))] += changes
        combined = self._scheme.combine(stacked)[0]
        decisions, before = self._network.decide(combined), self._decisions[patterns]

        def gain(now: Array, before: Array, wanted: Array) -> Array:
            return np.asarray((now == wanted).all(axis=1).astype(np.int32) - (before == wanted).all(axis=1))

        scores = {"wrong": (decisions != before).sum(axis=1)}
        if net.expected.size:
            scores["gained"] = gain(decisions, before, net.expected[patterns])
        if net.reference.size and net.of_accumulators:
            scores["matching"] = gain(combined, self._combined[patterns], net.reference[patterns])
        elif net.reference.size:
            scores["matching"] = gain(
                self._activated(combined), self._outputs[patterns], net.reference[patterns]
            )
        if self._errors:
            healthy = self._outputs[patterns]
            error = (self._activated(combined) - healthy).astype(np.float64)
            scores["squared"] = (error**2).sum(axis=1)
            scores["relative"] = np.abs(error / np.where(healthy == 0, np.inf, healthy)).sum(axis=1)
        return scores
