"""Groups of options that several commands share. Each group reaches its command as one object."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click
from click.core import ParameterSource

from stuckat.cache import cache_folder
from stuckat.campaign.checkpoint import Checkpoint
from stuckat.campaign.cluster import DEFAULT_WAIT
from stuckat.campaign.results import Campaign
from stuckat.campaign.schedule import Execution
from stuckat.cli.output import Output, progress_bar
from stuckat.cli.parsing import (
    FOLDER,
    PATH,
    Decorator,
    OutputPath,
    group,
    integers,
    names,
    refuse_given,
    together,
)
from stuckat.design.geometry import DEFAULT_LANES
from stuckat.design.sites import SITES
from stuckat.errors import InputError
from stuckat.faults.kinds import KINDS
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.names import Fault
from stuckat.files import check_folder
from stuckat.networks.dataset import Dataset
from stuckat.networks.network import Decision, Network
from stuckat.networks.preprocessing import with_interface
from stuckat.readers.fault_file import load_faults
from stuckat.readers.load import load_data, load_network
from stuckat.readers.roles import TableOptions
from stuckat.readers.runtimes import Runtime
from stuckat.redundancy.scheme import Redundancy
from stuckat.report.content import Report
from stuckat.report.coverage import with_code_coverage
from stuckat.report.figures import check_plot_path
from stuckat.report.overview import with_overview
from stuckat.report.replay import Source
from stuckat.studies.overview import overview
from stuckat.studies.replication import Replication
from stuckat.targets.base import Target
from stuckat.targets.coverage import CodeCoverage
from stuckat.targets.registry import TARGETS
from stuckat.targets.verilator import Verilator


@dataclass(frozen=True)
class Net:
    """NET, with the options for reading it."""

    net: str
    runtime: str | None
    input_format: str | None

    def load(self, decision: str | None = None) -> Network:
        return load_network(self.net, decision=decision, runtime=self.runtime, input_format=self.input_format)

    @property
    def options(self) -> list[str]:
        given = {"--runtime": self.runtime, "--input-format": self.input_format}
        return [word for option, value in given.items() if value for word in (option, value)]


@dataclass(frozen=True)
class Inputs:
    network: Network
    data: Dataset
    source: Source

    def overview(
        self,
        faults: FaultList,
        subject: str = "On the model",
        campaign: Campaign | None = None,
        replication: Replication | None = None,
    ) -> Callable[[Report], Report]:
        """What a page adds to a report about these faults."""
        return lambda report: with_overview(
            report, overview(faults, self.data, campaign, replication), self.source, subject
        )


def _inputs(
    net: Net, data: str, decision: str | None, labels: tuple[str, ...], table: TableOptions
) -> Inputs:
    network = with_interface(net.load(decision), labels=labels or None)
    arguments = [net.net, data, *net.options, *table.arguments]
    if decision:
        arguments += ["--decision", decision]
    if labels:
        arguments.append(f"--labels={','.join(labels)}")
    return Inputs(network, load_data(data, network, table), Source(tuple(arguments)))


def _redundancy(
    replicate: int | None,
    tmr: bool,
    nmr: int | None,
    ecc: bool,
    ecc_row: bool,
    triplicate: tuple[int, ...],
    self_check: bool,
) -> Redundancy | None:
    """None leaves it to the network's file."""
    counts = [count for count in (replicate, 3 if tmr else None, nmr) if count is not None]
    if len(counts) > 1:
        raise InputError("choose one of --replicate, --tmr and --nmr")
    if not (counts or ecc or ecc_row or triplicate or self_check):
        return None
    return Redundancy(
        counts[0] if counts else 1, tmr or nmr is not None, ecc, triplicate, ecc_row, self_check
    )


def _target(
    on: str,
    lanes: int | None,
    hdl: Path | None,
    waves: Path | None,
    timeout: float | None,
    port: str | None,
    baud: int | None,
    dut: Path | None = None,
    coverage: Path | None = None,
) -> Target:
    context = click.get_current_context()
    if context.get_parameter_source("on") is ParameterSource.DEFAULT and (dut or coverage):
        on = "icarus" if context.command.name in ("predict", "cosim") and not coverage else "verilator"
    settings = {
        "lanes": lanes,
        "hdl": hdl,
        "dut": dut,
        "waves": waves,
        "timeout": timeout,
        "port": port,
        "baud": baud,
    }
    given: dict[str, object] = {name: value for name, value in settings.items() if value is not None}
    if coverage:
        given["coverage"] = CodeCoverage()
    taken = inspect.signature(TARGETS[on]).parameters
    if unused := given.keys() - taken.keys():
        raise InputError(f"--{min(unused)} has no effect with --on {on}")
    return TARGETS[on](**given)


