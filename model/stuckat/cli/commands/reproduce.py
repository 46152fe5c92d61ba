"""`stuckat reproduce`."""

from pathlib import Path

import click

from stuckat.analysis.studies.papers.phatak_koren import reproduce_phatak_koren
from stuckat.analysis.studies.papers.singh import reproduce_singh
from stuckat.cli import parsing, paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, running, writing
from stuckat.cli.output import ReportOutput
from stuckat.errors import progress
from stuckat.faults.targets import Target
from stuckat.files import check_folder
from stuckat.report.figures import PLOT_FORMATS
from stuckat.report.papers import save_folder
from stuckat.report.phatak_koren import phatak_koren_report
from stuckat.report.singh import singh_report


@click.command("reproduce", cls=paths.GuardedCommand)
@click.argument("paper", type=click.Choice(["phatak-koren", "singh"]))
@Heading.RESULTS.option(
    "-o",
    "--output",
    "folder",
    type=paths.FOLDER,
    help="The folder for the figures and tables.  [default: reproduced-PAPER]",
)
@click.option("--quick", is_flag=True, help="Fewer seeds, and a smaller NETtalk network.")
@click.option("--data-dir", type=paths.PATH, help="The folder with the Vowel and NETtalk files.")
@click.option("--format", type=click.Choice(PLOT_FORMATS), default="png", help="The figures' file format.")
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
    output: ReportOutput,
) -> int:
    folder = folder or Path(f"reproduced-{paper}")
    check_folder(folder)
    if paper == "singh":
        unused = ("data_dir", "on", "lanes", "hdl", "waves", "timeout", "port", "baud")
        parsing.refuse_options("on singh, which runs built-in functions on the float model", *unused)
        report = singh_report(reproduce_singh(quick=quick, seed=seed))
    else:
        report = phatak_koren_report(reproduce_phatak_koren(quick=quick, data_dir=data_dir, on=on, seed=seed))
    save_folder(report, folder, format)
    progress.info("wrote the figures and tables to %s", folder)
    return output.emit(report)
