"""`stuckat compare`."""

import click

from stuckat.analysis.bringup.diagnosis import compare
from stuckat.cli import parsing
from stuckat.cli.options import writing
from stuckat.cli.options.capture import Loader, capture
from stuckat.cli.options.reading import Inputs
from stuckat.cli.output import Output
from stuckat.report.captures import comparison_report
from stuckat.spec.redundancy.scheme import Redundancy


@click.command("compare", cls=parsing.Command)
@capture
@writing.checked(writing.output)
def command(
    inputs: Inputs, load: Loader, is_partial: bool, redundancy: Redundancy | None, output: Output
) -> int:
    result = compare(
        inputs.network, inputs.data, load(inputs.network), redundancy=redundancy, partial=is_partial
    )
    return output.emit(comparison_report(result))
