"""The commands that run a whole study."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from stuckat.cli import options
from stuckat.cli.options import FOLDER, PATH
from stuckat.cli.output import Output
from stuckat.files import check_folder
from stuckat.networks.file import save_network
from stuckat.report.demo import demo_report
from stuckat.report.figures import FORMATS
from stuckat.report.papers import save_folder
from stuckat.report.phatak_koren import phatak_koren_report
from stuckat.report.singh import singh_report
from stuckat.studies.demo import demo
from stuckat.studies.papers.phatak_koren import reproduce_phatak_koren
from stuckat.studies.papers.singh import reproduce_singh

log = logging.getLogger(__name__)


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "folder",
    type=FOLDER,
    default="stuckat-demo",
    help="The folder for the networks and the plot.",
)
@click.option("--sample", type=int, default=32, help="Faults in each configuration.")
@options.seed
@options.target("icarus")
@options.execution
@options.output_with_plots
def demo_command(folder: Path, output: Output, **settings: Any) -> int:
    """Train, quantise and co-simulate a Sonar network: plain, replicated and with TMR."""
    check_folder(folder)
    result = demo(**settings)
    folder.mkdir(parents=True, exist_ok=True)
    save_network(result.trained.network, folder / "sonar-float.json")
    save_network(result.quantized.network, folder / "sonar.json")
    log.info("wrote %s and %s", folder / "sonar-float.json", folder / "sonar.json")
    return replace(output, plot=output.plot or folder / "demo.png").emit(demo_report(result))


@click.command("reproduce")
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
@options.seed
@options.target("verilator")
@options.output_with_plots
def reproduce_command(
    paper: str, folder: Path | None, format: str, quick: bool, seed: int, output: Output, **settings: Any
) -> int:
    """Repeat a paper's experiments, and judge each of its claims."""
    folder = folder or Path(f"reproduced-{paper}")
    check_folder(folder)
    if paper == "singh":
        report = singh_report(reproduce_singh(quick=quick, seed=seed))
    else:
        report = phatak_koren_report(reproduce_phatak_koren(quick=quick, seed=seed, **settings))
    save_folder(report, folder, format)
    log.info("wrote the figures and tables to %s", folder)
    return output.emit(report)


COMMANDS = (demo_command, reproduce_command)
