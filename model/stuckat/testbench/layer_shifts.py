"""The shifts that line up each layer's fixed-point formats, for a DUT's parameters."""

from typing import NamedTuple

from stuckat.rtl.stages import built_stages
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.testbench.design_args import NetworkSource, as_fixed_network


class Shifts(NamedTuple):
    """Each product goes right by `product` bits, the bias left by `bias`, and the sum right by `output`.

    That gives the output, or the bin of a table. A layer with a `scale` or thresholds has no `output` shift.
    """

    product: int
    bias: int
    output: int | None
    scale: Scale | None


def shifts(network: NetworkSource) -> list[Shifts]:
    """Each layer's shifts, for a design's parameters."""
    fixed = as_fixed_network(network)
    per_layer = []
    for k, (layer, stage) in enumerate(zip(fixed.layers, built_stages(fixed.stages), strict=True)):
        output = None if layer.scale or layer.thresholds else stage.shift
        per_layer.append(Shifts(fixed.product_shift(k), fixed.bias_shift(k), output, layer.scale))
    return per_layer
