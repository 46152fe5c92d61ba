"""`stuckat degrade`."""

from pathlib import Path
from typing import Any

import click

from stuckat.analysis.campaign.degrade import USUAL_SCHEMES, degrade
from stuckat.cli import parsing, paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.errors import InputError, progress
from stuckat.faults.targets import Target
from stuckat.faults.trials import BIT_KINDS
from stuckat.formats.fault_file import save_faults
from stuckat.report.content import count
from stuckat.report.degrade import degrade_report
from stuckat.spec.networks.fixed import FixedNetwork


@click.command("degrade", cls=paths.GuardedCommand)
@reading.inputs
@Heading.FAULTS.option(
    "--kind",
    type=click.Choice(BIT_KINDS),
    help="The kind of fault.  [default: stuck-bit, or bit-flip for a float network]",
)
@Heading.FAULTS.option(
    "--rate",
    "rates",
    multiple=True,
    callback=parsing.reals,
    metavar="R,...",
    help="The share of stored bits that are faulty.  [default: from no harm to ruin]",
)
@Heading.FAULTS.option("--trials", type=int, metavar="N", help="Chips at each rate.  [default: 100 to 1,000]")
@choosing.redundancy
@click.option(
    "--compare/--no-compare",
    default=None,
    help="Also run none, ECC, row ECC and TMR.  [default: for a plot or page, unless a scheme is named]",
)
@Heading.FAILURE.option(
    "--max-loss", type=float, default=1.0, help="The accuracy that may be lost, in percentage points."
)
@Heading.FAILURE.option(
    "--target", type=float, help="The accuracy of a good chip, such as 0.95.  [default: by --max-loss]"
)
@choosing.criterion
@click.option("--confidence", type=float, default=0.95, help="The confidence of the intervals.")
@click.option(
    "--save-trial", type=click.IntRange(0), metavar="N", help="The trial that -o saves.  [default: the worst]"
)
@paths.output_file(
    "Save one chip's faults at the one --rate, for --faults of predict and cosim.", required=False
)
@choosing.seed
@running.target("model")
@running.execution
@writing.output_with_plots
def command(
    inputs: CommandInputs,
    rates: tuple[float, ...],
    compare: bool | None,
    save_trial: int | None,
    destination: Path | None,
    on: Target,
    output: ReportOutput,
    **settings: Any,
) -> int:
    if not destination:
        parsing.refuse_options("without -o", "save_trial")
    elif len(rates) != 1:
        raise InputError("-o saves one chip, so it needs one --rate")
    if compare is None:
        is_drawn = bool(output.plot or output.page) and isinstance(inputs.network, FixedNetwork)
        compare = is_drawn and settings["redundancy"] is None and not on.is_rtl
    schemes = USUAL_SCHEMES if compare else ()
    study = degrade(inputs.network, inputs.data, rates=rates or None, compare=schemes, on=on, **settings)
    if destination:
        trial = study.curve[0].worst_trial if save_trial is None else save_trial
        faults = study.faults(rates[0], trial)
        chip = f"Trial {trial} at the rate {rates[0]:g}, with the seed {settings['seed']}"
        save_faults(faults, destination, f"{chip}: {study.design.redundancy}, {study.design.lanes} lanes")
        progress.info("wrote %s: trial %d, with %s", destination, trial, count(len(faults), "fault"))
    return output.emit(degrade_report(study, inputs.replay))
