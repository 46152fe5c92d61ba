"""The commands that run many faults."""

from pathlib import Path

import click

from stuckat.bringup.hints import likely_mistakes
from stuckat.campaign.cosim import cosim
from stuckat.campaign.noise import NOISES, run_noise
from stuckat.campaign.run import run_campaign
from stuckat.campaign.saving import check_results_path, save_campaign
from stuckat.campaign.schedule import Execution
from stuckat.cli import options, parsing
from stuckat.cli.options import Inputs
from stuckat.cli.output import Output
from stuckat.errors import InputError
from stuckat.faults.lists import Filter
from stuckat.faults.names import Fault
from stuckat.redundancy.flatten import flatten
from stuckat.redundancy.scheme import Redundancy
from stuckat.report.campaign import campaign_report
from stuckat.report.cosim import cosim_report
from stuckat.report.noise import noise_report
from stuckat.report.replication import replication_report
from stuckat.studies.replication import study_replication
from stuckat.targets.base import Target


@click.command("faults", cls=parsing.Command)
@options.inputs
@options.kind(*NOISES)
@options.w
@options.keep
@options.redundancy
@click.option("--sample", type=int, metavar="N", help="Try N faults, drawn at random.")
@click.option(
    "--margin", type=float, help="Sample until the tolerance is known to within this, such as 0.001."
)
@click.option("--link-fraction", type=float, help="Try every bias and this share of the links.")
@click.option("--confidence", type=float, default=0.95, help="Of a sample's interval.")
@click.option("--errors", is_flag=True, help="Add MSE and MAPE, which regression always gets.")
@options.criterion
@click.option("--sigma", type=float, default=0.05, help="For noise: its deviation, in real units.")
@click.option("--trials", type=int, default=100, help="For noise: how often to draw it.")
@options.seed
@options.target("model")
@options.coverage
@options.execution
@parsing.output_file("Save a row per fault, as .parquet or .csv.", required=False, check=check_results_path)
@options.checked(options.output_with_plots)
def faults_command(
    inputs: Inputs,
    kind: str | None,
    w: float | None,
    keep: Filter,
    redundancy: Redundancy | None,
    sample: int | None,
    margin: float | None,
    link_fraction: float | None,
    confidence: float,
    errors: bool,
    max_error: float | None,
    reconstruction: float | None,
    sigma: float,
    trials: int,
    seed: int,
    on: Target,
    execution: Execution,
    destination: Path | None,
    output: Output,
) -> int:
    """Try every single fault, or a sample, on every pattern."""
    network, data = inputs.network, inputs.data
    if kind in NOISES:
        sampling = ("sample", "margin", "link_fraction", "confidence", "max_error", "reconstruction")
        parsing.refuse_given(
            "with noise", "w", *options.FILTERS, *sampling, "destination", "scheduler", "checkpoint"
        )
        if on.is_rtl:
            raise InputError("noise is no permanent fault, so it runs on the model only")
        noise = run_noise(
            network, data, kind=kind, sigma=sigma, trials=trials, redundancy=redundancy, seed=seed
        )
        return output.emit(noise_report(noise))
    parsing.refuse_given("without a kind of noise", "sigma", "trials")
    campaign = run_campaign(
        network,
        data,
        kind=kind,
        keep=keep,
        redundancy=redundancy,
        w=w,
        sample=sample,
        margin=margin,
        link_fraction=link_fraction,
        confidence=confidence,
        errors=errors,
        max_error=max_error,
        reconstruction=reconstruction,
        on=on,
        seed=seed,
        execution=execution,
    )
    if destination:
        save_campaign(campaign, destination)
    hints = likely_mistakes(campaign.design, inputs.data.x, on, campaign.first_mismatch)
    report = options.covered(campaign_report(campaign, on, inputs.source, hints), on)
    return output.emit(report, inputs.overview(campaign.fault_list, campaign=campaign))


@click.command("cosim", cls=parsing.Command)
@options.inputs
@options.kind()
@options.w
@options.keep
@options.redundancy
@click.option(
    "--sample", type=int, metavar="N", help="Try N faults.  [default: as many as fit in about a minute]"
)
@click.option("--exhaustive", is_flag=True, help="Try every fault.")
@options.faults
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
@options.seed
@options.target("icarus")
@options.coverage
@options.execution
@options.checked(options.output_with_page)
def cosim_command(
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
    """Check the RTL against the model, fault by fault and value by value."""
    if faults is not None:
        parsing.refuse_given("with --fault", "kind", *options.FILTERS)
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
    report = options.covered(cosim_report(result, inputs.source, hints), on)
    return output.emit(report, inputs.overview(result.fault_list))


@click.command("redundancy", cls=parsing.Command)
@options.inputs
@options.kind()
@options.w
@options.keep
@options.lanes
@click.option(
    "--max-groups", type=int, default=7, help="Where the curve ends; the minimum is found regardless."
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
@options.execution
@options.output_with_plots
def redundancy_command(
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
    """Tolerance against replication, beside TMR, and the least number of groups that is complete."""
    if not destination:
        parsing.refuse_given("without -o", "flat")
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
    )
    status = output.emit(
        replication_report(study, inputs.source), inputs.overview(study.fault_list, replication=study)
    )
    if destination:
        replicated = study.replicated()
        parsing.write_network(
            flatten(replicated, study.minimum_groups or 1) if flat else replicated, destination
        )
    return status


COMMANDS = (faults_command, cosim_command, redundancy_command)
