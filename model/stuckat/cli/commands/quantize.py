"""`stuckat quantize`."""

from pathlib import Path
from typing import Any

import click

from stuckat.analysis.quantizing.quantize import quantize
from stuckat.analysis.scoring.saturation import require_inputs_fit
from stuckat.cli import parsing, paths
from stuckat.cli.options import choosing, reading, writing
from stuckat.cli.options.reading import CommandInputs
from stuckat.cli.output import ReportOutput
from stuckat.formats.network_file import save_network
from stuckat.report.quantize import quantize_report
from stuckat.spec.fixedpoint.formats import MAX_BITS, MIN_BITS
from stuckat.spec.fixedpoint.rounding import SHIFT_ROUNDINGS, Overflow


@click.command("quantize", cls=paths.GuardedCommand)
@reading.inputs
@paths.output_file("The network file to write.")
@click.option("--bits", type=click.IntRange(MIN_BITS, MAX_BITS), default=16, help="The word length.")
@choosing.formats
@click.option(
    "--table-size",
    type=int,
    help="Entries in an activation table.  [default: 256; 1024 for GELU, ELU and the like]",
)
@click.option(
    "--rounding",
    type=click.Choice(list(map(str, SHIFT_ROUNDINGS))),
    default="half_up",
    help="How a sum is rounded.",
)
@click.option(
    "--overflow",
    type=click.Choice(Overflow.names()),
    default="saturate",
    help="What a sum does when it is too large.",
)
@click.option(
    "--hls4ml", metavar="TYPE", help="Compute as hls4ml does with this type, such as 'ap_fixed<16,6>'."
)
@writing.output
def command(inputs: CommandInputs, destination: Path, output: ReportOutput, **settings: Any) -> int:
    if settings["hls4ml"] is not None:
        parsing.refuse_options("with --hls4ml", "bits", "formats", "table_size", "rounding", "overflow")
    result = quantize(inputs.network, inputs.data, **settings)
    if not inputs.allows_saturation:
        require_inputs_fit(result.network, inputs.data)
    save_network(result.network, destination)
    return output.emit(quantize_report(result))
