"""`stuckat import`."""

from pathlib import Path

import click

from stuckat.cli import paths
from stuckat.cli.options import reading, writing
from stuckat.cli.options.reading import NetArgument
from stuckat.cli.output import ReportOutput
from stuckat.report.quantize import import_report
from stuckat.spec.networks.preprocessing import with_interface


@click.command("import", cls=paths.GuardedCommand)
@reading.net
@paths.output_file("The network file to write.", may_extend_net=True)
@reading.decision
@click.option("--divide-by", type=float, help="Divide the inputs by this first, such as 255 for pixels.")
@reading.labels
@writing.output
def command(
    net: NetArgument,
    destination: Path,
    decision: str | None,
    divide_by: float | None,
    labels: tuple[str, ...],
    output: ReportOutput,
) -> int:
    network = with_interface(net.load(decision), divide_by=divide_by, labels=labels or None)
    paths.write_network(network, destination)
    return output.emit(import_report(network))
