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
from stuckat.cli import options, parsing
from stuckat.cli.options import Inputs
from stuckat.cli.output import Output
from stuckat.cli.parsing import FOLDER
from stuckat.errors import progress
from stuckat.files import replacing
from stuckat.fpga.synthesis import synthesize
from stuckat.link.identity import BOARD_SLOTS
from stuckat.link.simulated import simulated_board
from stuckat.networks.network import Network
from stuckat.readers.capture import Capture, Holds, load_capture
from stuckat.readers.load import load_data, load_network
from stuckat.readers.roles import TableOptions
from stuckat.readers.words import Radix
from stuckat.redundancy.scheme import Redundancy
from stuckat.report.bringup import comparison_report, diagnosis_report, export_report, synthesis_report
from stuckat.rtl.layout import DEFAULT_LANES, DEFAULT_SLOTS

Loader = Callable[[Network], Capture]


def _hardware(lanes: int, slots: int) -> parsing.Decorator:
    return parsing.together(
        options.redundancy,
        click.option("--lanes", type=int, default=lanes, help="Multipliers in each copy."),
        click.option(
            "--slots", type=int, default=slots, help="Faults that each saboteur holds; 0 removes them."
        ),
    )


@click.command("export", cls=parsing.Command)
@click.argument("net")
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
@options.seed
@options.output
def export_command(
    net: str,
    data: str | None,
    table: TableOptions,
    folder: Path,
    redundancy: Redundancy | None,
    lanes: int,
    slots: int,
    vectors: int | None,
    compact: bool,
    seed: int,
    output: Output,
) -> int:
    """Write the Verilog, memory images, vectors and a self-checking bench, as a folder that stands alone."""
    if not data:
        parsing.refuse_given("without DATA", *vars(table))
    network = load_network(net)
    patterns = load_data(data, network, table) if data else None
    result = export(
        network,
        folder,
        patterns,
        redundancy=redundancy,
        lanes=lanes,
        slots=slots,
        vectors=vectors,
        compact=compact,
        seed=seed,
    )
    return output.emit(export_report(result, folder))


@click.command("synth", cls=parsing.Command)
@click.argument("net")
@click.option("--board", default="icebreaker", help="A board's name, or a TOML file that describes one.")
@parsing.output_file(
    "The bitstream to write.  [default: NET's name with .bin, in this folder]", required=False
)
@_hardware(1, BOARD_SLOTS)
@options.seed
@options.output
def synth_command(
    net: str,
    board: str,
    destination: Path | None,
    redundancy: Redundancy | None,
    lanes: int,
    slots: int,
    seed: int,
    output: Output,
) -> int:
    """Build a bitstream with Yosys, nextpnr and icepack."""
    bitstream = destination or Path(f"{Path(net).name.removesuffix('.json')}.bin")
    result = synthesize(
        load_network(net), bitstream, board=board, redundancy=redundancy, lanes=lanes, slots=slots, seed=seed
    )
    return output.emit(synthesis_report(result, bitstream))


@click.command("board", cls=parsing.Command)
@click.argument("net")
@_hardware(DEFAULT_LANES, BOARD_SLOTS)
@click.option(
    "--listen",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="The TCP port on 127.0.0.1; 0 takes a free one.",
)
def board_command(net: str, redundancy: Redundancy | None, lanes: int, slots: int, listen: int) -> int:
    """Run a simulated board until Ctrl-C, and print the URL to give as --port."""
    board = simulated_board(load_network(net), redundancy=redundancy, lanes=lanes, slots=slots, listen=listen)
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
@options.output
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
@options.kind()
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
    suggest: Path | None,
    seed: int,
    output: Output,
) -> int:
    """Find the single faults and the usual mistakes that explain a capture."""
    result = diagnose(
        inputs.network,
        inputs.data,
        load(inputs.network),
        kind=kind,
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
