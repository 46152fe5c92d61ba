"""`stuckat demo`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.studies.demo import demo
from stuckat.cli import paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, running, writing
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.errors import progress
from stuckat.faults.lists import FaultList
from stuckat.files import check_folder
from stuckat.formats.builtin import sonar
from stuckat.formats.network_file import save_network
from stuckat.report.demo import demo_report
from stuckat.report.replay import ReplayCommands
from stuckat.spec.design import Design


@click.command("demo", cls=paths.GuardedCommand)
@Heading.RESULTS.option(
    "-o",
    "--output",
    "folder",
    type=paths.FOLDER,
    default="stuckat-demo",
    help="The folder for the networks and the plot.",
)
@click.option("--sample", type=int, default=32, help="Faults in each configuration.")
@choosing.seed
@running.target("icarus", takes_dut=False)
@running.execution
@writing.output_with_plots
def command(folder: Path, execution: Execution, output: ReportOutput, **settings: Any) -> int:
    check_folder(folder)
    result = demo(execution=execution, **settings)
    network = result.quantized.network
    float_path = folder / "sonar-float.json"
    fixed_path = folder / "sonar.json"
    folder.mkdir(parents=True, exist_ok=True)
    save_network(result.trained.network, float_path)
    save_network(network, fixed_path)
    progress.info("wrote %s and %s", float_path, fixed_path)

    inputs = CommandInputs(network, sonar(), ReplayCommands(str(fixed_path), "sonar"))
    heading = "On the model, plain, with all 208 patterns"
    for_page = inputs.page_overview(FaultList(Design(network)), execution, heading)
    output = replace(output, plot=output.plot or folder / "demo.png")
    return output.emit(demo_report(result), for_page)