def _execution(
    jobs: int | None, scheduler: str | None, wait: float, checkpoint: Path | None, restart: bool
) -> Execution:
    """The same command in the same folder finds its own chunks again."""
    context = click.get_current_context()
    if not scheduler:
        refuse_given("without --scheduler", "wait")
    if context.params.get("coverage"):
        refuse_given("with --coverage, which always starts afresh", "checkpoint")
    if checkpoint:
        check_folder(checkpoint)
    ignored = ("scheduler", "wait", "restart", "as_json", "junit")
    command = (
        context.command_path,
        Path.cwd(),
        sorted(p for p in context.params.items() if p[0] not in ignored),
    )
    name = "campaign" if checkpoint else hashlib.sha256(repr(command).encode()).hexdigest()[:16]
    chunks = context.with_resource(
        Checkpoint(checkpoint or cache_folder("checkpoints"), name, restart=restart)
    )
    return Execution(
        jobs=jobs,
        scheduler=scheduler,
        wait=wait,
        checkpoint=chunks,
        progress=context.with_resource(progress_bar()),
    )


def kind(*others: str) -> Decorator:
    about = "The fault list.  [default: stuck-bit, or stuck-value for a float network]"
    return click.option("--kind", type=click.Choice([*KINDS, *others]), help=about)


hdl = click.option(
    "--hdl",
    type=PATH,
    help="A folder of Verilog to use instead of stuckat's own, or an export to take as it is.",
)


dut = click.option(
    "--dut",
    type=PATH,
    metavar="FILE.toml",
    help="Run the Verilog of your own that this file describes: on Icarus or, for many faults, on Verilator.",
)


def target(default: str, takes_dut: bool = True) -> Decorator:
    return group(
        "on",
        _target,
        click.option("--on", type=click.Choice(list(TARGETS)), default=default, help="Where to run."),
        lanes,
        hdl,
        *[dut] * takes_dut,
        click.option("--waves", type=OutputPath(), help="Write a VCD waveform of a single run."),
        click.option(
            "--timeout",
            type=click.FloatRange(0, min_open=True),
            help="Seconds after which a simulator has hung, or a board's reply is overdue.",
        ),
        click.option("--port", metavar="URL", help="The board's serial device or pyserial URL."),
        click.option(
            "--baud",
            type=click.IntRange(1),
            help="The board's baud rate.  [default: 115200]",
        ),
    )


#: It goes with `target`, and its command passes the report through `covered`.
coverage = click.option(
    "--coverage",
    type=OutputPath(),
    help="Run on Verilator, report line and toggle coverage, and save it for verilator_coverage.",
)


def covered(report: Report, on: Target) -> Report:
    """Save the coverage, if it was asked for, and add it to the report."""
    if not isinstance(on, Verilator) or on.coverage is None:
        return report
    on.coverage.save(click.get_current_context().params["coverage"])
    return with_code_coverage(report, on.coverage.files())


