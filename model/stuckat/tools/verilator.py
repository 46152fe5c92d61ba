"""Building a C++ harness with Verilator, once for each set of sources."""

import hashlib
import os
import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from stuckat.cache import cache_folder, fetch, keep
from stuckat.errors import CheckError, progress
from stuckat.files import scratch_folder
from stuckat.tools.process import require, run_tool, write_program

_FLAGS = [
    *("--cc", "--exe", "-O3", "-o", "harness", "-Wno-fatal", "--unroll-count", "2048"),
    *("--x-assign", "unique", "--x-initial", "unique"),
]
_MAKE = ["make", "OPT_FAST=-O2", "OPT_GLOBAL=-O1"]
_TIMEOUT = 3600
_building = threading.Lock()
_last_built: dict[Path, bytes] = {}  # so that a run without a cache builds once


def _key(program: str, *inputs: object) -> str:
    """Names what this installation of a program makes of these inputs."""
    installed = Path(shutil.which(program) or "").resolve()
    identity = repr((installed, installed.stat().st_mtime, _MAKE, inputs))
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


def _make(top: str, objects: Path, env: dict[str, str]) -> None:
    """Verilator's own library is most of a small design's build, and ccache spares it where it is installed."""
    command = [*_MAKE, f"-j{os.cpu_count() or 1}", "-f", f"V{top}.mk"]
    if shutil.which("ccache"):
        with suppress(CheckError):  # its folder may be full or unwritable
            cached = env | {"CCACHE_DIR": str(cache_folder("ccache")), "CCACHE_TEMPDIR": str(objects)}
            run_tool([*command, "OBJCACHE=ccache"], objects, timeout=_TIMEOUT, env=cached)
            return
    run_tool([*command, "OBJCACHE="], objects, timeout=_TIMEOUT, env=env)


def _build(sources: Sequence[Path], top: str, options: Sequence[str]) -> bytes:
    require("make", "g++")
    progress.info("building with Verilator; the next run of this design will not have to")
    env = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    with scratch_folder() as folder:
        for path in sources:
            shutil.copy(path, folder)
        run_tool(["verilator", *options, *(path.name for path in sources)], folder, timeout=_TIMEOUT, env=env)
        _make(top, folder / "obj_dir", env)
        return (folder / "obj_dir" / "harness").read_bytes()


def verilate(sources: Sequence[Path], top: str, folder: Path, flags: Sequence[str] = ()) -> Path:
    """Put the program in `folder`, from the cache if it is there. It reads the images when it runs."""
    require("verilator")
    options = [*_FLAGS, "--top-module", top, *flags]
    texts = [path.read_bytes() for path in sources]
    cached, program = (
        cache_folder("verilator") / f"harness-{_key('verilator', options, texts)}",
        folder / "harness",
    )
    with _building:
        if (content := fetch(cached) or _last_built.get(cached)) is None:
            content = _build(sources, top, options)
            _last_built.clear()
            _last_built[cached] = content
            keep(cached, content)
    write_program(program, content)
    return program
