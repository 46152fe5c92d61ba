"""`stuckat faults`."""

from pathlib import Path
from typing import Any

import click

from stuckat.analysis.campaign.noise import NOISES, run_noise
from stuckat.analysis.campaign.run import run_campaign
from stuckat.analysis.campaign.saving import check_results_path, save_campaign
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.studies.replication import CURVE_GROUPS
from stuckat.cli import parsing, paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.errors import InputError
from stuckat.faults.targets import Target
from stuckat.report.campaign import campaign_report, unflagged_words
from stuckat.report.limits import with_limit
from stuckat.report.noise import noise_report

_SAMPLING = ("sample", "margin", "link_fraction", "confidence")
_CRITERIA = ("max_error", "reconstruction")
_NOT_FOR_NOISE = (
    "w",
    *choosing.FILTERS,
    *_SAMPLING,
    *_CRITERIA,
    "destination",
    "fail_above",
    "scheduler",
    "checkpoint",
)


@click.command("faults", cls=paths.GuardedCommand)
@reading.inputs
@choosing.kind(*NOISES)
@choosing.w
@choosing.keep
@choosing.redundancy
@Heading.FAULTS.option("--sample", type=int, metavar="N", help="Try N faults, drawn at random.")
@Heading.FAULTS.option(
    "--margin",
    type=float,
    help="Sample until the share of wrong decisions is known to within this, such as 0.001.",
)
@Heading.FAULTS.option("--link-fraction", type=float, help="Try every bias and this share of the links.")
@Heading.FAULTS.option(
    "--confidence", type=float, default=0.95, help="The confidence of a sample's interval."
)
@Heading.RESULTS.option(
    "--errors",
    is_flag=True,
    help="Also measure how far the outputs move (MSE and MAPE), as for a regression.",
)
@choosing.criterion
@Heading.FAULTS.option("--sigma", type=float, default=0.05, help="For noise: its deviation, in real units.")
@Heading.FAULTS.option("--trials", type=int, default=100, help="For noise: how often to draw it.")
@choosing.seed
@running.target("model")
@running.coverage
@running.execution
@paths.output_file("Save a row per fault, as .parquet or .csv.", required=False, check=check_results_path)
@writing.fail_above
@writing.junit
@writing.output_with_plots
def command(
    inputs: CommandInputs,
    sigma: float,
    trials: int,
    on: Target,
    execution: Execution,
    destination: Path | None,
    fail_above: float | None,
    output: ReportOutput,
    **settings: Any,
) -> int:
    if settings["kind"] in NOISES:
        parsing.refuse_options("with noise", *_NOT_FOR_NOISE)
        if on.is_rtl:
            raise InputError("noise is no permanent fault, so it runs on the model only")
        noise_settings = {name: settings[name] for name in ("kind", "redundancy", "seed")}
        noise = run_noise(inputs.network, inputs.data, sigma=sigma, trials=trials, **noise_settings)
        return output.emit(noise_report(noise))

    parsing.refuse_options("without a kind of noise", "sigma", "trials")
    max_groups = CURVE_GROUPS if output.page else 0
    campaign = run_campaign(
        inputs.network, inputs.data, on=on, execution=execution, max_groups=max_groups, **settings
    )
    if destination:
        save_campaign(campaign, destination)
    hints = []
    if campaign.first_mismatch:
        from stuckat.analysis.bringup.hints import likely_mistakes  # it imports the simulators

        hints = likely_mistakes(campaign.design, inputs.data.x, on, campaign.first_mismatch)
    report = running.with_coverage(campaign_report(campaign, inputs.replay, hints), on)
    if fail_above is not None:
        report = with_limit(report, campaign.unflagged_share, fail_above, unflagged_words(campaign))
    return output.emit(report, inputs.page_overview(campaign.fault_list, execution, campaign=campaign))
