"""How wide each layer's accumulator is, and how wide some data needs it."""

from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.formats import MIN_BITS
from stuckat.spec.golden import forward
from stuckat.spec.networks.fixed import FixedNetwork


@dataclass(frozen=True)
class AccumulatorWidth:
    """Only complete sums count: in two's complement, a partial sum that wraps comes back."""

    bits: int  # of the layer's accumulator format or, without one, `any_contents`
    frac: int
    any_contents: int  # the bits with which no sum wraps, whatever the registers contain
    needed: int  # the bits with which no sum wraps on the data
    wraps: int  # how many sums wrap on the data

    @classmethod
    def of(cls, network: FixedNetwork, k: int, sums: Array) -> "AccumulatorWidth":
        """`sums` are layer k's, before they wrap."""
        format = network.layers[k].accumulator_format
        any_contents = network.sum_bits(k)
        bits = format.bits if format else any_contents
        magnitude = max(int(sums.max()), ~int(sums.min()))
        needed = max(magnitude.bit_length() + 1, MIN_BITS)
        wraps = int(np.count_nonzero(format.of_word(sums) != sums)) if format else 0
        return cls(bits, network.accumulator_frac(k), any_contents, needed, wraps)

    @property
    def narrowest(self) -> str:
        """The format that changes no result on the data."""
        return f"s{self.needed}/{self.frac}"


def layer_sums(network: FixedNetwork, x: Array) -> list[Array]:
    """Each layer's sums before they wrap, on raw patterns."""
    values = np.hstack([x, forward(network, x).hidden])
    return [
        network.sums(k, values[:, network.sources(k)], layer.weights, layer.bias)
        for k, layer in enumerate(network.layers)
    ]


def accumulator_widths(network: FixedNetwork, x: Array) -> list[AccumulatorWidth]:
    return [AccumulatorWidth.of(network, k, sums) for k, sums in enumerate(layer_sums(network, x))]
