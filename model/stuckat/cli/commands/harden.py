"""`stuckat harden`."""

from pathlib import Path

import click

from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.studies.harden import harden
from stuckat.analysis.studies.logic import Goal
from stuckat.cli import parsing
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import Inputs
from stuckat.cli.output import Output
from stuckat.report.harden import harden_report


@click.command("harden", cls=parsing.Command)
@reading.inputs
@click.option("--target", type=float, help="The tolerance to reach.  [default: 1, or 0.99 at a --rate]")
@click.option(
    "--goal", type=click.Choice(Goal.names()), help="For harmful faults in the logic.  [default: detect]"
)
@click.option(
    "--logic-target",
    type=float,
    help="The share of the plain design's that must meet the goal.  [default: 0.99]",
)
@click.option("--memories-only", is_flag=True, help="Choose by memory faults alone, and by stored bits.")
@choosing.kind()
@click.option(
    "--rate", type=float, metavar="R", help="Choose for this bit error rate, and not for single faults."
)
@choosing.criterion
@click.option("--board", help="Also synthesise each scheme for this board.")
@click.option(
    "--lanes", type=click.IntRange(1), help="Multipliers in each copy.  [default: 8, or 1 on a --board]"
)
@parsing.output_file(
    "Write the network with the recommended protection, ready for export and synth.",
    required=False,
    may_extend_net=True,
)
@choosing.seed
@running.execution
@writing.output_with_plots
def command(
    inputs: Inputs,
    target: float | None,
    goal: str | None,
    logic_target: float | None,
    memories_only: bool,
    kind: str | None,
    rate: float | None,
    max_error: float | None,
    reconstruction: float | None,
    board: str | None,
    lanes: int | None,
    seed: int,
    execution: Execution,
    destination: Path | None,
    output: Output,
) -> int:
    study = harden(
        inputs.network,
        inputs.data,
        target=target,
        goal=goal,
        logic_target=logic_target,
        memories_only=memories_only,
        kind=kind,
        rate=rate,
        max_error=max_error,
        reconstruction=reconstruction,
        board=board,
        lanes=lanes,
        seed=seed,
        execution=execution,
    )
    if destination and study.recommended:
        parsing.write_network(study.hardened(), destination)
    return output.emit(harden_report(study))
