"""Building a C++ harness with Verilator, once for each set of sources."""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from stuckat.cache import cache_folder, fetch, keep
from stuckat.errors import CheckError, progress
from stuckat.files import scratch_folder
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.names import escaped, link_escaped_names
from stuckat.hardware.tools.process import require, run_tool, write_program

COVERAGE_HEADER = "# SystemC::Coverage-3\n"
_FLAGS = [
    *("--cc", "--exe", "-O3", "-o", "harness", "-Wno-fatal", "--unroll-count", "2048"),
    *("--x-assign", "unique", "--x-initial", "unique"),
]
#: A fault is written into a user's register from outside, and their delays mean nothing here.
_FOREIGN_FLAGS = [
    "-Wno-BLKANDNBLK",
    "-Wno-lint",
    "--no-timing",
    "--timescale",
    "1ns/1ps",
    "--unroll-count",
    "64",
]
#: Slow to compile, but a generate loop, or one that assigns to an array with <=, must be unrolled.
_UNROLL_ALL = ["--unroll-count", "1000000", "--unroll-stmts", "100000000"]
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


def _staged(build: Build) -> tuple[dict[Path, bytes], Path]:
    """The files to compile, by their places in a folder of their own; and where `home` is there."""
    files = [*build.sources, *build.headers]
    own = [path for path in files if build.is_foreign and not path.is_relative_to(Path(__file__).parents[2])]
    root = Path(os.path.commonpath([build.home, *build.includes, *(path.parent for path in own)]))
    home = build.home.relative_to(root)
    return {
        path.relative_to(root) if path in own else home / path.name: path.read_bytes() for path in files
    }, home


def _foreign_flags(files: Mapping[Path, bytes]) -> list[str]:
    """A lint comment for a later Verilator would be an error."""
    codes = {code for text in files.values() for code in re.findall(rb"verilator\s+lint_o\w+\s+(\w+)", text)}
    return [*_FOREIGN_FLAGS, *(f"-Wfuture-{code.decode()}" for code in sorted(codes))]


def _build(files: Mapping[Path, bytes], home: Path, top: str, options: Sequence[str]) -> bytes:
    require("make", "g++")
    progress.info("building with Verilator; the next run of this design will not have to")
    env = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    with scratch_folder() as folder:
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        link_escaped_names(folder)
        # Its Makefile takes only a path of plain characters.
        objects, harness = (
            folder / "stuckat_objects",
            next(folder / path for path in files if path.suffix == ".cpp"),
        )
        command = ["verilator", *options, "--Mdir", str(objects), str(harness.rename(folder / harness.name))]
        try:
            run_tool(command, folder / home, timeout=_TIMEOUT, env=env)
        except CheckError as error:
            if not re.search("BLKLOOPINIT|unrolling took too long", str(error)):
                raise
            run_tool([*command, *_UNROLL_ALL], folder / home, timeout=_TIMEOUT, env=env)
        _make(top, objects, env)
        return (objects / "harness").read_bytes()


def verilate(build: Build, top: str, flags: Sequence[str] = ()) -> Path:
    """Put the program in the build's home, from the cache if it is there. It reads the images when it runs."""
    require("verilator")
    (files, home), folder = _staged(build), build.home
    sources = [
        escaped(os.path.relpath(path, home))
        for path in list(files)[: len(build.sources)]
        if path.suffix != ".cpp"
    ]
    options = [
        *_FLAGS,
        *(_foreign_flags(files) if build.is_foreign else ()),
        "--top-module",
        top,
        *flags,
        *build.options,
        *sources,
    ]
    texts = list(files.values())
    cached, program = (
        cache_folder("verilator") / f"harness-{_key('verilator', options, texts)}",
        folder / "harness",
    )
    with _building:
        if (content := fetch(cached) or _last_built.get(cached)) is None:
            content = _build(files, home, top, options)
            _last_built.clear()
            _last_built[cached] = content
            keep(cached, content)
    write_program(program, content)
    return program
