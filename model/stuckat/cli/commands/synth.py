"""`stuckat synth`."""

from pathlib import Path
from typing import Any

import click

from stuckat.analysis.bitstream.verify import synthesize_and_verify
from stuckat.cli import paths
from stuckat.cli.options import choosing, reading, writing
from stuckat.cli.options.reading import NetArgument
from stuckat.cli.output import ReportOutput
from stuckat.formats.load import MODEL_SUFFIXES
from stuckat.hardware.fpga.boards import BOARDS, load_board
from stuckat.hardware.fpga.synthesis import synthesize
from stuckat.hardware.link.identity import BOARD_SLOTS
from stuckat.report.export import synthesis_report, with_verification


@click.command("synth", cls=paths.GuardedCommand)
@reading.net
@click.option(
    "--board", default="icebreaker", help=f"{' or '.join(BOARDS)}, or a TOML file that describes one."
)
@paths.output_file(
    "The bitstream to write.  [default: NET's name with .bin or .bit, in this folder]", required=False
)
@choosing.hardware(1, f"{BOARD_SLOTS}, or 0 if NET has its own protection")
@click.option(
    "--keep", type=paths.FOLDER, help="Keep the logs, the netlist and the timing report in this folder."
)
@click.option(
    "--verify",
    is_flag=True,
    help="Recover the design from the .bin, and check it through its UART in simulation.",
)
@choosing.seed
@writing.output
def command(
    net: NetArgument,
    board: str,
    destination: Path | None,
    verify: bool,
    output: ReportOutput,
    **settings: Any,
) -> int:
    path = Path(net.net)
    name = path.stem if path.suffix.lower() in (".json", *MODEL_SUFFIXES) else path.name
    bitstream = destination or Path(f"{name}{load_board(board).family.suffix}")
    if verify:
        synthesis, verification = synthesize_and_verify(net.load(), bitstream, board=board, **settings)
        return output.emit(with_verification(synthesis_report(synthesis, bitstream), verification, bitstream))
    synthesis = synthesize(net.load(), bitstream, board=board, **settings)
    return output.emit(synthesis_report(synthesis, bitstream))
