"""`stuckat diagnose`."""

from pathlib import Path

import click
import numpy as np

from stuckat.analysis.bringup.diagnosis import diagnose
from stuckat.cli import parsing
from stuckat.cli.options import choosing, writing
from stuckat.cli.options.capture import Loader, capture
from stuckat.cli.options.reading import Inputs
from stuckat.cli.output import Output
from stuckat.errors import progress
from stuckat.faults.kinds import KINDS
from stuckat.files import replacing
from stuckat.report.captures import diagnosis_report
from stuckat.spec.geometry import DEFAULT_LANES
from stuckat.spec.redundancy.scheme import Redundancy


@click.command("diagnose", cls=parsing.Command)
@capture
@click.option("--kind", type=click.Choice(list(KINDS)), help="Try only this fault list.  [default: all]")
@click.option(
    "--lanes", type=int, help=f"Multipliers in each copy of the captured design.  [default: {DEFAULT_LANES}]"
)
@click.option(
    "--suggest",
    type=parsing.OutputPath(),
    help="Save inputs that separate the candidates, as .npz.",
)
@choosing.seed
@writing.output
def command(
    inputs: Inputs,
    load: Loader,
    is_partial: bool,
    redundancy: Redundancy | None,
    kind: str | None,
    lanes: int | None,
    suggest: Path | None,
    seed: int,
    output: Output,
) -> int:
    result = diagnose(
        inputs.network,
        inputs.data,
        load(inputs.network),
        kind=kind,
        lanes=lanes,
        redundancy=redundancy,
        partial=is_partial,
        seed=seed,
    )
    if suggest and result.inputs is not None:
        with replacing(suggest) as scratch, scratch.open("wb") as file:
            np.savez(file, x=result.inputs)
        progress.info("wrote %s", suggest)
    return output.emit(diagnosis_report(result))
