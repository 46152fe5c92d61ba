"""`stuckat redundancy`."""

from pathlib import Path

import click

from stuckat.analysis.campaign.run import has_curve
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.studies.overview import page_campaign
from stuckat.analysis.studies.replication import CURVE_GROUPS, study_replication
from stuckat.cli import parsing
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import Inputs
from stuckat.cli.output import Output
from stuckat.faults.lists import FaultList, Filter
from stuckat.report.replication import replication_report
from stuckat.spec.design import Design
from stuckat.spec.redundancy.flatten import flatten
from stuckat.spec.redundancy.scheme import PLAIN


@click.command("redundancy", cls=parsing.Command)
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
@parsing.output_file("Write the network replicated to the minimum.", required=False, may_extend_net=True)
@click.option(
    "--flat", is_flag=True, help="Write it as one plain float network, with the hidden units repeated."
)
@running.execution
@writing.output_with_plots
def command(
    inputs: Inputs,
    destination: Path | None,
    flat: bool,
    kind: str | None,
    w: float | None,
    keep: Filter,
    lanes: int | None,
    max_groups: int,
    single_output_bias: bool,
    execution: Execution,
    output: Output,
) -> int:
    if not destination:
        parsing.refuse_given("without -o", "flat")
    faults = FaultList(Design(inputs.network, PLAIN, w, lanes), kind, keep)
    campaign = (
        page_campaign(faults, inputs.data, execution, max_groups)
        if output.page and has_curve(faults)
        else None
    )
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
    status = output.emit(
        replication_report(study, inputs.source),
        inputs.overview(faults, execution, campaign=campaign, replication=study),
    )
    if destination:
        replicated = study.replicated()
        parsing.write_network(
            flatten(replicated, study.minimum_groups or 1) if flat else replicated, destination
        )
    return status
