"""`stuckat export`."""

from pathlib import Path

import click

from stuckat.analysis.bringup.export import export
from stuckat.analysis.bringup.portable_files import DEFAULT_FAULTS
from stuckat.cli import parsing
from stuckat.cli.options import choosing, reading, writing
from stuckat.cli.options.reading import Net
from stuckat.cli.output import Output
from stuckat.cli.parsing import FOLDER
from stuckat.formats.tables.roles import TableOptions
from stuckat.report.bringup import export_report
from stuckat.rtl.layout import DEFAULT_SLOTS
from stuckat.spec.geometry import DEFAULT_LANES
from stuckat.spec.redundancy.scheme import Redundancy


@click.command("export", cls=parsing.Command)
@reading.net
@click.argument("data", required=False)
@reading.table
@reading.decision
@reading.allow_saturation
@click.option("-o", "--output", "folder", type=FOLDER, required=True, help="The folder to write.")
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
    net: Net,
    data: str | None,
    table: TableOptions,
    decision: str | None,
    allow_saturation: bool,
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
    patterns = None
    if data:
        network, patterns = net.load_with(data, table, decision, (), allow_saturation)
    else:
        parsing.refuse_given("without DATA", *vars(table), "allow_saturation")
        network = net.load(decision)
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
