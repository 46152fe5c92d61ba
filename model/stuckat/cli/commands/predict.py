"""`stuckat predict`."""

from pathlib import Path

import click

from stuckat.analysis.campaign.predict import predict
from stuckat.cli import parsing
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import Inputs
from stuckat.cli.output import Output
from stuckat.errors import InputError
from stuckat.faults.targets import Target
from stuckat.formats.captures.capture import save_capture
from stuckat.report.networks import prediction_report
from stuckat.spec.fault import Fault
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.redundancy.scheme import Redundancy


@click.command("predict", cls=parsing.Command)
@reading.inputs
@choosing.faults
@choosing.w
@choosing.redundancy
@running.target("model")
@running.coverage
@parsing.output_file("Save the raw outputs as a capture: .npy, or else CSV.", required=False)
@writing.output
def command(
    inputs: Inputs,
    faults: list[Fault | str] | None,
    w: float | None,
    redundancy: Redundancy | None,
    on: Target,
    destination: Path | None,
    output: Output,
) -> int:
    if destination:
        require_fixed(inputs.network, "a capture")
    run = predict(inputs.network, inputs.data, faults=faults or (), redundancy=redundancy, w=w, on=on)
    if destination:
        if "outputs" not in run.shown:
            raise InputError(
                "-o writes outputs, and no port of this design has them; --json gives what it has"
            )
        save_capture(run.outputs, destination)
    return output.emit(running.covered(prediction_report(run), on))
