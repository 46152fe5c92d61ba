"""`stuckat train`."""

from pathlib import Path
from typing import Any

import click

from stuckat.analysis.studies.held_out import trained_tolerance
from stuckat.analysis.training.problem import SCALES, TASKS
from stuckat.analysis.training.train import ALGORITHMS, TRAINABLE, train
from stuckat.cli import parsing, paths
from stuckat.cli.options import choosing, reading, writing
from stuckat.cli.output import ReportOutput
from stuckat.formats.load import load_data
from stuckat.formats.network_file import save_network
from stuckat.formats.tables.roles import TableOptions
from stuckat.report.training import training_report
from stuckat.spec.networks.network import ClassCode


@click.command("train", cls=paths.GuardedCommand)
@click.argument("data")
@reading.table
@paths.output_file("The network file to write.")
@click.option(
    "--hidden",
    callback=parsing.integers,
    metavar="N,...",
    help="Units in each hidden layer.  [default: 24; for cascade the most to add, 100]",
)
@click.option("--algorithm", type=click.Choice(list(ALGORITHMS)), default="adam", help="How to train.")
@click.option(
    "--activation",
    type=click.Choice(TRAINABLE),
    help="The hidden units' activation.  [default: sigmoid, or tanh for regression]",
)
@click.option("--scale", type=click.Choice(SCALES), default="standard", help="The input scaling.")
@click.option("--test", type=float, default=0.25, help="The share of rows to hold out.")
@click.option("--task", type=click.Choice(TASKS), help="What to learn.  [default: told from the labels]")
@click.option(
    "--code",
    type=click.Choice(ClassCode.names()),
    help="Make each output a decision of its own, in this class code.",
)
@click.option("--fault-aware", is_flag=True, help="Train against the worst single fault.")
@click.option("--kind", default="stuck-value", help="The kind of that fault: stuck-value or stuck-bit.")
@click.option("--epochs", type=int, help="The most epochs to run.")
@click.option("--rate", type=float, help="The learning rate.")
@choosing.seed
@writing.output
def command(
    data: str,
    table: TableOptions,
    hidden: tuple[int, ...],
    fault_aware: bool,
    kind: str,
    destination: Path,
    output: ReportOutput,
    **settings: Any,
) -> int:
    if not fault_aware:
        parsing.refuse_options("without --fault-aware", "kind")
    dataset = load_data(data, options=table)
    trained = train(dataset, hidden or None, fault_aware=kind if fault_aware else None, **settings)
    save_network(trained.network, destination)
    campaigns = trained_tolerance(trained) if fault_aware else {}
    return output.emit(training_report(trained, campaigns))
