"""`stuckat precision`."""

from dataclasses import replace
from pathlib import Path

import click

from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.studies.precision import (
    BITS,
    ROUNDINGS,
    TABLE_SIZES,
    compare_with_float,
    study_precision,
)
from stuckat.cli import parsing
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import Inputs
from stuckat.cli.output import Output
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.formats.load import load_network
from stuckat.formats.network_file import save_network
from stuckat.report.precision import float_comparison_report, precision_report
from stuckat.report.replay import Source
from stuckat.spec.design import Design
from stuckat.spec.networks.fixed import FixedNetwork


@click.command("precision", cls=parsing.Command)
@reading.inputs
@click.option(
    "--bits",
    default=",".join(map(str, BITS)),
    callback=parsing.integers,
    metavar="N,...",
    help="The word lengths.",
)
@click.option(
    "--table-size",
    "table_sizes",
    default=",".join(map(str, TABLE_SIZES)),
    callback=parsing.integers,
    metavar="N,...",
    help="The table sizes.",
)
@click.option("--rounding", "roundings", multiple=True, type=click.Choice(ROUNDINGS), default=ROUNDINGS)
@click.option(
    "--max-loss",
    type=float,
    default=0.5,
    help="The accuracy that the narrowest formats may lose, in percentage points.",
)
@click.option(
    "--float", "original", metavar="FILE", help="For a quantised NET: the float model to compare it with."
)
@parsing.output_file("Write the network with the narrowest formats.", required=False)
@choosing.seed
@running.execution
@writing.output_with_plots
def command(
    inputs: Inputs,
    bits: tuple[int, ...],
    table_sizes: tuple[int, ...],
    roundings: tuple[str, ...],
    max_loss: float,
    original: str | None,
    seed: int,
    execution: Execution,
    destination: Path | None,
    output: Output,
) -> int:
    if isinstance(network := inputs.network, FixedNetwork):
        if original is None:
            raise InputError(
                "the network is fixed-point already; give its float original as --float FILE to compare "
                "the two, or as NET to find the narrowest formats"
            )
        searching = ("bits", "table_sizes", "roundings", "max_loss", "destination", "seed", "plot")
        parsing.refuse_given("with --float", *searching, "jobs", "scheduler", "checkpoint", "restart")
        result = compare_with_float(network, load_network(original, decision=network.decision), inputs.data)
        return output.emit(
            float_comparison_report(result), inputs.overview(FaultList(Design(network)), execution)
        )
    parsing.refuse_given("on a float NET", "original")
    study = study_precision(
        inputs.network,
        inputs.data,
        bits=bits,
        table_sizes=table_sizes,
        roundings=roundings,
        max_loss=max_loss,
        seed=seed,
        execution=execution,
    )
    if destination and study.narrowest:
        save_network(study.narrowest.network, destination)
        inputs = replace(inputs, source=Source((str(destination), *inputs.source.arguments[1:])))
    else:
        inputs = replace(inputs, source=Source(("NET", *inputs.source.arguments[1:])))
    chosen = study.narrowest or study.points[-1].quantized
    subject = f"With the {'narrowest' if study.narrowest else 'widest'} formats"
    return output.emit(
        precision_report(study), inputs.overview(FaultList(Design(chosen.network)), execution, subject)
    )
