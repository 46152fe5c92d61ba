"""The RTL under Verilator, through a C++ harness: two-state, and hundreds of times faster than Icarus."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.faults.design import Design
from stuckat.rtl.layout import Layout
from stuckat.rtl.tools import require, run_tool
from stuckat.rtl.verilate import verilate
from stuckat.targets.simulator import HARNESS, Session, Simulator, simulated_cycles


@dataclass(frozen=True, kw_only=True)
class Verilator(Simulator):
    """Builds are cached by their sources and parameters."""

    name: ClassVar[str] = "verilator"

    def prepare(self, design: Design) -> None:
        super().prepare(design)
        require("verilator")

    def seconds(self, design: Design) -> float:
        cycles = simulated_cycles(Layout(design, self.lanes))
        return cycles * (60e-9 + 2e-9 * self.lanes) + 1.5e-9 * design.network.parameters

    def simulate(self, session: Session) -> tuple[Array, Array]:
        folder, flags = session.folder, ["--trace"] if self.waves else []
        program = verilate([*session.sources, HARNESS / "harness.cpp"], "stuckat_top", folder, flags)
        run_tool([program, str(session.beats), str(session.cycle_limit)], folder, timeout=session.timeout)
        return np.fromfile(folder / "beats.bin", "<i8"), np.fromfile(folder / "trace.bin", "<i8")
