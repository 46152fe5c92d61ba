"""Giving an imported network what its training script did outside the graph."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stuckat.errors import InputError
from stuckat.networks.labels import class_labels
from stuckat.networks.network import Label, Network, Scaling


def with_interface(
    network: Network, *, divide_by: float | None = None, labels: Sequence[Label] | None = None
) -> Network:
    """The same layers, with the inputs divided before any scaling that it has, and with the classes named."""
    if divide_by is not None:
        if not math.isfinite(divide_by) or divide_by == 0:
            raise InputError(f"cannot divide the inputs by {divide_by}")
        old = network.scaling or Scaling(np.zeros(network.inputs), np.ones(network.inputs))
        network = replace(network, scaling=Scaling(old.offset * divide_by, old.scale / divide_by))
    return network if labels is None else replace(network, labels=class_labels(labels))
