"""`stuckat cosim`."""

import click

from stuckat.analysis.bringup.hints import likely_mistakes
from stuckat.analysis.campaign.cosim import cosim
from stuckat.analysis.campaign.schedule import Execution
from stuckat.cli import parsing
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import Inputs
from stuckat.cli.output import Output
from stuckat.faults.lists import Filter
from stuckat.faults.targets import Target
from stuckat.report.cosim import cosim_report
from stuckat.spec.fault import Fault
from stuckat.spec.redundancy.scheme import Redundancy


@click.command("cosim", cls=parsing.Command)
@reading.inputs
@choosing.kind()
@choosing.w
@choosing.keep
@choosing.redundancy
@click.option(
    "--sample", type=int, metavar="N", help="Try N faults.  [default: as many as fit in about a minute]"
)
@click.option("--exhaustive", is_flag=True, help="Try every fault.")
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
@writing.checked(writing.output_with_page)
def command(
    inputs: Inputs,
    kind: str | None,
    w: float | None,
    keep: Filter,
    redundancy: Redundancy | None,
    sample: int | None,
    exhaustive: bool,
    faults: list[Fault | str] | None,
    patterns: tuple[int, ...],
    drill: bool | None,
    seed: int,
    on: Target,
    execution: Execution,
    output: Output,
) -> int:
    if faults is not None:
        parsing.refuse_given("with --fault", "kind", *choosing.FILTERS)
    result = cosim(
        inputs.network,
        inputs.data,
        kind=kind,
        sample=sample,
        exhaustive=exhaustive,
        faults=faults,
        patterns=patterns or None,
        drill=drill,
        keep=keep,
        redundancy=redundancy,
        w=w,
        on=on,
        seed=seed,
        execution=execution,
    )
    hints = likely_mistakes(result.fault_list.design, inputs.data.x, on, result.first_mismatch)
    report = running.covered(cosim_report(result, inputs.source, hints), on)
    return output.emit(report, inputs.overview(result.fault_list, execution))
