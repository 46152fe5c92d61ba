"""Options that name the network and the data, and say how to read them."""

from collections.abc import Callable
from dataclasses import dataclass

import click

from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.scoring.meaning import settle_decision
from stuckat.analysis.scoring.saturation import require_inputs_fit
from stuckat.analysis.studies.overview import overview
from stuckat.analysis.studies.replication import Replication
from stuckat.cli.parsing import (
    group,
    names,
    together,
)
from stuckat.faults.lists import FaultList
from stuckat.formats.load import load_data, load_network
from stuckat.formats.runtimes import Runtime
from stuckat.formats.tables.roles import TableOptions
from stuckat.report.content import Report
from stuckat.report.overview import with_overview
from stuckat.report.replay import Source
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.networks.preprocessing import with_interface


@dataclass(frozen=True)
class Net:
    """NET, with the options for reading it."""

    net: str
    runtime: str | None
    input_format: str | None

    def load(self, decision: str | None = None) -> Network:
        return load_network(self.net, decision=decision, runtime=self.runtime, input_format=self.input_format)

    def load_with(
        self,
        data: str,
        table: TableOptions,
        decision: str | None,
        labels: tuple[str, ...],
        allow_saturation: bool,
    ) -> tuple[Network, Dataset]:
        """Both, once they are known to belong together."""
        network = self.load(decision)
        if labels and (network.classes or not network.decision_is_guess):  # they help to find their column
            network = with_interface(network, labels=labels)
        dataset = load_data(data, network, table)
        if not allow_saturation:
            require_inputs_fit(network, dataset)
        if not decision:
            network = settle_decision(network, dataset)
        return with_interface(network, labels=labels or None), dataset

    @property
    def options(self) -> list[str]:
        given = {"--runtime": self.runtime, "--input-format": self.input_format}
        return [word for option, value in given.items() if value for word in (option, value)]


@dataclass(frozen=True)
class Inputs:
    network: Network
    data: Dataset
    source: Source
    allows_saturation: bool = False

    def overview(
        self,
        faults: FaultList,
        execution: Execution,
        subject: str = "On the model",
        campaign: Campaign | None = None,
        replication: Replication | None = None,
    ) -> Callable[[Report], Report]:
        """What a page adds to a report about these faults."""
        return lambda report: with_overview(
            report, overview(faults, self.data, campaign, replication, execution), self.source, subject
        )


def _inputs(
    net: Net,
    data: str,
    decision: str | None,
    labels: tuple[str, ...],
    allow_saturation: bool,
    table: TableOptions,
) -> Inputs:
    network, dataset = net.load_with(data, table, decision, labels, allow_saturation)
    arguments = [net.net, data, *net.options, *table.arguments]
    if decision:
        arguments += ["--decision", decision]
    if labels:
        arguments.append(f"--labels={','.join(labels)}")
    if allow_saturation:
        arguments.append("--allow-saturation")
    return Inputs(network, dataset, Source(tuple(arguments)), allow_saturation)


decision = click.option(
    "--decision",
    type=click.Choice(Decision.names()),
    help="How outputs are read, in place of what NET has or implies.",
)
allow_saturation = click.option(
    "--allow-saturation",
    is_flag=True,
    help="Go on though most of DATA's values do not fit the inputs' format.",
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
inputs = together(
    table, net, group("inputs", _inputs, click.argument("data"), decision, labels, allow_saturation)
)
