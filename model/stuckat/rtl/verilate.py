"""Building a C++ harness with Verilator, once for each set of sources."""

import hashlib
import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from stuckat.files import cache_folder, replacing
from stuckat.rtl.tools import require, run_tool

log = logging.getLogger(__name__)
_FLAGS = [
    *("--cc", "--exe", "--build", "-j", "0", "-O3", "-o", "harness", "-Wno-fatal", "--unroll-count", "2048"),
    *(
        "--x-assign",
        "unique",
        "--x-initial",
        "unique",
        "-MAKEFLAGS",
        "OPT_FAST=-O2",
        "-MAKEFLAGS",
        "OPT_GLOBAL=-O1",
    ),
]
_building = threading.Lock()


def verilate(sources: Sequence[Path], top: str, flags: Sequence[str] = ()) -> Path:
    """The program, from the cache if it is there. Images are read at run time, so weights do not matter."""
    require("verilator")
    options = [*_FLAGS, "--top-module", top, *flags]
    installed = Path(shutil.which("verilator") or "").resolve()
    identity = repr(
        (options, str(installed), installed.stat().st_mtime, [path.read_bytes() for path in sources])
    )
    program = cache_folder("verilator") / f"harness-{hashlib.sha256(identity.encode()).hexdigest()[:24]}"
    with _building:
        if not program.exists():
            require("make", "g++")
            log.info("building with Verilator; the next run of this design will not have to")
            # Verilator's Makefile cannot work in a path with spaces.
            parent = "/tmp" if " " in str(Path(tempfile.gettempdir()).resolve()) else None
            with tempfile.TemporaryDirectory(prefix="stuckat-", dir=parent) as folder:
                copies = [shutil.copy(path, folder) for path in sources]
                outside_make = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
                run_tool(["verilator", *options, *copies], Path(folder), timeout=3600, env=outside_make)
                with replacing(program) as scratch:
                    shutil.copy(Path(folder, "obj_dir", "harness"), scratch)
    return program
