"""Options that name the network and the data, and say how to read them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import click

from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.scoring.meaning import settle_decision
from stuckat.analysis.scoring.saturation import require_inputs_fit
from stuckat.analysis.studies.overview import overview
from stuckat.analysis.studies.replication import Replication
from stuckat.cli.help import Heading
from stuckat.cli.parsing import names, option_group, refuse_options, stack
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.formats.load import MODEL_SUFFIXES, load_data, load_network
from stuckat.formats.runtimes import Runtime
from stuckat.formats.tables.roles import TableOptions
from stuckat.report.content import Report
from stuckat.report.overview import with_overview
from stuckat.report.replay import ReplayCommands, option_words
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.networks.preprocessing import with_interface


@dataclass(frozen=True)
class NetArgument:
    """NET, with the options for reading it."""

    net: str
    runtime: str | None
    input_format: str | None

    def load(self, decision: str | None = None) -> Network:
        return load_network(self.net, decision=decision, runtime=self.runtime, input_format=self.input_format)

    def load_with_data(
        self,
        data: str,
        table: TableOptions,
        decision: str | None,
        labels: tuple[str, ...],
        allow_saturation: bool,
    ) -> tuple[Network, Dataset]:
        """Load both, and check that they belong together."""
        network = self.load(decision)
        if labels and (network.classes or not network.decision_is_guess):
            network = with_interface(network, labels=labels)  # they help to find the label's column
        dataset = load_data(data, network, table)
        if not allow_saturation:
            require_inputs_fit(network, dataset)
        if not decision:
            network = settle_decision(network, dataset)
        return with_interface(network, labels=labels or None), dataset

    @property
    def options(self) -> list[str]:
        return option_words({"--runtime": self.runtime, "--input-format": self.input_format})


@dataclass(frozen=True)
class CommandInputs:
    """NET and DATA, loaded. `replay` writes other commands on the same two."""

    network: Network
    data: Dataset
    replay: ReplayCommands
    allows_saturation: bool = False

    def page_overview(
        self,
        faults: FaultList,
        execution: Execution,
        heading: str = "On the model",
        campaign: Campaign | None = None,
        replication: Replication | None = None,
    ) -> Callable[[Report], Report]:
        """A function that adds an overview of these faults to a report. It runs only if a page is wanted."""

        def add_overview(report: Report) -> Report:
            studies = overview(faults, self.data, campaign, replication, execution)
            return with_overview(report, studies, self.replay, heading)

        return add_overview


def _load_inputs(
    net: NetArgument,
    data: str,
    decision: str | None,
    labels: tuple[str, ...],
    allow_saturation: bool,
    table: TableOptions,
) -> CommandInputs:
    network, dataset = net.load_with_data(data, table, decision, labels, allow_saturation)
    options = [*net.options, *table.arguments]
    if decision:
        options += ["--decision", decision]
    if labels:
        options.append(f"--labels={','.join(labels)}")
    if allow_saturation:
        options.append("--allow-saturation")
    return CommandInputs(network, dataset, ReplayCommands(net.net, data, tuple(options)), allow_saturation)


@dataclass(frozen=True)
class DataAlone:
    """DATA, where NET was left out."""

    data: Dataset
    input_format: str | None
    replay: ReplayCommands


def _load_inputs_or_data(
    net: NetArgument,
    data: str | None,
    decision: str | None,
    labels: tuple[str, ...],
    allow_saturation: bool,
    table: TableOptions,
) -> CommandInputs | DataAlone:
    if data is not None:
        return _load_inputs(net, data, decision, labels, allow_saturation, table)
    if Path(net.net).suffix.lower() in (".json", *MODEL_SUFFIXES):
        raise InputError(f"{net.net} is a network; give DATA after it")
    refuse_options("without a network", "runtime", "decision", "labels", "allow_saturation")
    # No network says how many columns are inputs, so all are, but for a label that is named.
    unless_named = replace(table, label=table.label or ("none",))
    replay = ReplayCommands(None, net.net, (*net.options, *table.arguments))
    return DataAlone(load_data(net.net, options=unless_named), net.input_format, replay)


decision = Heading.NETWORK.option(
    "--decision",
    type=click.Choice(Decision.names()),
    help="How outputs are read, in place of what NET has or implies.",
)
allow_saturation = Heading.DATA.option(
    "--allow-saturation",
    is_flag=True,
    help="Go on though most of DATA's values do not fit the inputs' format.",
)
table = option_group(
    "table",
    TableOptions,
    Heading.DATA.option(
        "--label", multiple=True, metavar="COLUMN", help="The label's name or number from 1, or 'none'."
    ),
    Heading.DATA.option(
        "--drop", multiple=True, metavar="COLUMN", help="Leave this column out. May be repeated."
    ),
    Heading.DATA.option(
        "--keep",
        multiple=True,
        metavar="COLUMN",
        help="Make this column an input, though it looks like an ID or a label.",
    ),
    Heading.DATA.option(
        "--header", type=click.IntRange(0), metavar="LINE", help="The header's line, or 0 for none."
    ),
    Heading.DATA.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    Heading.DATA.option(
        "--drop-incomplete", is_flag=True, help="Leave out rows with a missing or non-numeric cell."
    ),
)
labels = Heading.NETWORK.option(
    "--labels",
    multiple=True,
    callback=names,
    metavar="A,B,...",
    help="Name the classes, in the order of the outputs.",
)
net = option_group(
    "net",
    NetArgument,
    click.argument("net"),
    Heading.NETWORK.option(
        "--runtime",
        type=click.Choice(Runtime.names()),
        help=f"Whose rounding an int8 .tflite gets.  [default: {Runtime.MICRO}]",
    ),
    Heading.NETWORK.option(
        "--input-format",
        metavar="FORMAT",
        help="For a quantised ONNX model whose inputs have no quantiser, such as u8/8.",
    ),
)
inputs = stack(
    table,
    net,
    option_group("inputs", _load_inputs, click.argument("data"), decision, labels, allow_saturation),
)
inputs_or_data = stack(
    table,
    net,
    option_group(
        "inputs",
        _load_inputs_or_data,
        click.argument("data", required=False),
        decision,
        labels,
        allow_saturation,
    ),
)
