"""A replicated network as one plain network, as Phatak and Koren draw it."""

from dataclasses import replace

import numpy as np

from stuckat.errors import InputError
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import MAX_PARAMETERS, Decision, Layer, Network, Reads


def flatten(network: Network, groups: int) -> Network:
    """Repeat the hidden units `groups` times, and scale the output biases to match.

    Continuous outputs are scaled back by 1 / groups. The result computes what replication does, but its
    registers differ: each output bias is one register, and the groups are joined by links of weight 0.
    """
    if isinstance(network, FixedNetwork):
        raise InputError(
            "only a float network can be flattened; flatten its float original and quantize that"
        )
    between_hidden = sum(layer.weights.size for layer in network.layers[1:-1])
    if groups**2 * between_hidden + groups * network.parameters > MAX_PARAMETERS:
        raise InputError(f"{groups} groups would be past the limit of {MAX_PARAMETERS:,} parameters")
    layers = [_flat_layer(network, k, groups) for k in range(len(network.layers))]
    return replace(network, layers=layers, redundancy={})


def _flat_layer(network: Network, k: int, groups: int) -> Layer:
    layer = network.layers[k]
    # `[its group, the group that it reads]`. The one last layer reads all groups, and a hidden group its own.
    from_hidden = np.ones((1, groups)) if k == network.last else np.eye(groups)
    from_inputs = from_hidden.sum(axis=1, keepdims=True)  # the inputs are not repeated

    sources = [
        (network.inputs, from_inputs),
        *((earlier.units, from_hidden) for earlier in network.layers[:k]),
    ]
    if layer.reads is Reads.PREVIOUS:
        sources = sources[-1:]
    blocks = []
    start = 0
    for width, links in sources:
        blocks.append(np.kron(links, layer.weights[:, start : start + width]))
        start += width
    bias = np.kron(from_inputs[:, 0], layer.bias)

    scale = 1 / groups if k == network.last and network.decision is Decision.NONE else 1
    return Layer(scale * np.hstack(blocks), scale * bias, layer.activation, layer.reads)
