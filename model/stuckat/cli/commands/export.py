"""`stuckat export`."""

from pathlib import Path
from typing import Any

import click

from stuckat.analysis.bringup.export import export
from stuckat.analysis.bringup.portable_files import DEFAULT_FAULTS
from stuckat.cli import parsing, paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, reading, writing
from stuckat.cli.options.reading import NetArgument
from stuckat.cli.output import ReportOutput
from stuckat.formats.tables.roles import TableOptions
from stuckat.report.export import export_report
from stuckat.rtl.layout import DEFAULT_SLOTS
from stuckat.spec.geometry import DEFAULT_LANES


@click.command("export", cls=paths.GuardedCommand)
@reading.net
@click.argument("data", required=False)
@reading.table
@reading.decision
@reading.allow_saturation
@Heading.RESULTS.option(
    "-o", "--output", "folder", type=paths.FOLDER, required=True, help="The folder to write."
)
@choosing.hardware(DEFAULT_LANES, f"{DEFAULT_SLOTS}, or 0 if NET has its own protection")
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
@choosing.seed
@writing.output
def command(
    net: NetArgument,
    data: str | None,
    table: TableOptions,
    decision: str | None,
    allow_saturation: bool,
    folder: Path,
    output: ReportOutput,
    **settings: Any,
) -> int:
    dataset = None
    if data:
        network, dataset = net.load_with_data(data, table, decision, (), allow_saturation)
    else:
        parsing.refuse_options("without DATA", *vars(table), "allow_saturation")
        network = net.load(decision)
    exported = export(network, folder, dataset, **settings)
    return output.emit(export_report(exported, folder))
