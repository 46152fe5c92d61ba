"""The RTL under Verilator, through a C++ harness: two-state, and hundreds of times faster than Icarus."""

import hashlib
import logging
import os
import shutil
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.faults.design import Design
from stuckat.files import cache_folder, replacing
from stuckat.rtl.layout import Layout
from stuckat.rtl.tools import require, run_tool
from stuckat.targets.simulator import HARNESS, Session, Simulator

log = logging.getLogger(__name__)
_FLAGS = [
    *("--cc", "--exe", "--build", "-j", "0", "-O3", "--top-module", "stuckat_top", "-o", "harness"),
    *("-Wno-fatal", "--unroll-count", "2048", "--x-assign", "unique", "--x-initial", "unique"),
    *("-MAKEFLAGS", "OPT_FAST=-O2", "-MAKEFLAGS", "OPT_GLOBAL=-O1"),
]
_building = threading.Lock()


def _build(sources: list[Path], waves: bool) -> Path:
    """The harness program, from the cache if it is there. Images are read at run time, so weights do not matter."""
    require("verilator")
    files, flags = [*sources, HARNESS / "harness.cpp"], _FLAGS + ["--trace"] * waves
    installed = Path(shutil.which("verilator") or "").resolve()
    identity = repr((flags, str(installed), installed.stat().st_mtime, [path.read_bytes() for path in files]))
    program = cache_folder("verilator") / f"harness-{hashlib.sha256(identity.encode()).hexdigest()[:24]}"
    with _building:
        if not program.exists():
            require("make", "g++")
            log.info("building with Verilator; the next run of this design will not have to")
            # Verilator's Makefile cannot work in a path with spaces.
            parent = "/tmp" if " " in str(Path(tempfile.gettempdir()).resolve()) else None
            with tempfile.TemporaryDirectory(prefix="stuckat-", dir=parent) as folder:
                copies = [shutil.copy(path, folder) for path in files]
                outside_make = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
                run_tool(["verilator", *flags, *copies], Path(folder), timeout=3600, env=outside_make)
                with replacing(program) as scratch:
                    shutil.copy(Path(folder, "obj_dir", "harness"), scratch)
    return program


@dataclass(frozen=True, kw_only=True)
class Verilator(Simulator):
    """Builds are cached by their sources and parameters."""

    name: ClassVar[str] = "verilator"

    def prepare(self, design: Design) -> None:
        super().prepare(design)
        require("verilator")

    def seconds(self, design: Design) -> float:
        layout = Layout(design, self.lanes)
        return (
            layout.copies * layout.cycles * (60e-9 + 2e-9 * self.lanes) + 1.5e-9 * design.network.parameters
        )

    def simulate(self, session: Session) -> tuple[Array, Array]:
        program, folder = _build(session.sources, bool(self.waves)), session.folder
        run_tool([program, str(session.beats), str(session.cycle_limit)], folder, timeout=session.timeout)
        return np.fromfile(folder / "beats.bin", "<i8"), np.fromfile(folder / "trace.bin", "<i8")
