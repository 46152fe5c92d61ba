"""`stuckat gates`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from stuckat.analysis.bringup.export import DEFAULT_VECTORS
from stuckat.analysis.bringup.vectors import compact_vectors
from stuckat.analysis.campaign.saving import check_results_path
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.gates.replay import replay_gates
from stuckat.analysis.gates.run import MAX_UPSETS, run_prepared
from stuckat.analysis.gates.saving import save_gates
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.cli import parsing, paths
from stuckat.cli.options import choosing, reading, running, writing
from stuckat.cli.options.reading import CommandInputs, DataAlone
from stuckat.cli.output import ReportOutput
from stuckat.errors import progress
from stuckat.files import write_text
from stuckat.hardware.gates.faults import named_faults
from stuckat.hardware.gates.verilog import netlist_text
from stuckat.report.gates import gate_replay_report, gates_report
from stuckat.report.replay import option_words
from stuckat.spec.networks.fixed import require_fixed

_MOST_BEATS = 4096
_FAULT_COUNT = click.IntRange(1, MAX_UPSETS)


@click.command("gates", cls=paths.GuardedCommand)
@reading.inputs_or_data
@choosing.redundancy
@choosing.lanes
@choosing.dut
@click.option(
    "--max-error",
    type=float,
    metavar="E",
    help="A regression fails if an output moves by more.  [default: 0]",
)
@click.option(
    "--beats",
    type=click.IntRange(1, _MOST_BEATS),
    metavar="N",
    help="With --dut, NET may be left out. A pattern's results then take N beats.  [default: 1]",
)
@click.option("--patterns", type=click.IntRange(1), metavar="N", help="Only the first N rows of DATA.")
@click.option(
    "--pattern",
    "rows",
    multiple=True,
    callback=parsing.integers,
    metavar="N,...",
    help="Only these rows, counted from 0.",
)
@click.option(
    "--compact", is_flag=True, help="Run the vectors that export --compact chooses, in place of DATA."
)
@click.option("--sample", type=_FAULT_COUNT, metavar="N", help="Try N faults.  [default: all]")
@click.option(
    "--upsets",
    type=_FAULT_COUNT,
    metavar="N",
    help="Flip a flip-flop once, in N runs, in place of the stuck pins.",
)
@click.option(
    "--confidence",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    help="Of the intervals.",
)
@click.option(
    "--fault",
    "fault_names",
    multiple=True,
    metavar="NAME",
    help="Replay this fault under Icarus. May be repeated.",
)
@click.option("--waves", type=paths.OutputPath(), help="Write a VCD waveform of the one --fault.")
@click.option("--netlist", type=paths.OutputPath(), metavar="FILE.v", help="Write the netlist as Verilog.")
@paths.output_file("Save each fault's result, as .parquet or .csv.", required=False)
@choosing.seed
@running.execution
@writing.output_with_plots
def command(
    inputs: CommandInputs | DataAlone,
    dut: Path | None,
    patterns: int | None,
    rows: tuple[int, ...],
    compact: bool,
    sample: int | None,
    upsets: int | None,
    confidence: float,
    fault_names: tuple[str, ...],
    waves: Path | None,
    netlist: Path | None,
    destination: Path | None,
    seed: int,
    execution: Execution,
    output: ReportOutput,
    **settings: Any,
) -> int:
    if fault_names:
        parsing.refuse_options("with --fault", "sample", "upsets", "destination", "plot", "scheduler")
    else:
        parsing.refuse_options("without --fault", "waves")
    if upsets:
        parsing.refuse_options("with --upsets", "sample")
    if rows:
        parsing.refuse_options("with --pattern", "patterns")
    if destination:
        check_results_path(destination)

    x = inputs.data.x
    network = None
    if isinstance(inputs, DataAlone):
        parsing.refuse_options("without a network", "compact")
        settings["input_format"] = inputs.input_format
    else:
        network = require_fixed(inputs.network, "a netlist")
        if compact:
            x, _ = compact_vectors(network, x, DEFAULT_VECTORS, np.random.default_rng(seed))
    subject, data_rows = prepare_gates(network, x[:patterns], dut=dut, rows=rows or None, **settings)
    if netlist:
        write_text(netlist, netlist_text(subject.netlist))
        progress.info("wrote %s", netlist)
    if fault_names:
        faults = named_faults(subject.netlist, list(fault_names))
        replay = replay_gates(subject, faults, waves, execution.jobs)
        return output.emit(gate_replay_report(replay, data_rows))

    campaign = run_prepared(
        subject,
        data_rows,
        sample=sample,
        upsets=upsets,
        confidence=confidence,
        seed=seed,
        execution=execution,
    )
    if destination:
        save_gates(campaign, destination)
    options = option_words({"--dut": dut, "--patterns": patterns, "--pattern": ",".join(map(str, rows))})
    options += option_words({"--beats": settings["beats"]})
    if compact:
        options += ["--compact", "--seed", str(seed)]
    return output.emit(gates_report(campaign, campaign.escapes(execution), inputs.replay, options))
