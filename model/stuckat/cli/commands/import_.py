"""`stuckat import`."""

from pathlib import Path

import click

from stuckat.cli import parsing
from stuckat.cli.options import reading, writing
from stuckat.cli.options.reading import Net
from stuckat.cli.output import Output
from stuckat.report.networks import import_report
from stuckat.spec.networks.preprocessing import with_interface


@click.command("import", cls=parsing.Command)
@reading.net
@parsing.output_file("The network file to write.", may_extend_net=True)
@reading.decision
@click.option("--divide-by", type=float, help="Divide the inputs by this first, such as 255 for pixels.")
@reading.labels
@writing.output
def command(
    net: Net,
    destination: Path,
    decision: str | None,
    divide_by: float | None,
    labels: tuple[str, ...],
    output: Output,
) -> int:
    network = with_interface(net.load(decision), divide_by=divide_by, labels=labels or None)
    parsing.write_network(network, destination)
    return output.emit(import_report(network))
