"""What `gates` and `bitstream` share: the options that choose a design and its patterns, and those of a replay."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from stuckat.analysis.bringup.export import DEFAULT_VECTORS
from stuckat.analysis.bringup.vectors import compact_vectors
from stuckat.analysis.campaign.saving import check_results_path
from stuckat.analysis.gates.prepare import PreparedNetlist
from stuckat.analysis.gates.run import MAX_UPSETS
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.arrays import Array
from stuckat.cli import parsing, paths
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, reading
from stuckat.cli.options.reading import CommandInputs, DataAlone
from stuckat.errors import progress
from stuckat.files import write_text
from stuckat.hardware.gates.verilog import netlist_text
from stuckat.report.replay import option_words
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.redundancy.scheme import Redundancy

FAULT_COUNT = click.IntRange(1, MAX_UPSETS)
_MOST_BEATS = 4096


@dataclass(frozen=True)
class SubjectOptions:
    inputs: CommandInputs | DataAlone
    redundancy: Redundancy | None
    dut: Path | None
    max_error: float | None
    beats: int | None
    patterns: int | None
    rows: tuple[int, ...]
    compact: bool
    netlist: Path | None

    def prepare(self, seed: int, **settings: Any) -> tuple[PreparedNetlist, Array]:
        """The netlist, and the rows of the data on which it runs."""
        if self.rows:
            parsing.refuse_options("with --pattern", "patterns")
        x = self.inputs.data.x
        network = None
        if isinstance(self.inputs, DataAlone):
            parsing.refuse_options("without a network", "compact")
            settings["input_format"] = self.inputs.input_format
        else:
            network = require_fixed(self.inputs.network, "a netlist")
            if self.compact:
                x, _ = compact_vectors(network, x, DEFAULT_VECTORS, np.random.default_rng(seed))
        settings |= {name: getattr(self, name) for name in ("redundancy", "dut", "max_error", "beats")}
        subject, rows = prepare_gates(network, x[: self.patterns], rows=self.rows or None, **settings)
        if self.netlist:
            write_text(self.netlist, netlist_text(subject.netlist))
            progress.info("wrote %s", self.netlist)
        return subject, rows

    def replay_options(self, seed: int | None) -> list[str]:
        """With the seed, if the netlist or the patterns depend on it."""
        rows = ",".join(map(str, self.rows))
        values = {"--dut": self.dut, "--patterns": self.patterns, "--pattern": rows, "--beats": self.beats}
        return (
            option_words(values)
            + ["--compact"] * self.compact
            + ([] if seed is None else ["--seed", str(seed)])
        )


def check_outputs(fault_names: tuple[str, ...], destination: Path | None) -> None:
    if fault_names:
        parsing.refuse_options("with --fault", "sample", "upsets", "destination", "plot", "scheduler")
    else:
        parsing.refuse_options("without --fault", "waves")
    if destination:
        check_results_path(destination)


subject = parsing.stack(
    reading.inputs_or_data,
    choosing.redundancy,
    parsing.option_group(
        "subject",
        SubjectOptions,
        choosing.dut,
        Heading.FAILURE.option(
            "--max-error",
            type=float,
            metavar="E",
            help="A regression fails if an output moves by more.  [default: 0]",
        ),
        Heading.HARDWARE.option(
            "--beats",
            type=click.IntRange(1, _MOST_BEATS),
            metavar="N",
            help="With --dut, NET may be left out. A pattern's results then take N beats.  [default: 1]",
        ),
        click.option(
            "--patterns", type=click.IntRange(1), metavar="N", help="Only the first N rows of DATA."
        ),
        click.option(
            "--pattern",
            "rows",
            multiple=True,
            callback=parsing.integers,
            metavar="N,...",
            help="Only these rows, counted from 0.",
        ),
        click.option(
            "--compact", is_flag=True, help="Run the vectors that export --compact chooses, in place of DATA."
        ),
        Heading.RESULTS.option(
            "--netlist", type=paths.OutputPath(), metavar="FILE.v", help="Write the netlist as Verilog."
        ),
    ),
)
faults = parsing.stack(
    Heading.FAULTS.option("--sample", type=FAULT_COUNT, metavar="N", help="Try N faults.  [default: all]"),
    Heading.FAULTS.option(
        "--confidence",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.95,
        help="The confidence of the intervals.",
    ),
    Heading.FAULTS.option(
        "--fault",
        "fault_names",
        multiple=True,
        metavar="NAME",
        help="Replay this fault under Icarus. May be repeated.",
    ),
    Heading.RESULTS.option(
        "--waves", type=paths.OutputPath(), help="Write a VCD waveform of the one --fault."
    ),
    paths.output_file("Save each fault's result, as .parquet or .csv.", required=False),
)
