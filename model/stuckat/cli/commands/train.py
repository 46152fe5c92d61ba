"""`stuckat train`."""

from pathlib import Path

import click

from stuckat.analysis.studies.held_out import trained_tolerance
from stuckat.analysis.training.problem import SCALES, TASKS
from stuckat.analysis.training.train import ALGORITHMS, TRAINABLE, train
from stuckat.cli import parsing
from stuckat.cli.options import choosing, reading, writing
from stuckat.cli.output import Output
from stuckat.formats.load import load_data
from stuckat.formats.network_file import save_network
from stuckat.formats.tables.roles import TableOptions
from stuckat.report.networks import training_report
from stuckat.spec.networks.network import ClassCode


@click.command("train", cls=parsing.Command)
@click.argument("data")
@reading.table
@parsing.output_file("The network file to write.")
@click.option(
    "--hidden",
    callback=parsing.integers,
    metavar="N,...",
    help="Units in each hidden layer.  [default: 24; for cascade the most to add, 100]",
)
@click.option("--algorithm", type=click.Choice(list(ALGORITHMS)), default="adam")
@click.option(
    "--activation",
    type=click.Choice(TRAINABLE),
    help="Of the hidden units.  [default: sigmoid, or tanh for regression]",
)
@click.option("--scale", type=click.Choice(SCALES), default="standard", help="The input scaling.")
@click.option("--test", type=float, default=0.25, help="The share of rows to hold out.")
@click.option("--task", type=click.Choice(TASKS), help="[default: told from the labels]")
@click.option(
    "--code",
    type=click.Choice(ClassCode.names()),
    help="Make each output a decision of its own, in this class code.",
)
@click.option("--fault-aware", is_flag=True, help="Train against the worst single fault.")
@click.option("--kind", default="stuck-value", help="Of that fault: stuck-value or stuck-bit.")
@click.option("--epochs", type=int, help="The most epochs to run.")
@click.option("--rate", type=float, help="The learning rate.")
@choosing.seed
@writing.output
def command(
    data: str,
    table: TableOptions,
    hidden: tuple[int, ...],
    algorithm: str,
    activation: str | None,
    scale: str,
    test: float,
    task: str | None,
    code: str | None,
    fault_aware: bool,
    kind: str,
    epochs: int | None,
    rate: float | None,
    seed: int,
    destination: Path,
    output: Output,
) -> int:
    if not fault_aware:
        parsing.refuse_given("without --fault-aware", "kind")
    trained = train(
        load_data(data, options=table),
        hidden or None,
        algorithm=algorithm,
        activation=activation,
        scale=scale,
        test=test,
        task=task,
        code=code,
        fault_aware=kind if fault_aware else None,
        epochs=epochs,
        rate=rate,
        seed=seed,
    )
    save_network(trained.network, destination)
    return output.emit(training_report(trained, trained_tolerance(trained) if fault_aware else {}))
