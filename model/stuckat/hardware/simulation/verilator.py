"""A device under Verilator, through a C++ harness: two-state, and hundreds of times faster than Icarus."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stuckat.hardware.simulation.coverage import CodeCoverage
from stuckat.hardware.simulation.script import Records, Summary
from stuckat.hardware.simulation.simulator import HARNESS, Session, Simulator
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
        cycles, products = self.device(design).work
        return 60e-9 * cycles + 2e-9 * products + 1.5e-9 * design.network.parameters

    def simulate(self, session: Session) -> str:
        folder, widths = session.build.home, session.widths
        flags = [*(f"-G{name}={bits}" for name, bits in widths.items()), "-CFLAGS", "-std=c++17"]
        flags += ["--assert", "-Werror-USERERROR"]
        if self.waves:
            flags.append("--trace")
        if self.coverage:
            flags += ["--coverage-line", "--coverage-toggle"]
        program = verilate(session.build.with_sources(HARNESS / "harness.cpp"), "stuckat_player", flags)
        log = run_tool([program], folder, timeout=session.timeout)
        if self.coverage:
            self.coverage.add(folder / "coverage.dat", session.build.sources, session.build.origin)
        return log

    def records(self, session: Session, log: str) -> Records:
        folder, widths = session.build.home, session.widths
        words = (widths["BEAT_BITS"] // 64, widths["TRACE_BITS"] // 64, len(Summary._fields))
        files = zip(Records._fields, words, strict=True)
        return Records(
            *(np.fromfile(folder / f"{name}.bin", "<i8").reshape(-1, width) for name, width in files)
        )
