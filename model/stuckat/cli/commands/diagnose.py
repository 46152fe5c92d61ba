"""`stuckat diagnose`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from stuckat.analysis.bringup.diagnosis import diagnose
from stuckat.cli import paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, writing
from stuckat.cli.options.capture import CaptureLoader, capture_options
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.errors import progress
from stuckat.faults.kinds import KINDS
from stuckat.files import atomic_file
from stuckat.report.captures import diagnosis_report
from stuckat.spec.geometry import DEFAULT_LANES


@click.command("diagnose", cls=paths.GuardedCommand)
@capture_options
@click.option(
    "--kind",
    type=click.Choice(list(KINDS)),
    metavar="KIND",
    help="Try only this kind of fault, as faults takes it.  [default: all]",
)
@Heading.HARDWARE.option(
    "--lanes", type=int, help=f"Multipliers in each copy of the captured design.  [default: {DEFAULT_LANES}]"
)
@Heading.RESULTS.option(
    "--suggest", type=paths.OutputPath(), help="Save inputs that separate the candidates, as .npz."
)
@choosing.seed
@writing.output
def command(
    inputs: CommandInputs,
    load_capture: CaptureLoader,
    suggest: Path | None,
    output: ReportOutput,
    **settings: Any,
) -> int:
    diagnosis = diagnose(inputs.network, inputs.data, load_capture(inputs.network), **settings)
    if suggest and diagnosis.inputs is not None:
        with atomic_file(suggest) as scratch, scratch.open("wb") as file:
            np.savez(file, x=diagnosis.inputs)
        progress.info("wrote %s", suggest)
    return output.emit(diagnosis_report(diagnosis))
