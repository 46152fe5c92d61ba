"""The RTL under Icarus and cocotb: four-state, so X and Z are seen."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.faults.design import Design
from stuckat.rtl.beats import BEAT_SIGNALS
from stuckat.rtl.layout import Layout
from stuckat.rtl.tools import require
from stuckat.targets.simulator import HARNESS, Session, Simulator, simulated_cycles


def _read_records(path: Path, words: int, what: str) -> Array:
    """A line of hexadecimal per record, lowest 64-bit word last. Icarus prints x or z for unknown bits."""
    try:
        records = np.frombuffer(bytes.fromhex(path.read_text()), ">i8").reshape(-1, words)
    except ValueError:
        raise CheckError(f"the RTL drove X or Z on {what}") from None
    return records[:, ::-1].astype(np.int64)


@dataclass(frozen=True, kw_only=True)
class Icarus(Simulator):
    """The clock and the stimulus loop are Verilog; cocotb wakes once for each set of faults."""

    name: ClassVar[str] = "icarus"

    def prepare(self, design: Design) -> None:
        super().prepare(design)
        require("iverilog", "vvp")

    def seconds(self, design: Design) -> float:
        return simulated_cycles(Layout(design, self.lanes)) * (6e-6 + 1.1e-6 * self.lanes)

    def simulate(self, session: Session) -> tuple[Array, Array]:
        from stuckat.testbench.launch import run_bench  # cocotb is slow to import

        layout, folder = session.layout, session.folder
        sizes = {"WORDS": session.patterns * layout.network.inputs, "BEATS": session.beats}
        run_bench(
            [*session.sources, HARNESS / "stuckat_harness.v"],
            "stuckat_harness",
            "stuckat.testbench.campaign_bench",
            folder,
            parameters=layout.port_widths | sizes | {"CYCLE_LIMIT": f"64'd{session.cycle_limit}"},
            waves=bool(self.waves),
            timeout=session.timeout,
        )
        return (
            _read_records(folder / "beats.hex", len(BEAT_SIGNALS), "its output stream"),
            _read_records(folder / "trace.hex", 2 * layout.copies, "a layer's accumulator or output"),
        )
