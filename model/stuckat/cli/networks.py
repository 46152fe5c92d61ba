"""The commands that make and run a network."""

from pathlib import Path

import click

from stuckat.campaign.predict import predict
from stuckat.cli import options, parsing
from stuckat.cli.options import Inputs, Net
from stuckat.cli.output import Output
from stuckat.errors import InputError
from stuckat.faults.names import Fault
from stuckat.fixedpoint.formats import MAX_BITS, MIN_BITS
from stuckat.fixedpoint.rounding import Overflow, Rounding
from stuckat.networks.file import save_network
from stuckat.networks.fixed import require_fixed
from stuckat.networks.network import ClassCode
from stuckat.networks.preprocessing import with_interface
from stuckat.quantizing.names import FormatChoice
from stuckat.quantizing.quantize import quantize
from stuckat.readers.capture import save_capture
from stuckat.readers.load import load_data
from stuckat.readers.roles import TableOptions
from stuckat.redundancy.scheme import Redundancy
from stuckat.report.networks import import_report, prediction_report, quantize_report, training_report
from stuckat.studies.held_out import trained_tolerance
from stuckat.targets.base import Target
from stuckat.training.problem import SCALES, TASKS
from stuckat.training.train import ALGORITHMS, TRAINABLE, train


@click.command("train", cls=parsing.Command)
@click.argument("data")
@options.table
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
@options.seed
@options.output
def train_command(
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
    """Train a float network."""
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


def _formats(
    context: click.Context, parameter: click.Parameter, given: tuple[str, ...]
) -> dict[str, FormatChoice]:
    formats: dict[str, FormatChoice] = {}
    for text in given:
        name, equals, choice = (word.strip() for word in text.partition("="))
        if not equals:
            raise InputError(f"--format takes NAME=FORMAT, such as layer0.weight=s12/9; got {text!r}")
        formats[name] = int(choice) if choice.isdecimal() else choice
    return formats


@click.command("quantize", cls=parsing.Command)
@options.inputs
@parsing.output_file("The network file to write.")
@click.option("--bits", type=click.IntRange(MIN_BITS, MAX_BITS), default=16, help="The word length.")
@click.option(
    "--format",
    "formats",
    multiple=True,
    callback=_formats,
    metavar="NAME=FORMAT",
    help="Set one format: input=Q2.14, layer0.weight=s12/9, layer1.accumulator=s16/10, or bias=8 for every layer.",
)
@click.option(
    "--table-size",
    type=int,
    help="Entries in an activation table.  [default: 256; 1024 for GELU, ELU and the like]",
)
@click.option("--rounding", type=click.Choice(Rounding.names()), default="half_up")
@click.option("--overflow", type=click.Choice(Overflow.names()), default="saturate")
@click.option(
    "--hls4ml", metavar="TYPE", help="Compute as hls4ml does with this type, such as 'ap_fixed<16,6>'."
)
@options.output
def quantize_command(
    inputs: Inputs,
    bits: int,
    formats: dict[str, FormatChoice],
    table_size: int | None,
    rounding: str,
    overflow: str,
    hls4ml: str | None,
    destination: Path,
    output: Output,
) -> int:
    """Make a fixed-point network, with formats fitted to the ranges on DATA."""
    if hls4ml is not None:
        parsing.refuse_given("with --hls4ml", "bits", "formats", "table_size", "rounding", "overflow")
    result = quantize(
        inputs.network,
        inputs.data,
        bits=bits,
        formats=formats,
        table_size=table_size,
        rounding=rounding,
        overflow=overflow,
        hls4ml=hls4ml,
    )
    save_network(result.network, destination)
    return output.emit(quantize_report(result))


@click.command("predict", cls=parsing.Command)
@options.inputs
@options.faults
@options.w
@options.redundancy
@options.target("model")
@options.coverage
@parsing.output_file("Save the raw outputs as a capture: .npy, or else CSV.", required=False)
@options.output
def predict_command(
    inputs: Inputs,
    faults: list[Fault | str] | None,
    w: float | None,
    redundancy: Redundancy | None,
    on: Target,
    destination: Path | None,
    output: Output,
) -> int:
    """Run the network once on every pattern."""
    if destination:
        require_fixed(inputs.network, "a capture")
    run = predict(inputs.network, inputs.data, faults=faults or (), redundancy=redundancy, w=w, on=on)
    if destination:
        if "outputs" not in run.shown:
            raise InputError(
                "-o writes outputs, and no port of this design has them; --json gives what it has"
            )
        save_capture(run.outputs, destination)
    return output.emit(options.covered(prediction_report(run), on))


@click.command("import", cls=parsing.Command)
@options.net
@parsing.output_file("The network file to write.", may_extend_net=True)
@options.decision
@click.option("--divide-by", type=float, help="Divide the inputs by this first, such as 255 for pixels.")
@options.labels
@options.output
def import_command(
    net: Net,
    destination: Path,
    decision: str | None,
    divide_by: float | None,
    labels: tuple[str, ...],
    output: Output,
) -> int:
    """Write an ONNX or TFLite model as a network file."""
    network = with_interface(net.load(decision), divide_by=divide_by, labels=labels or None)
    parsing.write_network(network, destination)
    return output.emit(import_report(network))


COMMANDS = (train_command, import_command, quantize_command, predict_command)
