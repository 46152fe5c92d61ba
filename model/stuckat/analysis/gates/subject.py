"""From what a user names to a prepared netlist."""

from collections.abc import Sequence

from stuckat.analysis.gates.no_network import prepare_without_network
from stuckat.analysis.gates.prepare import PreparedNetlist, Reducer, prepare_netlist
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.hardware.dut.description import Dut, as_dut
from stuckat.spec.criteria import criterion_of
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.dataset import Data, as_dataset, chosen_rows
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy


def prepare_gates(
    network: Network | None,
    data: Data,
    *,
    redundancy: Redundancy | None = None,
    lanes: int | None = None,
    dut: PathLike | Dut | None = None,
    max_error: float | None = None,
    rows: Sequence[int] | None = None,
    input_format: Format | str | None = None,
    beats: int | None = None,
    reduce: Reducer | None = None,
) -> tuple[PreparedNetlist, Array]:
    """The netlist, prepared on some rows of the data, by default all; and those rows."""
    x = as_dataset(data).x
    chosen = chosen_rows(rows, len(x))
    if dut is not None and lanes:
        raise InputError("--lanes is for stuckat's own RTL, and has no effect with --dut")
    if network is None:
        if dut is None:
            raise InputError("give NET and DATA; only with --dut can the network be left out")
        if redundancy or max_error is not None:
            raise InputError("--max-error and the redundancy options need a network")
        return prepare_without_network(as_dut(dut), x[chosen], input_format, beats, reduce), chosen
    if input_format or beats:
        raise InputError("--beats, like an input format, is for a design with no network")
    fixed = require_fixed(network, "a netlist")
    design = Design(fixed, redundancy, None, lanes, criterion_of(max_error, None))
    return prepare_netlist(
        design, fixed.encode(x[chosen]), None if dut is None else as_dut(dut), reduce
    ), chosen
