"""Giving an imported network what its training script did outside the graph."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stuckat.errors import InputError
from stuckat.spec.fixedpoint.activations import Clamp, SCurve
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.labels import class_labels
from stuckat.spec.networks.network import DecidesOn, Decision, Label, Network, Scaling


def with_decision(network: Network, decision: Decision) -> Network:
    """For an imported model, which chooses a class on its outputs. Those may tie or fall, as a ReLU's do."""
    curve = network.layers[-1].curve
    decides_on = network.decides_on
    if not isinstance(network, FixedNetwork):
        ranks_as_sums = decision is not Decision.ARGMAX or curve == Clamp() or isinstance(curve, SCurve)
        decides_on = DecidesOn.ACCUMULATORS if ranks_as_sums else DecidesOn.OUTPUTS
    return replace(network, decision=decision, decision_is_guess=False, decides_on=decides_on)


def with_interface(
    network: Network, *, divide_by: float | None = None, labels: Sequence[Label] | None = None
) -> Network:
    """The same layers, with the inputs divided before any scaling that it has, and with the classes named."""
    if divide_by is not None:
        if not math.isfinite(divide_by) or divide_by == 0:
            raise InputError(f"cannot divide the inputs by {divide_by}")
        old = network.scaling or Scaling(np.zeros(network.inputs), np.ones(network.inputs))
        network = replace(network, scaling=Scaling(old.offset * divide_by, old.scale / divide_by))
    if labels is None:
        return network
    return replace(network, labels=class_labels(labels), decision_is_guess=False)
