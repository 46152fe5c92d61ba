"""A network with its protection."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.errors import InputError
from stuckat.networks.fixed import FixedLayer, FixedNetwork, require_fixed
from stuckat.networks.network import MAX_REAL, Layer, Network
from stuckat.redundancy.scheme import Redundancy


def largest_magnitude(layer: Layer) -> float:
    weights, bias = np.abs(layer.weights).max(), np.abs(layer.bias).max()
    if isinstance(layer, FixedLayer):
        weights = np.abs(layer.centred(layer.weights)).max() * layer.weight_format.step
        bias = layer.bias_format.real(bias)
    return float(max(weights, bias))


@dataclass(frozen=True, eq=False, init=False)
class Design:
    """A network under a redundancy scheme, by default its own. `w` overrides W, the magnitude of a stuck value."""

    network: Network
    redundancy: Redundancy
    w: float | None

    def __init__(
        self, network: Network, redundancy: Redundancy | None = None, w: float | None = None
    ) -> None:
        vars(self).update(network=network, redundancy=redundancy or Redundancy(**network.redundancy), w=w)
        if self.w is not None and not 0 <= self.w <= MAX_REAL:
            raise InputError(f"W is a magnitude, from 0 to {MAX_REAL:g}; got {self.w}")
        if self.redundancy.is_coded:
            require_fixed(self.network, "a code on the memories")
        if len(tops := self.redundancy.triplicate) not in (0, 1, len(self.network.layers)):
            raise InputError(
                f"give the bits to triplicate for each of {len(self.network.layers)} layers; got {len(tops)}"
            )
        if isinstance(self.network, FixedNetwork):
            self.network.accumulator_bits(self.network.last, self.redundancy.summed)

    @cached_property
    def stuck_magnitude(self) -> float:
        """W: the largest magnitude among one copy's weights and biases, unless it was given."""
        return max(map(largest_magnitude, self.network.layers)) if self.w is None else self.w

    @property
    def stored_bits(self) -> int:
        """Of all weights and biases, with their check bits, in all copies."""
        network, total = require_fixed(self.network, "counting stored bits"), 0
        for k, layer in enumerate(network.layers):
            for words, format in (
                (layer.weights.size, layer.weight_format),
                (layer.units, layer.bias_format),
            ):
                total += words * (format.bits + self.redundancy.code(k, format.bits).check_bits)
        return self.redundancy.copies * total
