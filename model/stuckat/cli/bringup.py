"""The commands for an FPGA."""

import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import click
import numpy as np

from stuckat.bringup.diagnosis import compare, diagnose
from stuckat.bringup.export import export
from stuckat.bringup.plain import DEFAULT_FAULTS
from stuckat.cli import options, parsing
from stuckat.cli.options import Inputs, Net
from stuckat.cli.output import Output
from stuckat.cli.parsing import FOLDER
from stuckat.design.geometry import DEFAULT_LANES
from stuckat.errors import progress
from stuckat.faults.kinds import KINDS
from stuckat.files import replacing
from stuckat.fpga.boards import BOARDS, load_board
from stuckat.fpga.synthesis import synthesize
from stuckat.link.identity import BOARD_SLOTS
from stuckat.link.simulated import simulated_board
from stuckat.networks.network import Network
from stuckat.readers.capture import Capture, Holds, load_capture
from stuckat.readers.load import MODEL_SUFFIXES, load_data
from stuckat.readers.roles import TableOptions
from stuckat.readers.words import Radix
from stuckat.redundancy.scheme import Redundancy
from stuckat.report.bringup import comparison_report, diagnosis_report, export_report, synthesis_report
from stuckat.rtl.layout import DEFAULT_SLOTS

Loader = Callable[[Network], Capture]


def _hardware(lanes: int, slots: int) -> parsing.Decorator:
    return parsing.together(
        options.redundancy,
        click.option("--lanes", type=int, help=f"Multipliers in each copy.  [default: {lanes}]"),
        click.option(
            "--slots", type=int, help=f"Faults that each saboteur holds; 0 removes them.  [default: {slots}]"
        ),
        click.option(
            "--all-sites",
            is_flag=True,
            help="Add saboteurs on stored values, tables, thresholds, lines and lanes.",
        ),
        options.hdl,
    )


@click.command("export", cls=parsing.Command)
@options.net
@click.argument("data", required=False)
@options.table
@click.option("-o", "--output", "folder", type=FOLDER, required=True, help="The folder to write.")
@_hardware(DEFAULT_LANES, DEFAULT_SLOTS)
@click.option(
    "--vectors", type=int, metavar="N", help="The most vectors.  [default: all of DATA, or else 32]"
)
@click.option(
    "--compact", is_flag=True, help="Choose few vectors that expose many stuck bits, and measure how many."
)
@click.option(
    "--faults",
    type=int,
    metavar="N",
    help=f"List N stuck bits with their expected outputs.  [default: up to {DEFAULT_FAULTS} with DATA, or else 0]",
)
@click.option("--axi", is_flag=True, help="Add stuckat_axi_top: AXI4-Stream in whole bytes, and AXI4-Lite.")
@options.seed
@options.output
def export_command(
    net: Net,
    data: str | None,
    table: TableOptions,
    folder: Path,
    redundancy: Redundancy | None,
    lanes: int | None,
    slots: int | None,
    all_sites: bool,
    hdl: Path | None,
    vectors: int | None,
    compact: bool,
    faults: int | None,
    axi: bool,
    seed: int,
    output: Output,
) -> int:
    """Write the Verilog, memory images, vectors and a self-checking bench, as a folder that stands alone."""
    if not data:
        parsing.refuse_given("without DATA", *vars(table))
    network = net.load()
    patterns = load_data(data, network, table) if data else None
    result = export(
        network,
        folder,
        patterns,
        redundancy=redundancy,
        lanes=lanes,
        slots=slots,
        all_sites=all_sites,
        hdl=hdl,
        vectors=vectors,
        compact=compact,
        faults=faults,
        axi=axi,
        seed=seed,
    )
    return output.emit(export_report(result, folder))


