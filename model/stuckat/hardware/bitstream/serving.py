"""A simulated board that runs the design in a bitstream, so that bring-up is rehearsed on the very file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stuckat.errors import CheckError
from stuckat.files import PathLike, scratch_folder
from stuckat.formats.load import input_file
from stuckat.hardware.bitstream.cells import ChipPorts
from stuckat.hardware.bitstream.configuration import board_pads, read_bitstream
from stuckat.hardware.bitstream.recovering import RecoveredChip
from stuckat.hardware.fpga.boards import load_board
from stuckat.hardware.gates.verilog import netlist_text
from stuckat.hardware.link.simulated import serving
from stuckat.hardware.tools.build import Build
from stuckat.steps import step

_RECOVERING_SECONDS = 3.0  # nominal
_LONGEST_INFERENCE = 150_000  # cycles, for weights that fit an iCE40


@contextmanager
def recovered_board(bitstream: PathLike, board: PathLike = "icebreaker", listen: int = 0) -> Iterator[str]:
    """Yield the URL to give as a board's port. Raises `CheckError` if the bitstream holds no sound design."""
    described = load_board(board)
    pads, pins = board_pads(described), described.pins
    with input_file(bitstream, "bitstream") as path:
        configuration = read_bitstream(path, described)
    ports = ChipPorts(pads[pins.clk], {"rx": [pads[pins.rx]]}, {"tx": [pads[pins.tx]]})
    with step(f"recovering the design from {Path(bitstream).name}", _RECOVERING_SECONDS):
        chip = RecoveredChip(configuration, ports)
    for pin, pad in pads.items():
        if chip.is_output(pad) and pin not in (pins.tx, *described.held_high.values()):
            raise CheckError(f"it drives pin {pin}, which is no output of the board's")
    netlist = chip.netlist("stuckat_board", chip.inputs, chip.outputs)
    with scratch_folder() as folder:
        source = folder / "stuckat_board.v"
        source.write_text(netlist_text(netlist))
        with serving(Build([source], folder), listen, described.clocks_per_bit, _LONGEST_INFERENCE) as url:
            yield url
