"""A replicated network as one plain network, as Phatak and Koren draw it."""

from dataclasses import replace

import numpy as np

from stuckat.errors import InputError
from stuckat.networks.fixed import FixedNetwork
from stuckat.networks.network import MAX_PARAMETERS, Decision, Layer, Network


def flatten(network: Network, groups: int) -> Network:
    """Repeat the hidden units `groups` times, and scale the output biases to match.

    Continuous outputs are scaled back by 1 / groups. The result computes what replication does, but its
    registers differ: each output bias is one register, and the groups are joined by links of weight 0.
    """
    if isinstance(network, FixedNetwork):
        raise InputError(
            "only a float network can be flattened; flatten its float original and quantize that"
        )
    if (
        groups**2 * sum(layer.weights.size for layer in network.layers[1:-1]) + groups * network.parameters
        > MAX_PARAMETERS
    ):
        raise InputError(f"{groups} groups would be past the limit of {MAX_PARAMETERS:,} parameters")
    layers = []
    for k, layer in enumerate(network.layers):
        is_last, sources = k == network.last, network.sources(k)
        edges = [
            edge
            for edge in (0, *(network.inputs + n for n in network.first_unit))
            if sources.start < edge < sources.stop
        ]
        blocks = np.split(
            layer.weights, np.array(edges, int) - sources.start, axis=1
        )  # one for each layer read
        wiring = np.ones((1, groups)) if is_last else np.eye(groups)
        shared = wiring.sum(axis=1, keepdims=True)  # the inputs are not repeated
        weights = np.hstack(
            [np.kron(shared if n == sources.start == 0 else wiring, b) for n, b in enumerate(blocks)]
        )
        scale = 1 / groups if is_last and network.decision is Decision.NONE else 1
        layers.append(
            Layer(scale * weights, scale * np.kron(shared[:, 0], layer.bias), layer.activation, layer.reads)
        )
    return replace(network, layers=layers, redundancy={})