@click.command("synth", cls=parsing.Command)
@options.net
@click.option(
    "--board", default="icebreaker", help=f"{' or '.join(BOARDS)}, or a TOML file that describes one."
)
@parsing.output_file(
    "The bitstream to write.  [default: NET's name with .bin or .bit, in this folder]", required=False
)
@_hardware(1, BOARD_SLOTS)
@click.option("--keep", type=FOLDER, help="Keep the logs, the netlist and the timing report in this folder.")
@options.seed
@options.output
def synth_command(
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
    """Build a bitstream with Yosys and nextpnr."""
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


@click.command("board", cls=parsing.Command)
@options.net
@_hardware(DEFAULT_LANES, BOARD_SLOTS)
@click.option(
    "--listen",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="The TCP port on 127.0.0.1; 0 takes a free one.",
)
def board_command(
    net: Net,
    redundancy: Redundancy | None,
    lanes: int | None,
    slots: int | None,
    all_sites: bool,
    hdl: Path | None,
    listen: int,
) -> int:
    """Run a simulated board until Ctrl-C, and print the URL to give as --port."""
    board = simulated_board(
        net.load(),
        redundancy=redundancy,
        lanes=lanes,
        slots=slots,
        all_sites=all_sites,
        hdl=hdl,
        listen=listen,
    )
    with board as url, suppress(KeyboardInterrupt):
        click.echo(url)
        signal.pause()
    return 0


def _capture_loader(
    capture: str,
    columns: tuple[str, ...],
    valid: tuple[str, ...],
    radix: str | None,
    holds: str | None,
    capture_header: int | None,
) -> Loader:
    return partial(
        load_capture, capture, columns=columns, valid=valid, radix=radix, holds=holds, header=capture_header
    )


_reading = parsing.group(
    "load",
    _capture_loader,
    click.argument("capture"),
    click.option(
        "--columns",
        multiple=True,
        callback=parsing.names,
        metavar="NAME,...",
        help="The capture's output columns, by name or by number from 1.",
    ),
    click.option(
        "--valid",
        multiple=True,
        callback=parsing.names,
        metavar="NAME,...",
        help="Keep only the capture's rows where none of these columns is 0.",
    ),
    click.option(
        "--radix", type=click.Choice(list(map(str, Radix))), help="[default: told from the capture]"
    ),
    click.option(
        "--holds", type=click.Choice(list(map(str, Holds))), help="[default: told from the capture]"
    ),
    click.option(
        "--capture-header",
        type=click.IntRange(0),
        metavar="LINE",
        help="The capture's header line, or 0 for none.",
    ),
)
_capture = parsing.together(
    options.inputs,
    _reading,
    click.option(
        "--partial", "is_partial", is_flag=True, help="The capture covers only the first patterns of DATA."
    ),
    options.redundancy,
)


@click.command("compare", cls=parsing.Command)
@_capture
@options.checked(options.output)
def compare_command(
    inputs: Inputs, load: Loader, is_partial: bool, redundancy: Redundancy | None, output: Output
) -> int:
    """Check a capture of the raw outputs, the accumulators or the decisions against the model."""
    result = compare(
        inputs.network, inputs.data, load(inputs.network), redundancy=redundancy, partial=is_partial
    )
    return output.emit(comparison_report(result))


@click.command("diagnose", cls=parsing.Command)
@_capture
@click.option("--kind", type=click.Choice(list(KINDS)), help="Try only this fault list.  [default: all]")
@click.option(
    "--lanes", type=int, help=f"Multipliers in each copy of the captured design.  [default: {DEFAULT_LANES}]"
)
@click.option(
    "--suggest",
    type=parsing.OutputPath(),
    help="Save inputs that separate the candidates, as .npz.",
)
@options.seed
@options.output
def diagnose_command(
    inputs: Inputs,
    load: Loader,
    is_partial: bool,
    redundancy: Redundancy | None,
    kind: str | None,
    lanes: int | None,
    suggest: Path | None,
    seed: int,
    output: Output,
) -> int:
    """Find the faults and the usual mistakes that explain a capture, or come nearest."""
    result = diagnose(
        inputs.network,
        inputs.data,
        load(inputs.network),
        kind=kind,
        lanes=lanes,
        redundancy=redundancy,
        partial=is_partial,
        seed=seed,
    )
    if suggest and result.inputs is not None:
        with replacing(suggest) as scratch, scratch.open("wb") as file:
            np.savez(file, x=result.inputs)
        progress.info("wrote %s", suggest)
    return output.emit(diagnosis_report(result))


COMMANDS = (export_command, synth_command, board_command, compare_command, diagnose_command)
