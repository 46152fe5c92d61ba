"""From Verilog to a placed design: its netlist as the configuration has it, and the flips of that."""

import shutil
from dataclasses import dataclass, field, fields

from stuckat.errors import CheckError
from stuckat.files import PathLike, scratch_folder
from stuckat.hardware.bitstream.cells import ChipPorts
from stuckat.hardware.bitstream.configuration import Configuration, board_database, parse_configuration
from stuckat.hardware.bitstream.flips import Flips, add_noise, list_flips
from stuckat.hardware.bitstream.pinning import assign_pins, placed_ports
from stuckat.hardware.bitstream.recovering import RecoveredChip
from stuckat.hardware.fpga.boards import BoardDescription, load_board
from stuckat.hardware.fpga.ice40 import Ice40
from stuckat.hardware.fpga.synthesis import (
    MAPPING_SECONDS,
    Synthesis,
    check_keep,
    checked_board,
    count_cells,
    keeping,
    place,
)
from stuckat.hardware.gates.from_yosys import reduce_to_gates
from stuckat.hardware.gates.netlist import CellKind, Netlist, Nets
from stuckat.hardware.tools.yosys import TopModule, mapping_steps, run_yosys
from stuckat.steps import step

_DECODING_SECONDS_PER_CELL = 0.002


@dataclass(frozen=True, eq=False)
class Placement:
    board: BoardDescription
    configuration: Configuration
    ports: ChipPorts
    cost: Synthesis


@dataclass(frozen=True, eq=False)
class PlacedNetlist(Netlist):
    placement: Placement = field(kw_only=True)
    flips: Flips = field(kw_only=True)


def place_design(
    top: TopModule, board: BoardDescription, seed: int, keep: PathLike | None
) -> tuple[Placement, str]:
    """The design alone, without any adapter. Yosys's warnings come too."""
    steps = [f"delete {top.name}", "hierarchy -auto-top", f"rename -top {top.name}"] if top.instance else []
    with step(f"mapping the design to the {board.device}", MAPPING_SECONDS):
        warnings = run_yosys(top, steps + mapping_steps(top.name, board.family.synth_command(board.device)))
    with scratch_folder() as folder, keeping(folder, keep):
        shutil.copy(top.build.home / "netlist.json", folder)
        cost = count_cells(board.family, folder, cycles=0)
        pinout = assign_pins(folder / "netlist.json", board, top.clock)
        cost = place(cost, board, pinout.pins, folder, seed)
        if cost.problem:
            raise CheckError(f"the design does not work on the {board.device}: {cost.problem}")
        configuration = parse_configuration((folder / "placed.asc").read_text("latin-1"))
        ports = placed_ports(pinout, board, folder / "routed.json")
    return Placement(board, configuration, ports, cost), warnings


def _within_adapter(chip: RecoveredChip, top: TopModule) -> tuple[dict[str, Nets], dict[str, Nets]]:
    """Put the adapter's gates around the chip, and return their inputs and outputs."""
    prefix, builder = f"{top.instance}.", chip.builder
    adapter, _ = reduce_to_gates(
        top, [f"expose -evert {top.name}/{top.instance}", f"hierarchy -top {top.name}"]
    )
    inputs = {
        port: tuple(builder.new_net() for _ in nets)
        for port, nets in adapter.inputs.items()
        if not port.startswith(prefix)
    }
    from_chip = {prefix + port: nets for port, nets in chip.outputs.items()}
    outputs = builder.add_netlist(adapter, inputs | from_chip, "adapter.")
    for port, nets in chip.inputs.items():
        for source, net in zip(outputs[prefix + port], nets, strict=True):
            builder.add(CellKind.PIN, source, output=net, module=None)
    return inputs, {port: nets for port, nets in outputs.items() if not port.startswith(prefix)}


def placed_netlist(top: TopModule, placement: Placement, seed: int) -> PlacedNetlist:
    """It has the ports of `top`."""
    chip = RecoveredChip(placement.configuration, placement.ports)
    inputs, outputs = _within_adapter(chip, top) if top.instance else (chip.inputs, chip.outputs)
    noise = add_noise(chip.builder, seed)
    flips, netlist = list_flips(chip, chip.netlist(top.name, inputs, outputs, (*chip.taps, noise)), noise)
    parts = {part.name: getattr(netlist, part.name) for part in fields(netlist)}
    return PlacedNetlist(**parts, placement=placement, flips=flips)


@dataclass(frozen=True)
class OnBoard:
    """It makes a netlist of some Verilog by way of a board's chip. The folder `keep` receives the tools' files."""

    board: BoardDescription
    seed: int = 0
    keep: PathLike | None = None

    def __call__(self, top: TopModule) -> tuple[Netlist, str]:
        placement, warnings = place_design(top, self.board, self.seed, self.keep)
        with step(
            "decoding the configuration", _DECODING_SECONDS_PER_CELL * (placement.cost.logic_cells or 0)
        ):
            return placed_netlist(top, placement, self.seed), warnings


def can_be_read(name: PathLike) -> bool:
    """Whether a board's configuration can."""
    return isinstance(load_board(name).family, Ice40)


def on_board(name: PathLike, seed: int = 0, keep: PathLike | None = None) -> OnBoard:
    """A bad board or folder, another family and a missing database are refused at once."""
    board_database(load_board(name))
    check_keep(keep)
    return OnBoard(checked_board(name), seed, keep)
