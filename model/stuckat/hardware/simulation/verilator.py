"""A device under Verilator, through a C++ harness: two-state, and hundreds of times faster than Icarus."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.faults.sources import FaultSets, FaultSource
from stuckat.faults.tally import Job
from stuckat.hardware.simulation.coverage import CodeCoverage
from stuckat.hardware.simulation.driven_rtl import DrivenRtl
from stuckat.hardware.simulation.script import PlayerRecords, TransferSummary
from stuckat.hardware.simulation.simulator import HARNESS, Simulator, SimulatorRun
from stuckat.hardware.tools.process import run_tool
from stuckat.hardware.tools.verilator import verilate
from stuckat.spec.design import Design
from stuckat.spec.golden import Run


@dataclass(frozen=True, kw_only=True)
class Verilator(Simulator):
    """Builds are cached by their sources and parameters. `coverage` gathers line and toggle coverage."""

    name: ClassVar[str] = "verilator"
    programs: ClassVar[tuple[str, ...]] = ("verilator",)
    coverage: CodeCoverage | None = None
    replay: DrivenRtl | None = field(default=None, repr=False)  # set only in a campaign's own copy

    @property
    def gathers(self) -> bool:
        return self.coverage is not None

    def seconds(self, design: Design) -> float:
        device = self.device(design)
        if isinstance(device, DrivenRtl) and device.registers.keys_in_driver:
            return device.driver_seconds
        cycles, products = device.workload
        return 60e-9 * cycles + 2e-9 * products + 1.5e-9 * design.network.parameters

    def job(self, faults: FaultSource, x: Array, expected: Array | None = None, errors: bool = False) -> Job:
        """A driver is recorded once, for all the chunks."""
        device = self.device(faults.design)
        if isinstance(device, DrivenRtl) and self.replay is None:
            return replace(self, replay=device.recorded(x)).job(faults, x, expected, errors)
        return super().job(faults, x, expected, errors)

    def run_driven(self, design: Design, device: DrivenRtl, x: Array, fault_sets: FaultSets) -> list[Run]:
        """Replay the driver's fault-free run. A fault that a replay cannot follow runs through the driver itself."""
        replay = (self.replay or device).recorded(x).with_slots_for(fault_sets)
        replayable = [n for n, faults in enumerate(fault_sets) if device.can_replay(faults)]
        *replayed, fault_free = self.run_scripted(
            design, replay, x, [*(fault_sets[n] for n in replayable), ()]
        )
        replay.check_replay(fault_free)
        runs = {n: run for n, run in zip(replayable, replayed, strict=True) if run.shown}
        if rest := [n for n in range(len(fault_sets)) if n not in runs]:
            driven = super().run_driven(design, device, x, [fault_sets[n] for n in rest])
            runs |= zip(rest, driven, strict=True)
        return [runs[n] for n in range(len(fault_sets))]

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
