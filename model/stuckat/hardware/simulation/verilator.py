"""A device under Verilator, through a C++ harness: two-state, and hundreds of times faster than Icarus."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stuckat.hardware.simulation.coverage import CodeCoverage
from stuckat.hardware.simulation.script import PlayerRecords, TransferSummary
from stuckat.hardware.simulation.simulator import HARNESS, Simulator, SimulatorRun
from stuckat.hardware.tools.process import run_tool
from stuckat.hardware.tools.verilator import verilate
from stuckat.spec.design import Design


@dataclass(frozen=True, kw_only=True)
class Verilator(Simulator):
    """Builds are cached by their sources and parameters. `coverage` gathers line and toggle coverage."""

    name: ClassVar[str] = "verilator"
    programs: ClassVar[tuple[str, ...]] = ("verilator",)
    coverage: CodeCoverage | None = None

    @property
    def gathers(self) -> bool:
        return self.coverage is not None

    def seconds(self, design: Design) -> float:
        cycles, products = self.device(design).workload
        return 60e-9 * cycles + 2e-9 * products + 1.5e-9 * design.network.parameters

    def simulate(self, session: SimulatorRun) -> str:
        build = session.build
        flags = [f"-G{name}={value}" for name, value in session.player_parameters.items()]
        flags += ["-CFLAGS", "-std=c++17", "--assert", "-Werror-USERERROR"]
        if self.waves:
            flags.append("--trace")
        if self.coverage:
            flags += ["--coverage-line", "--coverage-toggle"]
        program = verilate(build.with_sources(HARNESS / "harness.cpp"), "stuckat_player", flags)
        log = run_tool([program], build.home, timeout=session.timeout)
        if self.coverage:
            self.coverage.add(build.home / "coverage.dat", build.sources, build.origin)
        return log

    def records(self, session: SimulatorRun, log: str) -> PlayerRecords:
        folder = session.build.home
        shape = session.script.shape
        beats = np.fromfile(folder / "beats.bin", "<i8").reshape(-1, shape.output_width)
        traces = np.fromfile(folder / "traces.bin", "<i8").reshape(-1, shape.trace_width)
        summaries = np.fromfile(folder / "summaries.bin", "<i8").reshape(-1, len(TransferSummary._fields))
        return PlayerRecords(beats, traces, summaries)
