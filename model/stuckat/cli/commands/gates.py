"""`stuckat gates`."""

from pathlib import Path
from typing import Any

import click

from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.gates.replay import replay_gates
from stuckat.analysis.gates.run import run_prepared
from stuckat.analysis.gates.saving import save_gates
from stuckat.cli import parsing, paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, netlists, running, writing
from stuckat.cli.options.netlists import SubjectOptions
from stuckat.cli.output import ReportOutput
from stuckat.hardware.gates.faults import named_faults
from stuckat.report.gates import gate_replay_report, gates_report


@click.command("gates", cls=paths.GuardedCommand)
@netlists.subject
@choosing.lanes
@netlists.faults
@Heading.FAULTS.option(
    "--upsets",
    type=netlists.FAULT_COUNT,
    metavar="N",
    help="Flip a flip-flop once, in N runs, in place of the stuck pins.",
)
@choosing.seed
@running.execution
@writing.output_with_plots
def command(
    subject: SubjectOptions,
    lanes: int | None,
    fault_names: tuple[str, ...],
    waves: Path | None,
    destination: Path | None,
    seed: int,
    execution: Execution,
    output: ReportOutput,
    **settings: Any,
) -> int:
    netlists.check_outputs(fault_names, destination)
    if settings["upsets"]:
        parsing.refuse_options("with --upsets", "sample")
    prepared, rows = subject.prepare(seed, lanes=lanes)
    if fault_names:
        faults = named_faults(prepared.netlist, list(fault_names))
        return output.emit(gate_replay_report(replay_gates(prepared, faults, waves, execution.jobs), rows))

    campaign = run_prepared(prepared, rows, seed=seed, execution=execution, **settings)
    if destination:
        save_gates(campaign, destination)
    options = subject.replay_options(seed if subject.compact else None)
    return output.emit(gates_report(campaign, campaign.escapes(execution), subject.inputs.replay, options))
