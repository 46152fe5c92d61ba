"""`stuckat bitstream`."""

from pathlib import Path
from typing import Any

import click

from stuckat.analysis.bitstream.replay import check_bit_names, replay_bits
from stuckat.analysis.bitstream.run import run_placed
from stuckat.analysis.bitstream.saving import save_bitstream
from stuckat.analysis.campaign.schedule import Execution
from stuckat.cli import paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, netlists, running, writing
from stuckat.cli.options.netlists import SubjectOptions
from stuckat.cli.output import ReportOutput
from stuckat.hardware.bitstream.placing import on_board
from stuckat.report.bitstream import bit_replay_report, bitstream_report


@click.command("bitstream", cls=paths.GuardedCommand)
@netlists.subject
@Heading.HARDWARE.option(
    "--board", default="icebreaker", help="icebreaker, or a TOML file that describes an iCE40 board."
)
@choosing.lanes_for_board
@netlists.faults
@Heading.RESULTS.option(
    "--keep-files",
    "keep_files",
    type=paths.FOLDER,
    help="Keep the placed design, its pins and the logs in this folder.",
)
@choosing.seed
@running.execution
@writing.output_with_plots
def command(
    subject: SubjectOptions,
    board: str,
    lanes: int | None,
    fault_names: tuple[str, ...],
    waves: Path | None,
    destination: Path | None,
    keep_files: Path | None,
    seed: int,
    execution: Execution,
    output: ReportOutput,
    **settings: Any,
) -> int:
    netlists.check_outputs(fault_names, destination)
    check_bit_names(fault_names)
    lanes = lanes if subject.dut else lanes or 1
    prepared, rows = subject.prepare(seed, lanes=lanes, reduce=on_board(board, seed, keep_files))
    if fault_names:
        return output.emit(bit_replay_report(replay_bits(prepared, fault_names, waves, execution.jobs), rows))

    campaign = run_placed(prepared, rows, seed=seed, execution=execution, **settings)
    if destination:
        save_bitstream(campaign, destination)
    options = ["--board", board, *(["--lanes", str(lanes)] if lanes else []), *subject.replay_options(seed)]
    return output.emit(bitstream_report(campaign, subject.inputs.replay, options))
