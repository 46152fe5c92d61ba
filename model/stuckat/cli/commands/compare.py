"""`stuckat compare`."""

from typing import Any

import click

from stuckat.analysis.bringup.diagnosis import compare
from stuckat.cli import paths
from stuckat.cli.options import writing
from stuckat.cli.options.capture import CaptureLoader, capture_options
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.report.captures import comparison_report


@click.command("compare", cls=paths.GuardedCommand)
@capture_options
@writing.junit
@writing.output
def command(inputs: CommandInputs, load_capture: CaptureLoader, output: ReportOutput, **settings: Any) -> int:
    comparison = compare(inputs.network, inputs.data, load_capture(inputs.network), **settings)
    return output.emit(comparison_report(comparison))
