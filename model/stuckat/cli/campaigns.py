"""The commands that run many faults."""

from pathlib import Path
from typing import Any

import click

from stuckat.campaign.cosim import cosim
from stuckat.campaign.noise import NOISES, run_noise
from stuckat.campaign.run import run_campaign
from stuckat.campaign.saving import check_results_path, save_campaign
from stuckat.cli import options, parsing
from stuckat.cli.options import Inputs
from stuckat.cli.output import Output
from stuckat.errors import InputError
from stuckat.redundancy.flatten import flatten
from stuckat.report.campaign import campaign_report
from stuckat.report.cosim import cosim_report
from stuckat.report.noise import noise_report
from stuckat.report.replication import replication_report
from stuckat.studies.replication import study_replication
from stuckat.targets.base import Golden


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
@click.option("--sigma", type=float, default=0.05, help="For noise: its deviation, in real units.")
@click.option("--trials", type=int, default=100, help="For noise: how often to draw it.")
@options.seed
@options.target("model")
@options.execution
@parsing.output_file("Save a row per fault, as .parquet or .csv.", required=False, check=check_results_path)
@options.output_with_plots
def faults_command(inputs: Inputs, destination: Path | None, output: Output, **settings: Any) -> int:
    """Try every single fault, or a sample, on every pattern."""
    noise = {name: settings.pop(name) for name in ("sigma", "trials")}
    if settings["kind"] in NOISES:
        noise |= {name: settings[name] for name in ("kind", "redundancy", "seed")}
        parsing.refuse_given(
            "with noise",
            "w",
            "layers",
            "parts",
            "bits",
            "sample",
            "margin",
            "link_fraction",
            "destination",
            "scheduler",
            "confidence",
            "checkpoint",
        )
        if not isinstance(settings["on"], Golden):
            raise InputError("noise is no permanent fault, so it runs on the model only")
        return output.emit(noise_report(run_noise(inputs.network, inputs.data, **noise)))
    parsing.refuse_given("without a kind of noise", *noise)
    campaign = run_campaign(inputs.network, inputs.data, **settings)
    if destination:
        save_campaign(campaign, destination)
    return output.emit(
        campaign_report(campaign, settings["on"], inputs.source),
        inputs.overview(campaign.fault_list, campaign=campaign),
    )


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
@click.option(
    "--fault",
    "faults",
    multiple=True,
    metavar="NAME",
    help="Try just this fault, or 'none'. Repeat it to combine faults.",
)
@click.option(
    "--pattern",
    "patterns",
    multiple=True,
    callback=parsing.integers,
    metavar="N,...",
    help="Only these rows of DATA, counted from 0.",
)
@options.seed
@options.target("icarus")
@options.execution
@options.output_with_page
def cosim_command(
    inputs: Inputs, faults: tuple[str, ...], patterns: tuple[int, ...], output: Output, **settings: Any
) -> int:
    """Check the RTL against the model, fault by fault and value by value."""
    if faults:
        parsing.refuse_given("with --fault", "kind", "layers", "parts", "bits")
    named = [name for name in faults if name != "none"] if faults else None
    result = cosim(inputs.network, inputs.data, faults=named, patterns=patterns or None, **settings)
    return output.emit(cosim_report(result, inputs.source), inputs.overview(result.fault_list))


@click.command("redundancy", cls=parsing.Command)
@options.inputs
@options.kind()
@options.w
@options.keep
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
    inputs: Inputs, destination: Path | None, flat: bool, output: Output, **settings: Any
) -> int:
    """Tolerance against replication, beside TMR, and the least number of groups that is complete."""
    if not destination:
        parsing.refuse_given("without -o", "flat")
    study = study_replication(inputs.network, inputs.data, **settings)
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