decision = click.option(
    "--decision",
    type=click.Choice(Decision.names()),
    help="How outputs are read, in place of what NET has or implies.",
)
table = group(
    "table",
    TableOptions,
    click.option(
        "--label", multiple=True, metavar="COLUMN", help="The label's name or number from 1, or 'none'."
    ),
    click.option("--drop", multiple=True, metavar="COLUMN", help="Leave this column out. May be repeated."),
    click.option(
        "--keep",
        multiple=True,
        metavar="COLUMN",
        help="Make this column an input, though it looks like an ID or a label.",
    ),
    click.option(
        "--header", type=click.IntRange(0), metavar="LINE", help="The header's line, or 0 for none."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--drop-incomplete", is_flag=True, help="Leave out rows with a missing or non-numeric cell."
    ),
)
labels = click.option(
    "--labels",
    multiple=True,
    callback=names,
    metavar="A,B,...",
    help="Name the classes, in the order of the outputs.",
)
net = group(
    "net",
    Net,
    click.argument("net"),
    click.option(
        "--runtime",
        type=click.Choice(Runtime.names()),
        help=f"Whose rounding an int8 .tflite gets.  [default: {Runtime.MICRO}]",
    ),
    click.option(
        "--input-format",
        metavar="FORMAT",
        help="For a quantised ONNX model whose inputs have no quantiser, such as u8/8.",
    ),
)
inputs = together(table, net, group("inputs", _inputs, click.argument("data"), decision, labels))
redundancy = group(
    "redundancy",
    _redundancy,
    click.option("--replicate", type=int, metavar="G", help="Sum G copies of the network."),
    click.option("--tmr", is_flag=True, help="Take the median of three copies."),
    click.option("--nmr", type=int, metavar="N", help="Take the median of N copies, N odd."),
    click.option("--ecc", is_flag=True, help="Guard the weights and biases with SECDED."),
    click.option("--ecc-row", is_flag=True, help="Likewise, with one code for each row of --lanes weights."),
    click.option(
        "--triplicate",
        callback=integers,
        metavar="K,...",
        help="Keep the top K bits of each layer's words three times.",
    ),
    click.option("--self-check", is_flag=True, help="Add a checker that raises an alarm on a fault."),
)
FILTERS = ("layers", "parts", "bits")
keep = group(
    "keep",
    Filter,
    click.option(
        "--layer",
        "layers",
        multiple=True,
        callback=integers,
        metavar="N,...",
        help="Only faults in these layers.",
    ),
    click.option(
        "--part",
        "parts",
        multiple=True,
        type=click.Choice(list(SITES)),
        help="Only faults in this part.",
    ),
    click.option(
        "--bit", "bits", multiple=True, callback=integers, metavar="N,...", help="Only faults in these bits."
    ),
)
execution = group(
    "execution",
    _execution,
    click.option("-j", "--jobs", type=int, help="Cores to use.  [default: all]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option(
        "--wait",
        type=click.FloatRange(0),
        default=DEFAULT_WAIT,
        help="Seconds that it may be without a worker.",
    ),
    click.option(
        "--checkpoint",
        type=FOLDER,
        help="Keep finished chunks in this folder.  [default: in the cache]",
    ),
    click.option("--restart", is_flag=True, help="Discard what an interrupted run had done."),
)
_junit = click.option(
    "--junit", type=OutputPath(), help="Write the result as JUnit XML, even if the run breaks."
)
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
output = group("output", Output, _json)
_plot = click.option(
    "--plot", type=OutputPath(check_plot_path), help="Save the plots, as .png, .svg or .pdf."
)
_page = click.option("--report", "page", type=OutputPath(), help="Write a self-contained HTML page.")
output_with_page = group("output", Output, _json, _page)
output_with_plots = group("output", Output, _json, _plot, _page)


def checked(output: Decorator) -> Decorator:
    """One of those groups, with --junit."""
    return together(_junit, output)


w = click.option(
    "--w", type=float, help="The magnitude W of a stuck value.  [default: the network's largest]"
)
seed = click.option("--seed", type=click.IntRange(0), default=0, help="Seeds every random choice.")
lanes = click.option(
    "--lanes",
    type=click.IntRange(1),
    help=f"Multipliers in each copy of the RTL. Row ECC, lines and lanes depend on it.  [default: {DEFAULT_LANES}]",
)
criterion = together(
    click.option(
        "--max-error",
        type=float,
        metavar="E",
        help="A regression fails where an output moves by more than E.",
    ),
    click.option(
        "--reconstruction",
        type=float,
        metavar="T",
        help="An autoencoder decides whether its outputs' MSE against its inputs is above T.",
    ),
)


def _named_faults(fault: tuple[str, ...], fault_file: Path | None) -> list[Fault | str] | None:
    """None where no option names any."""
    if not (fault or fault_file):
        return None
    return [*(load_faults(fault_file) if fault_file else ()), *(name for name in fault if name != "none")]


faults = group(
    "faults",
    _named_faults,
    click.option(
        "--fault",
        multiple=True,
        metavar="NAME",
        help="A fault, such as 'layer0.weight[3,7].bit15=1', or 'none'. Repeat it to combine faults.",
    ),
    click.option(
        "--faults", "fault_file", type=PATH, help="A file of faults to combine, a name on each line."
    ),
)
