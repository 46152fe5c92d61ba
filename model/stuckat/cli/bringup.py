"""The commands for an FPGA."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import numpy as np

from stuckat.board.identity import BOARD_SLOTS
from stuckat.board.simulated import simulated_board
from stuckat.board.synthesis import synthesize
from stuckat.cli import options, parsing
from stuckat.cli.options import Inputs
from stuckat.cli.output import Output
from stuckat.cli.parsing import FOLDER
from stuckat.errors import progress
from stuckat.files import replacing
from stuckat.readers.capture import Holds, load_capture
from stuckat.readers.load import load_data, load_network
from stuckat.readers.roles import TableOptions
from stuckat.readers.words import Radix
from stuckat.report.bringup import comparison_report, diagnosis_report, export_report, synthesis_report
from stuckat.rtl.layout import DEFAULT_LANES, DEFAULT_SLOTS
from stuckat.studies.bringup.diagnosis import compare, diagnose
from stuckat.studies.bringup.export import export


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
    net: str, data: str | None, table: TableOptions, folder: Path, output: Output, **settings: Any
) -> int:
    """Write the Verilog, memory images, vectors and a self-checking bench, as a folder that stands alone."""
    if not data:
        parsing.refuse_given("without DATA", *vars(table))
    network = load_network(net)
    result = export(network, folder, load_data(data, network, table) if data else None, **settings)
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
def synth_command(net: str, destination: Path | None, output: Output, **settings: Any) -> int:
    """Build a bitstream with Yosys, nextpnr and icepack."""
    bitstream = destination or Path(f"{Path(net).name.removesuffix('.json')}.bin")
    return output.emit(synthesis_report(synthesize(load_network(net), bitstream, **settings), bitstream))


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
def board_command(net: str, **settings: Any) -> int:
    """Run a simulated board until Ctrl-C, and print the URL to give as --port."""
    with simulated_board(load_network(net), **settings) as url, suppress(KeyboardInterrupt):
        click.echo(url)
        signal.pause()
    return 0


_capture = parsing.together(
    options.inputs,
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
    click.option("--partial", is_flag=True, help="The capture covers only the first patterns of DATA."),
    options.redundancy,
)


def _read(inputs: Inputs, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, with the options for reading the capture replaced by the capture."""
    how = {name: settings.pop(name) for name in ("columns", "valid", "radix", "holds")}
    how["header"] = settings.pop("capture_header")
    return settings | {"capture": load_capture(settings["capture"], inputs.network, **how)}


@click.command("compare", cls=parsing.Command)
@_capture
@options.output
def compare_command(inputs: Inputs, output: Output, **settings: Any) -> int:
    """Check a capture of the raw outputs, the accumulators or the decisions against the model."""
    return output.emit(comparison_report(compare(inputs.network, inputs.data, **_read(inputs, settings))))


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
def diagnose_command(inputs: Inputs, suggest: Path | None, output: Output, **settings: Any) -> int:
    """Find the single faults and the usual mistakes that explain a capture."""
    result = diagnose(inputs.network, inputs.data, **_read(inputs, settings))
    if suggest and result.inputs is not None:
        with replacing(suggest) as scratch, scratch.open("wb") as file:
            np.savez(file, x=result.inputs)
        progress.info("wrote %s", suggest)
    return output.emit(diagnosis_report(result))


COMMANDS = (export_command, synth_command, board_command, compare_command, diagnose_command)
