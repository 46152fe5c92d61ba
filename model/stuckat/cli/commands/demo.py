"""`stuckat demo`."""

from dataclasses import replace
from pathlib import Path

import click

from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.studies.demo import demo
from stuckat.cli import parsing
from stuckat.cli.options import choosing, running, writing
from stuckat.cli.options.reading import Inputs
from stuckat.cli.output import Output
from stuckat.cli.parsing import FOLDER
from stuckat.errors import progress
from stuckat.faults.lists import FaultList
from stuckat.faults.targets import Target
from stuckat.files import check_folder
from stuckat.formats.builtin import sonar
from stuckat.formats.network_file import save_network
from stuckat.report.demo import demo_report
from stuckat.report.replay import Source
from stuckat.spec.design import Design


@click.command("demo", cls=parsing.Command)
@click.option(
    "-o",
    "--output",
    "folder",
    type=FOLDER,
    default="stuckat-demo",
    help="The folder for the networks and the plot.",
)
@click.option("--sample", type=int, default=32, help="Faults in each configuration.")
@choosing.seed
@running.target("icarus", takes_dut=False)
@running.execution
@writing.output_with_plots
def command(folder: Path, sample: int, seed: int, on: Target, execution: Execution, output: Output) -> int:
    check_folder(folder)
    result = demo(sample=sample, on=on, seed=seed, execution=execution)
    folder.mkdir(parents=True, exist_ok=True)
    save_network(result.trained.network, folder / "sonar-float.json")
    save_network(result.quantized.network, folder / "sonar.json")
    progress.info("wrote %s and %s", folder / "sonar-float.json", folder / "sonar.json")
    inputs = Inputs(result.quantized.network, sonar(), Source((str(folder / "sonar.json"), "sonar")))
    faults = FaultList(Design(inputs.network))
    return replace(output, plot=output.plot or folder / "demo.png").emit(
        demo_report(result), inputs.overview(faults, execution, "On the model, plain, with all 208 patterns")
    )
