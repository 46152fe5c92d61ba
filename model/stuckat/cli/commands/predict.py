"""`stuckat predict`."""

from pathlib import Path
from typing import Any

import click

from stuckat.analysis.campaign.predict import predict
from stuckat.cli import paths
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.errors import InputError
from stuckat.faults.targets import Target
from stuckat.formats.captures.capture import save_capture
from stuckat.report.prediction import prediction_report
from stuckat.spec.fault import Fault
from stuckat.spec.networks.fixed import require_fixed


@click.command("predict", cls=paths.GuardedCommand)
@reading.inputs
@choosing.faults
@choosing.w
@choosing.redundancy
@running.target("model")
@running.coverage
@paths.output_file("Save the raw outputs as a capture: .npy, or else CSV.", required=False)
@writing.output
def command(
    inputs: CommandInputs,
    faults: list[Fault | str] | None,
    on: Target,
    destination: Path | None,
    output: ReportOutput,
    **settings: Any,
) -> int:
    if destination:
        require_fixed(inputs.network, "a capture")
    run = predict(inputs.network, inputs.data, faults=faults or (), on=on, **settings)
    if destination:
        if "outputs" not in run.shown:
            raise InputError(
                "-o writes outputs, and no port of this design has them; --json gives what it has"
            )
        save_capture(run.outputs, destination)
    return output.emit(running.with_coverage(prediction_report(run), on))
