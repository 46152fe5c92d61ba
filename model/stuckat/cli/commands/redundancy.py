"""`stuckat redundancy`."""

from pathlib import Path

import click

from stuckat.analysis.campaign.run import has_curve
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.studies.overview import page_campaign
from stuckat.analysis.studies.replication import CURVE_GROUPS, study_replication
from stuckat.cli import parsing, paths
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.faults.lists import FaultList, Filter
from stuckat.report.replication import replication_report
from stuckat.spec.design import Design
from stuckat.spec.redundancy.flatten import flatten
from stuckat.spec.redundancy.scheme import PLAIN


@click.command("redundancy", cls=paths.GuardedCommand)
@reading.inputs
@choosing.kind()
@choosing.w
@choosing.keep
@choosing.lanes
@click.option(
    "--max-groups",
    type=int,
    default=CURVE_GROUPS,
    help="Where the curve ends; the minimum is found regardless.",
)
@click.option(
    "--single-output-bias",
    is_flag=True,
    help="Keep each output bias in one register, not a share in each group.",
)
@paths.output_file("Write the network replicated to the minimum.", required=False, may_extend_net=True)
@click.option(
    "--flat", is_flag=True, help="Write it as one plain float network, with the hidden units repeated."
)
@running.execution
@writing.output_with_plots
def command(
    inputs: CommandInputs,
    destination: Path | None,
    flat: bool,
    kind: str | None,
    w: float | None,
    keep: Filter,
    lanes: int | None,
    max_groups: int,
    single_output_bias: bool,
    execution: Execution,
    output: ReportOutput,
) -> int:
    if not destination:
        parsing.refuse_options("without -o", "flat")
    faults = FaultList(Design(inputs.network, PLAIN, w, lanes), kind, keep)
    campaign = None
    if output.page and has_curve(faults):  # one pass then serves the page's maps and the curve
        campaign = page_campaign(faults, inputs.data, execution, max_groups)
    study = study_replication(
        inputs.network,
        inputs.data,
        kind=kind,
        keep=keep,
        w=w,
        lanes=lanes,
        max_groups=max_groups,
        single_output_bias=single_output_bias,
        execution=execution,
        campaign=campaign,
    )
    for_page = inputs.page_overview(faults, execution, campaign=campaign, replication=study)
    status = output.emit(replication_report(study, inputs.replay), for_page)
    if destination:
        network = study.replicated()
        if flat:
            network = flatten(network, study.minimum_groups or 1)
        paths.write_network(network, destination)
    return status
