"""A device under Icarus: four-state, so X and Z are seen."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.errors import CheckError
from stuckat.targets.script import Records, Summary
from stuckat.targets.simulator import HARNESS, Session, Simulator
from stuckat.tools.build import check_images
from stuckat.tools.icarus import compile_icarus
from stuckat.tools.process import run_tool


def _read_records(path: Path, words: int, what: str) -> Array:
    """A line of hexadecimal per record, lowest 64-bit word last. Icarus prints x or z for unknown bits."""
    try:
        records = np.frombuffer(bytes.fromhex(path.read_text()), ">i8").reshape(-1, words)
    except FileNotFoundError:
        raise CheckError("the simulator ended without running a test") from None
    except ValueError:
        raise CheckError(f"the RTL drove X or Z on {what}") from None
    return records[:, ::-1].astype(np.int64)


@dataclass(frozen=True, kw_only=True)
class Icarus(Simulator):
    """It compiles afresh for every run."""

    name: ClassVar[str] = "icarus"
    programs: ClassVar[tuple[str, ...]] = ("iverilog", "vvp")

    def seconds(self, design: Design) -> float:
        cycles, products = self.device(design).work
        return 6e-6 * cycles + (4e-6 if self.dut else 1.1e-6) * products

    def simulate(self, session: Session) -> Records:
        folder, widths, build = (
            session.build.home,
            session.widths,
            session.build.with_sources(HARNESS / "stuckat_bench.v"),
        )
        compile_icarus(build, "stuckat_bench", widths | session.script.sizes, bool(self.waves))
        check_images(run_tool(["vvp", "-n", "sim.vvp"], folder, timeout=session.timeout))
        return Records(
            _read_records(folder / "beats.hex", widths["BEAT_BITS"] // 64, "its output stream"),
            _read_records(
                folder / "traces.hex", widths["TRACE_BITS"] // 64, "a layer's accumulator or output"
            ),
            _read_records(folder / "summaries.hex", len(Summary._fields), "a valid or a ready"),
        )
