"""What a bench is told about its design: a `Layout` of stuckat_top, or a description and a network."""

from typing import Any, NamedTuple

from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.formats.load import load_network
from stuckat.hardware.dut.description import Dut, load_dut
from stuckat.hardware.dut.wiring import Wiring
from stuckat.rtl.layout import Layout
from stuckat.rtl.stages import built_stages
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Network
from stuckat.testbench.bfm import Bfm
from stuckat.testbench.described_bfm import DescribedBfm
from stuckat.testbench.top_bfm import TopBfm

Description = Dut | PathLike
NetworkSource = Network | PathLike


def dut_of(description: Description) -> Dut:
    return description if isinstance(description, Dut) else load_dut(description)


def fixed_of(network: NetworkSource) -> FixedNetwork:
    return require_fixed(network if isinstance(network, Network) else load_network(network), "a bench")


def wiring_of(description: Description, network: NetworkSource | None) -> Wiring:
    if network is None:
        raise InputError("a described design needs its network, as the next argument")
    fixed = fixed_of(network)
    if fixed.redundancy:
        raise InputError(f"a described design runs as it is, so it cannot be {Design(fixed).redundancy}")
    return Wiring(dut_of(description), fixed)


def bfm_of(dut: Any, layout: Layout | Description, network: NetworkSource | None) -> Bfm:
    """The one place that tells the two kinds of design apart."""
    if isinstance(layout, Layout):
        return TopBfm(dut, layout)
    return DescribedBfm(dut, wiring_of(layout, network))


def design_of(given: Design | Network | Description, network: NetworkSource | None) -> Design:
    match given:
        case Design():
            return given
        case Network():
            return Design(fixed_of(given))
    return Design(wiring_of(given, network).network)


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
    fixed = fixed_of(network)
    per_layer = []
    for k, (layer, stage) in enumerate(zip(fixed.layers, built_stages(fixed.stages), strict=True)):
        output = None if layer.scale or layer.thresholds else stage.shift
        per_layer.append(Shifts(fixed.product_shift(k), fixed.bias_shift(k), output, layer.scale))
    return per_layer
