"""`stuckat harden`."""

from pathlib import Path
from typing import Any

import click

from stuckat.analysis.studies.goals import Goal
from stuckat.analysis.studies.harden import harden
from stuckat.cli import paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.report.harden import harden_report


@click.command("harden", cls=paths.GuardedCommand)
@reading.inputs
@click.option(
    "--target",
    type=float,
    help="The share of decisions that must stay right under memory faults.  [default: 1, or 0.99 at a --rate]",
)
@click.option(
    "--goal",
    type=click.Choice(Goal.names()),
    help="What must become of harmful faults in the logic.  [default: detect]",
)
@click.option(
    "--logic-target",
    type=float,
    help="The share of the plain design's harmful logic faults that must meet the goal.  [default: 0.99]",
)
@click.option(
    "--configuration-target",
    type=float,
    help="The same for the configuration bits of an iCE40 --board.  [default: 0.8]",
)
@click.option("--memories-only", is_flag=True, help="Choose by memory faults alone, and by stored bits.")
@choosing.kind()
@click.option(
    "--rate", type=float, metavar="R", help="Choose for this bit error rate, and not for single faults."
)
@click.option(
    "--fit-target", type=float, metavar="FIT", help="Choose for this many unflagged failures in 10^9 hours."
)
@choosing.upsets
@choosing.criterion
@Heading.HARDWARE.option(
    "--board", help="Place each scheme on this board, and judge an iCE40's configuration too."
)
@choosing.lanes_for_board
@paths.output_file(
    "Write the network with the recommended protection, ready for export and synth.",
    required=False,
    may_extend_net=True,
)
@choosing.seed
@running.execution
@writing.output_with_plots
def command(inputs: CommandInputs, destination: Path | None, output: ReportOutput, **settings: Any) -> int:
    study = harden(inputs.network, inputs.data, **settings)
    if destination and study.recommended:
        paths.write_network(study.hardened(), destination)
    return output.emit(harden_report(study))
