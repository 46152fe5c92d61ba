"""`stuckat reproduce`."""

from pathlib import Path

import click

from stuckat.analysis.studies.papers.phatak_koren import reproduce_phatak_koren
from stuckat.analysis.studies.papers.singh import reproduce_singh
from stuckat.cli import parsing
from stuckat.cli.options import choosing, running, writing
from stuckat.cli.output import Output
from stuckat.cli.parsing import FOLDER, PATH
from stuckat.errors import progress
from stuckat.faults.targets import Target
from stuckat.files import check_folder
from stuckat.report.figures import FORMATS
from stuckat.report.papers import save_folder
from stuckat.report.phatak_koren import phatak_koren_report
from stuckat.report.singh import singh_report


@click.command("reproduce", cls=parsing.Command)
@click.argument("paper", type=click.Choice(["phatak-koren", "singh"]))
@click.option(
    "-o",
    "--output",
    "folder",
    type=FOLDER,
    help="The folder for the figures and tables.  [default: reproduced-PAPER]",
)
@click.option("--quick", is_flag=True, help="Fewer seeds, and a smaller NETtalk network.")
@click.option("--data-dir", type=PATH, help="The folder with the Vowel and NETtalk files.")
@click.option("--format", type=click.Choice(FORMATS), default="png", help="Of the figures.")
@choosing.seed
@running.target("verilator", takes_dut=False)
@writing.output_with_plots
def command(
    paper: str,
    folder: Path | None,
    format: str,
    quick: bool,
    data_dir: Path | None,
    seed: int,
    on: Target,
    output: Output,
) -> int:
    folder = folder or Path(f"reproduced-{paper}")
    check_folder(folder)
    if paper == "singh":
        on_rtl = ("on", "lanes", "hdl", "waves", "timeout", "port", "baud")
        parsing.refuse_given(
            "on singh, which runs built-in functions on the float model", "data_dir", *on_rtl
        )
        report = singh_report(reproduce_singh(quick=quick, seed=seed))
    else:
        report = phatak_koren_report(reproduce_phatak_koren(quick=quick, data_dir=data_dir, on=on, seed=seed))
    save_folder(report, folder, format)
    progress.info("wrote the figures and tables to %s", folder)
    return output.emit(report)
