"""A device under Icarus and cocotb: four-state, so X and Z are seen."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.hardware.simulation.device import Device, OwnRtl
from stuckat.hardware.simulation.script import Records, Summary
from stuckat.hardware.simulation.simulator import HARNESS, Session, Simulator
from stuckat.hardware.tools.cocotb import read_results, require_passed, run_cocotb
from stuckat.hardware.tools.icarus import compile_icarus
from stuckat.rtl.streams import UNKNOWN
from stuckat.spec.design import Design

_BULK_TEST = "stuckat.hardware.simulation.harness.bulk_test"


def _read_records(path: Path, words: int, what: str) -> Array:
    """A line of hexadecimal per record, lowest 64-bit word last. Icarus prints x or z for unknown bits."""
    try:
        records = np.frombuffer(bytes.fromhex(path.read_text()), ">i8").reshape(-1, words)
    except ValueError:
        raise CheckError(f"{UNKNOWN} on {what}") from None
    return records[:, ::-1].astype(np.int64)


def _seconds(device: Device) -> float:
    cycles, products = device.work
    return 6e-6 * cycles + (1.1e-6 if isinstance(device, OwnRtl) else 4e-6) * products


def bench_seconds(device: Device) -> float:
    """The nominal time of one inference through the cocotb pieces."""
    return _seconds(device) + 60e-6 * device.waking_cycles


@dataclass(frozen=True, kw_only=True)
class Icarus(Simulator):
    """Every run is a cocotb test, and compiles afresh."""

    name: ClassVar[str] = "icarus"
    programs: ClassVar[tuple[str, ...]] = ("iverilog", "vvp")

    def seconds(self, design: Design) -> float:
        return _seconds(self.device(design))

    def simulate(self, session: Session) -> str:
        build = session.build.with_sources(HARNESS / "stuckat_bench.v")
        parameters = session.widths | {"WORDS": session.script.stimulus_lines}
        compile_icarus(build, "stuckat_bench", parameters, bool(self.waves))
        return run_cocotb(build.home, "stuckat_bench", _BULK_TEST, timeout=session.timeout)

    def records(self, session: Session, log: str) -> Records:
        folder, widths = session.build.home, session.widths
        tests = read_results(folder, log)
        summaries = _read_records(folder / "summaries.hex", len(Summary._fields), "a valid or a ready")
        if not any(Summary(*row).status for row in summaries):  # else they tell the cause better
            require_passed(tests)
        return Records(
            _read_records(folder / "beats.hex", widths["BEAT_BITS"] // 64, "its output stream"),
            _read_records(
                folder / "traces.hex", widths["TRACE_BITS"] // 64, "a layer's accumulator or output"
            ),
            summaries,
        )
