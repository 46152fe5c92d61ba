"""The commands that run a whole study."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from stuckat.cli import options
from stuckat.cli.output import Output
from stuckat.networks.file import save_network
from stuckat.report.demo import demo_report
from stuckat.studies.demo import demo

log = logging.getLogger(__name__)


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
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
    result = demo(**settings)
    folder.mkdir(parents=True, exist_ok=True)
    save_network(result.trained.network, folder / "sonar-float.json")
    save_network(result.quantized.network, folder / "sonar.json")
    log.info("wrote %s and %s", folder / "sonar-float.json", folder / "sonar.json")
    return replace(output, plot=output.plot or folder / "demo.png").emit(demo_report(result))


COMMANDS = (demo_command,)
