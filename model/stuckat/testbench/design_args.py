"""The arguments that tell a testbench about its design: stuckat_top's `Layout`, or a DUT's description and network."""

from typing import Any

from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.formats.load import load_network
from stuckat.hardware.dut.description import Dut, load_dut
from stuckat.hardware.dut.wiring import Wiring
from stuckat.rtl.layout import Layout
from stuckat.spec.design import Design
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Network
from stuckat.testbench.bfm import Bfm
from stuckat.testbench.dut_bfm import DutBfm
from stuckat.testbench.top_bfm import TopBfm

Description = Dut | PathLike
NetworkSource = Network | PathLike


def as_dut(description: Description) -> Dut:
    return description if isinstance(description, Dut) else load_dut(description)


def as_fixed_network(network: NetworkSource) -> FixedNetwork:
    return require_fixed(network if isinstance(network, Network) else load_network(network), "a bench")


def make_wiring(description: Description, network: NetworkSource | None) -> Wiring:
    if network is None:
        raise InputError("a described design needs its network, as the next argument")
    fixed = as_fixed_network(network)
    if fixed.redundancy:
        raise InputError(f"a described design runs as it is, so it cannot be {Design(fixed).redundancy}")
    return Wiring(as_dut(description), fixed)


def make_bfm(top: Any, layout: Layout | Description, network: NetworkSource | None) -> Bfm:
    """The only place that tells stuckat_top from a user's DUT."""
    if isinstance(layout, Layout):
        return TopBfm(top, layout)
    return DutBfm(top, make_wiring(layout, network))


def make_design(source: Design | Network | Description, network: NetworkSource | None) -> Design:
    if isinstance(source, Design):
        return source
    if isinstance(source, Network):
        return Design(as_fixed_network(source))
    return Design(make_wiring(source, network).network)
