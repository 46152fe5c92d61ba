"""`stuckat extract`."""

from pathlib import Path

import click

from stuckat.analysis.extracting.fit import fit_arithmetic
from stuckat.analysis.extracting.words import extract
from stuckat.analysis.quantizing.names import FormatChoice
from stuckat.cli import parsing, paths
from stuckat.cli.options import choosing, reading, writing
from stuckat.cli.output import ReportOutput
from stuckat.errors import InputError
from stuckat.formats.load import load_data, load_network
from stuckat.formats.network_file import save_network
from stuckat.formats.tables.roles import TableOptions
from stuckat.hardware.dut.description import load_dut
from stuckat.report.extraction import extraction_report


@click.command("extract", cls=paths.GuardedCommand)
@click.argument("dut", metavar="DUT.toml", type=paths.PATH)
@click.argument("data", required=False)
@paths.output_file("The network file to write.")
@click.option(
    "--sizes", callback=parsing.integers, metavar="N,...", help="The inputs, and each layer's units."
)
@choosing.formats
@click.option(
    "--activation",
    "activations",
    multiple=True,
    metavar="NAME",
    help="The hidden layers' activation; or repeat it for every layer.  [default: relu, and a linear last layer]",
)
@click.option(
    "--image",
    "images",
    multiple=True,
    callback=parsing.assignments,
    metavar="NAME=FILE",
    help="A memory that is not under [registers]: layer0.weight=w0.hex, layer0.table=t.mem or layer1.bias=net.c:b1.",
)
@click.option(
    "--network", "net", metavar="NET", help="Keep this network's words, and only fit its arithmetic."
)
@reading.decision
@reading.table
@choosing.seed
@writing.output
def command(
    dut: Path,
    data: str | None,
    destination: Path,
    sizes: tuple[int, ...],
    formats: dict[str, FormatChoice],
    activations: tuple[str, ...],
    images: dict[str, str],
    net: str | None,
    decision: str | None,
    table: TableOptions,
    seed: int,
    output: ReportOutput,
) -> int:
    if not (net or sizes):
        raise InputError("give --sizes and the formats, or a --network to fit")
    design = load_dut(dut)
    if net:
        parsing.refuse_options("with --network", "sizes", "formats", "activations", "images")
        network = load_network(net, decision=decision)
    else:
        network = extract(design, sizes, formats, activations=activations, decision=decision, images=images)
    result = fit_arithmetic(network, design, load_data(data, network, table) if data else None, seed)
    should_write = result.fits or not destination.exists()
    if should_write:
        save_network(result.network, destination)
    return output.emit(extraction_report(result, destination, should_write))
