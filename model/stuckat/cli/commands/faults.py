"""`stuckat faults`."""

from pathlib import Path

import click

from stuckat.analysis.campaign.noise import NOISES, run_noise
from stuckat.analysis.campaign.run import run_campaign
from stuckat.analysis.campaign.saving import check_results_path, save_campaign
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.studies.replication import CURVE_GROUPS
from stuckat.cli import parsing
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import Inputs
from stuckat.cli.output import Output
from stuckat.errors import InputError
from stuckat.faults.lists import Filter
from stuckat.faults.targets import Target
from stuckat.report.campaign import campaign_report
from stuckat.report.noise import noise_report
from stuckat.spec.redundancy.scheme import Redundancy


@click.command("faults", cls=parsing.Command)
@reading.inputs
@choosing.kind(*NOISES)
@choosing.w
@choosing.keep
@choosing.redundancy
@click.option("--sample", type=int, metavar="N", help="Try N faults, drawn at random.")
@click.option(
    "--margin", type=float, help="Sample until the tolerance is known to within this, such as 0.001."
)
@click.option("--link-fraction", type=float, help="Try every bias and this share of the links.")
@click.option("--confidence", type=float, default=0.95, help="Of a sample's interval.")
@click.option("--errors", is_flag=True, help="Add MSE and MAPE, which regression always gets.")
@choosing.criterion
@click.option("--sigma", type=float, default=0.05, help="For noise: its deviation, in real units.")
@click.option("--trials", type=int, default=100, help="For noise: how often to draw it.")
@choosing.seed
@running.target("model")
@running.coverage
@running.execution
@parsing.output_file("Save a row per fault, as .parquet or .csv.", required=False, check=check_results_path)
@writing.checked(writing.output_with_plots)
def command(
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
    network, data = inputs.network, inputs.data
    if kind in NOISES:
        sampling = ("sample", "margin", "link_fraction", "confidence", "max_error", "reconstruction")
        parsing.refuse_given(
            "with noise", "w", *choosing.FILTERS, *sampling, "destination", "scheduler", "checkpoint"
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
        max_groups=CURVE_GROUPS if output.page else 0,
    )
    if destination:
        save_campaign(campaign, destination)
    hints = []
    if campaign.first_mismatch:
        from stuckat.analysis.bringup.hints import likely_mistakes  # it imports the simulators

        hints = likely_mistakes(campaign.design, inputs.data.x, on, campaign.first_mismatch)
    report = running.covered(campaign_report(campaign, on, inputs.source, hints), on)
    return output.emit(report, inputs.overview(campaign.fault_list, execution, campaign=campaign))
