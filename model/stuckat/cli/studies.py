"""The commands that run a whole study."""

from dataclasses import replace
from pathlib import Path

import click

from stuckat.campaign.schedule import Execution
from stuckat.cli import options, parsing
from stuckat.cli.options import Inputs
from stuckat.cli.output import Output
from stuckat.cli.parsing import FOLDER, PATH
from stuckat.design.design import Design
from stuckat.errors import InputError, progress
from stuckat.faults.lists import FaultList
from stuckat.files import check_folder
from stuckat.networks.file import save_network
from stuckat.networks.fixed import FixedNetwork
from stuckat.readers.builtin import sonar
from stuckat.readers.load import load_network
from stuckat.report.demo import demo_report
from stuckat.report.figures import FORMATS
from stuckat.report.harden import harden_report
from stuckat.report.papers import save_folder
from stuckat.report.phatak_koren import phatak_koren_report
from stuckat.report.precision import float_comparison_report, precision_report
from stuckat.report.replay import Source
from stuckat.report.singh import singh_report
from stuckat.studies.demo import demo
from stuckat.studies.harden import harden
from stuckat.studies.logic import Goal
from stuckat.studies.papers.phatak_koren import reproduce_phatak_koren
from stuckat.studies.papers.singh import reproduce_singh
from stuckat.studies.precision import BITS, ROUNDINGS, TABLE_SIZES, compare_with_float, study_precision
from stuckat.targets.base import Target


@click.command("demo", cls=parsing.Command)
@click.option(
    "-o",
    "--output",
    "folder",
    type=FOLDER,
    default="stuckat-demo",
    help="The folder for the networks and the plot.",
)
@click.option("--sample", type=int, default=32, help="Faults in each configuration.")
@options.seed
@options.target("icarus", takes_dut=False)
@options.execution
@options.output_with_plots
def demo_command(
    folder: Path, sample: int, seed: int, on: Target, execution: Execution, output: Output
) -> int:
    """Train, quantise and co-simulate a Sonar network: plain, replicated and with TMR."""
    check_folder(folder)
    result = demo(sample=sample, on=on, seed=seed, execution=execution)
    folder.mkdir(parents=True, exist_ok=True)
    save_network(result.trained.network, folder / "sonar-float.json")
    save_network(result.quantized.network, folder / "sonar.json")
    progress.info("wrote %s and %s", folder / "sonar-float.json", folder / "sonar.json")
    inputs = Inputs(result.quantized.network, sonar(), Source((str(folder / "sonar.json"), "sonar")))
    faults = FaultList(Design(inputs.network))
    return replace(output, plot=output.plot or folder / "demo.png").emit(
        demo_report(result), inputs.overview(faults, "On the model, plain, with all 208 patterns")
    )


@click.command("reproduce", cls=parsing.Command)
@click.argument("paper", type=click.Choice(["phatak-koren", "singh"]))
@click.option(
    "-o",
    "--output",
    "folder",
    type=FOLDER,
    help="The folder for the figures and tables.  [default: reproduced-PAPER]",
)
@click.option("--quick", is_flag=True, help="Fewer seeds, and a smaller NETtalk network.")
@click.option("--data-dir", type=PATH, help="The folder with the Vowel and NETtalk files.")
@click.option("--format", type=click.Choice(FORMATS), default="png", help="Of the figures.")
@options.seed
@options.target("verilator", takes_dut=False)
@options.output_with_plots
def reproduce_command(
    paper: str,
    folder: Path | None,
    format: str,
    quick: bool,
    data_dir: Path | None,
    seed: int,
    on: Target,
    output: Output,
) -> int:
    """Repeat a paper's experiments, and judge each of its claims."""
    folder = folder or Path(f"reproduced-{paper}")
    check_folder(folder)
    if paper == "singh":
        on_rtl = ("on", "lanes", "hdl", "waves", "timeout", "port", "baud")
        parsing.refuse_given(
            "on singh, which runs built-in functions on the float model", "data_dir", *on_rtl
        )
        report = singh_report(reproduce_singh(quick=quick, seed=seed))
    else:
        report = phatak_koren_report(reproduce_phatak_koren(quick=quick, data_dir=data_dir, on=on, seed=seed))
    save_folder(report, folder, format)
    progress.info("wrote the figures and tables to %s", folder)
    return output.emit(report)


@click.command("precision", cls=parsing.Command)
@options.inputs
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
@options.seed
@options.execution
@options.output_with_plots
def precision_command(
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
    """Study fixed point against float, and find the narrowest formats."""
    if isinstance(network := inputs.network, FixedNetwork):
        if original is None:
            raise InputError(
                "the network is fixed-point already; give its float original as --float FILE to compare "
                "the two, or as NET to find the narrowest formats"
            )
        searching = ("bits", "table_sizes", "roundings", "max_loss", "destination", "seed", "plot")
        parsing.refuse_given("with --float", *searching, "jobs", "scheduler", "checkpoint", "restart")
        result = compare_with_float(network, load_network(original, decision=network.decision), inputs.data)
        return output.emit(float_comparison_report(result), inputs.overview(FaultList(Design(network))))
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
    return output.emit(precision_report(study), inputs.overview(FaultList(Design(chosen.network)), subject))


@click.command("harden", cls=parsing.Command)
@options.inputs
@click.option("--target", type=float, help="The tolerance to reach.  [default: 1, or 0.99 at a --rate]")
@click.option(
    "--goal", type=click.Choice(Goal.names()), help="For harmful faults in the logic.  [default: detect]"
)
@click.option(
    "--logic-target",
    type=float,
    help="The share of the plain design's that must meet the goal.  [default: 0.99]",
)
@click.option("--memories-only", is_flag=True, help="Choose by memory faults alone, and by stored bits.")
@options.kind()
@click.option(
    "--rate", type=float, metavar="R", help="Choose for this bit error rate, and not for single faults."
)
@options.criterion
@click.option("--board", help="Also synthesise each scheme for this board.")
@click.option(
    "--lanes", type=click.IntRange(1), help="Multipliers in each copy.  [default: 8, or 1 on a --board]"
)
@parsing.output_file(
    "Write the network with the recommended protection, ready for export and synth.",
    required=False,
    may_extend_net=True,
)
@options.seed
@options.execution
@options.output_with_plots
def harden_command(
    inputs: Inputs,
    target: float | None,
    goal: str | None,
    logic_target: float | None,
    memories_only: bool,
    kind: str | None,
    rate: float | None,
    max_error: float | None,
    reconstruction: float | None,
    board: str | None,
    lanes: int | None,
    seed: int,
    execution: Execution,
    destination: Path | None,
    output: Output,
) -> int:
    """Compare the protection schemes, and recommend the cheapest that meets the target."""
    study = harden(
        inputs.network,
        inputs.data,
        target=target,
        goal=goal,
        logic_target=logic_target,
        memories_only=memories_only,
        kind=kind,
        rate=rate,
        max_error=max_error,
        reconstruction=reconstruction,
        board=board,
        lanes=lanes,
        seed=seed,
        execution=execution,
    )
    if destination and study.recommended:
        parsing.write_network(study.hardened(), destination)
    return output.emit(harden_report(study))


COMMANDS = (demo_command, harden_command, precision_command, reproduce_command)
