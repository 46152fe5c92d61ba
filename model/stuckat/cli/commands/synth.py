"""`stuckat synth`."""

from pathlib import Path

import click

from stuckat.cli import parsing
from stuckat.cli.options import choosing, reading, writing
from stuckat.cli.options.reading import Net
from stuckat.cli.output import Output
from stuckat.cli.parsing import FOLDER
from stuckat.formats.load import MODEL_SUFFIXES
from stuckat.hardware.fpga.boards import BOARDS, load_board
from stuckat.hardware.fpga.synthesis import synthesize
from stuckat.hardware.link.identity import BOARD_SLOTS
from stuckat.report.bringup import synthesis_report
from stuckat.spec.redundancy.scheme import Redundancy


@click.command("synth", cls=parsing.Command)
@reading.net
@click.option(
    "--board", default="icebreaker", help=f"{' or '.join(BOARDS)}, or a TOML file that describes one."
)
@parsing.output_file(
    "The bitstream to write.  [default: NET's name with .bin or .bit, in this folder]", required=False
)
@choosing.hardware(1, f"{BOARD_SLOTS}, or 0 if NET has its own protection")
@click.option("--keep", type=FOLDER, help="Keep the logs, the netlist and the timing report in this folder.")
@choosing.seed
@writing.output
def command(
    net: Net,
    board: str,
    keep: Path | None,
    destination: Path | None,
    redundancy: Redundancy | None,
    lanes: int | None,
    slots: int | None,
    all_sites: bool,
    hdl: Path | None,
    seed: int,
    output: Output,
) -> int:
    path = Path(net.net)
    name = path.stem if path.suffix.lower() in (".json", *MODEL_SUFFIXES) else path.name
    bitstream = destination or Path(f"{name}{load_board(board).family.suffix}")
    result = synthesize(
        net.load(),
        bitstream,
        board=board,
        keep=keep,
        redundancy=redundancy,
        lanes=lanes,
        slots=slots,
        all_sites=all_sites,
        hdl=hdl,
        seed=seed,
    )
    return output.emit(synthesis_report(result, bitstream))
