"""`stuckat assess`."""

from dataclasses import replace
from typing import Any

import click

from stuckat.analysis.account.assess import assess
from stuckat.cli import paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.report.assess import assess_report
from stuckat.report.baseline import with_baseline
from stuckat.report.limits import with_limit


@click.command("assess", cls=paths.GuardedCommand)
@reading.inputs
@choosing.redundancy
@choosing.lanes_for_board
@choosing.dut
@Heading.HARDWARE.option(
    "--board", help="Also place it on this board: for its cost, and for an iCE40's configuration bits."
)
@choosing.upsets
@choosing.criterion
@Heading.FAULTS.option("--memories-only", is_flag=True, help="Leave the netlist out. It then needs no Yosys.")
@Heading.FAULTS.option(
    "--sample",
    type=click.IntRange(1),
    metavar="N",
    help="Run about N of the netlist's faults.  [default: as time allows]",
)
@Heading.FAULTS.option(
    "--exhaustive", is_flag=True, help="Try every stuck-at fault on every row, however long it takes."
)
@Heading.FAULTS.option("--confidence", type=float, default=0.95, help="The confidence of the intervals.")
@writing.fail_above
@Heading.RESULTS.option(
    "--baseline",
    type=paths.PATH,
    metavar="FILE.json",
    help="Fail if it is worse than in this earlier --json.",
)
@choosing.seed
@running.execution
@writing.junit
@writing.output_with_plots
def command(inputs: CommandInputs, fail_above: float | None, output: ReportOutput, **settings: Any) -> int:
    assessment = assess(inputs.network, inputs.data, curve=bool(output.plot or output.page), **settings)
    report = assess_report(assessment, inputs.replay)
    report = replace(report, data=report.data | {"sha256": paths.input_hashes()})
    what = "silent or hung" if assessment.account.logic else "silent, in the memories alone"
    report = with_limit(report, assessment.account.total.unflagged_share, fail_above, what)
    if assessment.changes:
        report = with_baseline(report, assessment.changes)
    return output.emit(report)
