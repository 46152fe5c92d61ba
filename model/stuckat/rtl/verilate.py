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
    *("--cc", "--exe", "-O3", "-o", "harness", "-Wno-fatal", "--unroll-count", "2048"),
    *("--x-assign", "unique", "--x-initial", "unique"),
]
_MAKE = ["make", "OPT_FAST=-O2", "OPT_GLOBAL=-O1"]
_TIMEOUT = 3600
_building = threading.Lock()


def _key(program: str, *inputs: object) -> str:
    """Names what this installation of a program makes of these inputs."""
    installed = Path(shutil.which(program) or "").resolve()
    identity = repr((installed, installed.stat().st_mtime, _MAKE, inputs))
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


def _keep(built: Path, cached: Path) -> None:
    with replacing(cached) as scratch:
        shutil.copy(built, scratch)


def _build(sources: Sequence[Path], top: str, options: Sequence[str], folder: Path) -> Path:
    """Verilator's own library is most of a small design's build, so its objects are kept for the next one."""
    require("make", "g++")
    env = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    objects = folder / "obj_dir"
    copies = [shutil.copy(path, folder) for path in sources]
    run_tool(["verilator", *options, *copies], folder, timeout=_TIMEOUT, env=env)
    settings = [option for option in options if not option.startswith("-G")]  # parameters do not reach it
    library = cache_folder(f"verilator/library-{_key('verilator', _key('g++'), settings)}")
    for path in library.glob("verilated*.o"):
        shutil.copy(path, objects)  # after the Makefile is written, or make would take it for stale
    run_tool([*_MAKE, f"-j{os.cpu_count() or 1}", "-f", f"V{top}.mk"], objects, timeout=_TIMEOUT, env=env)
    for path in objects.glob("verilated*.o"):
        if not (library / path.name).exists():
            _keep(path, library / path.name)
    return objects / "harness"


def verilate(sources: Sequence[Path], top: str, flags: Sequence[str] = ()) -> Path:
    """The program, from the cache if it is there. Images are read at run time, so weights do not matter."""
    require("verilator")
    options = [*_FLAGS, "--top-module", top, *flags]
    texts = [path.read_bytes() for path in sources]
    program = cache_folder("verilator") / f"harness-{_key('verilator', options, texts)}"
    with _building:
        if not program.exists():
            log.info("building with Verilator; the next run of this design will not have to")
            # Verilator's Makefile cannot work in a path with spaces.
            parent = "/tmp" if " " in str(Path(tempfile.gettempdir()).resolve()) else None
            with tempfile.TemporaryDirectory(prefix="stuckat-", dir=parent) as folder:
                _keep(_build(sources, top, options, Path(folder)), program)
    return program
