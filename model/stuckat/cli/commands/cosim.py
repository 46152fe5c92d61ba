"""`stuckat cosim`."""

from typing import Any

import click

from stuckat.analysis.bringup.hints import cosim_hints
from stuckat.analysis.campaign.cosim import cosim
from stuckat.analysis.campaign.schedule import Execution
from stuckat.cli import parsing, paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.faults.targets import Target
from stuckat.report.cosim import cosim_report


@click.command("cosim", cls=paths.GuardedCommand)
@reading.inputs
@choosing.kind()
@choosing.w
@choosing.keep
@choosing.redundancy
@Heading.FAULTS.option(
    "--sample", type=int, metavar="N", help="Try N faults.  [default: as many as fit in about a minute]"
)
@Heading.FAULTS.option("--exhaustive", is_flag=True, help="Try every fault.")
@choosing.faults
@click.option(
    "--pattern",
    "patterns",
    multiple=True,
    callback=parsing.integers,
    metavar="N,...",
    help="Only these rows of DATA, counted from 0.",
)
@click.option(
    "--drill/--no-drill",
    default=None,
    help="Also try stalls, gaps, resets, writes and corners.  [default: on a simulator, unless --fault is given]",
)
@choosing.seed
@running.target("icarus")
@running.coverage
@running.execution
@writing.junit
@writing.output_with_page
def command(
    inputs: CommandInputs,
    patterns: tuple[int, ...],
    on: Target,
    execution: Execution,
    output: ReportOutput,
    **settings: Any,
) -> int:
    if settings["faults"] is not None:
        parsing.refuse_options("with --fault", "kind", *choosing.FILTERS)
    result = cosim(
        inputs.network, inputs.data, patterns=patterns or None, on=on, execution=execution, **settings
    )
    hints = cosim_hints(result, inputs.data.x)
    report = running.with_coverage(cosim_report(result, inputs.replay, hints), on)
    return output.emit(report, inputs.page_overview(result.fault_list, execution))
