"""`stuckat precision`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.studies.precision import (
    BITS,
    ROUNDINGS,
    TABLE_SIZES,
    compare_with_float,
    study_precision,
)
from stuckat.cli import parsing, paths
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.formats.load import load_network
from stuckat.formats.network_file import save_network
from stuckat.report.precision import float_comparison_report, precision_report
from stuckat.spec.design import Design
from stuckat.spec.networks.fixed import FixedNetwork

_SEARCH_OPTIONS = ("bits", "table_sizes", "roundings", "max_loss", "destination", "seed", "plot")
_EXECUTION_OPTIONS = ("jobs", "scheduler", "checkpoint", "restart")


@click.command("precision", cls=paths.GuardedCommand)
@reading.inputs
@click.option(
    "--bits",
    default=",".join(map(str, BITS)),
    callback=parsing.integers,
    metavar="N,...",
    help="The word lengths to try.",
)
@click.option(
    "--table-size",
    "table_sizes",
    default=",".join(map(str, TABLE_SIZES)),
    callback=parsing.integers,
    metavar="N,...",
    help="The sizes of activation table to try.",
)
@click.option(
    "--rounding",
    "roundings",
    multiple=True,
    type=click.Choice(ROUNDINGS),
    default=ROUNDINGS,
    help="The roundings to try.",
)
@click.option(
    "--max-loss",
    type=float,
    default=0.5,
    help="The accuracy that the narrowest formats may lose, in percentage points.",
)
@click.option(
    "--float", "original", metavar="FILE", help="For a quantised NET: the float model to compare it with."
)
@paths.output_file("Write the network with the narrowest formats.", required=False)
@choosing.seed
@running.execution
@writing.output_with_plots
def command(
    inputs: CommandInputs,
    original: str | None,
    execution: Execution,
    destination: Path | None,
    output: ReportOutput,
    **settings: Any,
) -> int:
    network = inputs.network
    if isinstance(network, FixedNetwork):
        if original is None:
            raise InputError(
                "the network is fixed-point already; give its float original as --float FILE to compare "
                "the two, or as NET to find the narrowest formats"
            )
        parsing.refuse_options("with --float", *_SEARCH_OPTIONS, *_EXECUTION_OPTIONS)
        result = compare_with_float(network, load_network(original, decision=network.decision), inputs.data)
        for_page = inputs.page_overview(FaultList(Design(network)), execution)
        return output.emit(float_comparison_report(result), for_page)

    parsing.refuse_options("on a float NET", "original")
    study = study_precision(network, inputs.data, execution=execution, **settings)
    net_name = "NET"  # the page's commands are for the quantised network, which may have no file
    if destination and study.narrowest:
        save_network(study.narrowest.network, destination)
        net_name = str(destination)
    inputs = replace(inputs, replay=replace(inputs.replay, net=net_name))
    quantized = study.narrowest or study.points[-1].quantized
    heading = f"With the {'narrowest' if study.narrowest else 'widest'} formats"
    for_page = inputs.page_overview(FaultList(Design(quantized.network)), execution, heading)
    return output.emit(precision_report(study), for_page)
