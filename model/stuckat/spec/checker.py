"""Self-check: a checker beside the one copy computes every sum of products again, modulo 31."""

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Network, Reads
from stuckat.spec.signals import Signal, Tap

RESIDUE_BITS = 5


def residue(numbers: Array) -> Array:
    """The twin of hdl/stuckat_residue.v."""
    return numbers % ((1 << RESIDUE_BITS) - 1)


def require_exact_sums(network: Network) -> None:
    """A residue cannot follow bits that are dropped."""
    fixed = require_fixed(network, "self-check")
    for k in range(len(fixed.layers)):
        if fixed.product_shift(k) or fixed.wraps(k):
            cause = "rounds each product" if fixed.product_shift(k) else "has a sum that can wrap"
            raise InputError(f"self-check needs exact sums, and layer {k} {cause}; use --tmr")


class Checker:
    """It borrows the checked copy's sums of products, and has its own of everything else, without faults."""

    def __init__(self, network: FixedNetwork, faults: Tap) -> None:
        self._network = network
        self._faults = faults
        self._biases: list[Array] = []  # of each layer, as the copy read them
        self._accumulators: list[Array] = []  # as the copy added them up, before any fault of a node

    def watch(self, k: int, signal: Signal, values: Array) -> Array:
        """The checked copy's tap. It applies the faults, and keeps what the checker borrows."""
        faulty = self._faults(k, signal, values)
        if signal is Signal.BIASES:
            self._biases.append(faulty)
        elif signal is Signal.ACCUMULATORS:
            self._accumulators.append(values)
        return faulty

    def alarms(self, x: Array, hidden: Array, last_acc: Array, outputs: Array) -> Array:
        """`[pattern, 1]`: whether any comparison fails, given what the copy that was watched gave."""
        network = self._network
        differences = []
        values = [x]
        for k, layer in enumerate(network.layers):
            products = self._accumulators[k] - (self._biases[k] << network.bias_shift(k))
            acc = products + (layer.bias << network.bias_shift(k))
            inputs = np.hstack(values) if layer.reads is Reads.ALL else values[-1]
            recomputed = network.accumulate(k, inputs, layer.weights, layer.bias)
            differences.append(residue(acc) != residue(recomputed))
            values.append(network.activate(k, acc))
        differences.append(acc != last_acc)
        differences.append(np.hstack(values[1:]) != np.hstack([hidden, outputs]))
        return np.asarray(np.hstack(differences).any(axis=1, keepdims=True))
