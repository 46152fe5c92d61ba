"""Building a C++ harness with Verilator, once for each set of sources."""

import os
import re
import shutil
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from stuckat.cache import cache_folder, cache_path, read_cached, write_cached
from stuckat.errors import CheckError, progress
from stuckat.files import scratch_folder
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.escaping import escaped, link_escaped_names
from stuckat.hardware.tools.process import installation, require, run_tool, write_program
from stuckat.steps import step

COVERAGE_HEADER = "# SystemC::Coverage-3\n"
_FLAGS = [
    *("--cc", "--exe", "-O3", "-o", "harness", "--prefix", "Vtop", "-Wno-fatal", "--unroll-count", "2048"),
    *("--x-assign", "unique", "--x-initial", "unique"),
]
#: A fault is written into a user's register from outside, and their delays mean nothing here.
_FOREIGN_FLAGS = ["-Wno-BLKANDNBLK", "-Wno-lint", "--no-timing", "--timescale", "1ns/1ps"]
_UNROLL_FEW = ["--unroll-count", "64"]
#: Slow to compile, but a generate loop, or one that assigns to an array with <=, must be unrolled.
_UNROLL_ALL = ["--unroll-count", "1000000", "--unroll-stmts", "100000000"]
_MAKE = ["make", "OPT_FAST=-O2", "OPT_GLOBAL=-O1"]
_BUILD_SECONDS = 12.0  # nominal
_TIMEOUT = 3600
_PACKAGE = Path(__file__).parents[2]
_building = threading.Lock()
_last_built: dict[Path, bytes] = {}  # so that a run without a cache builds once


def _make(objects: Path, env: dict[str, str]) -> None:
    """Verilator's own library is most of a small design's build, and ccache spares it where it is installed."""
    command = [*_MAKE, f"-j{os.cpu_count() or 1}", "-f", "Vtop.mk"]
    if shutil.which("ccache"):
        with suppress(CheckError):  # its folder may be full or unwritable
            ccache_env = env | {"CCACHE_DIR": str(cache_folder("ccache")), "CCACHE_TEMPDIR": str(objects)}
            run_tool([*command, "OBJCACHE=ccache"], objects, timeout=_TIMEOUT, env=ccache_env)
            return
    run_tool([*command, "OBJCACHE="], objects, timeout=_TIMEOUT, env=env)


def _staged(build: Build) -> tuple[dict[Path, bytes], Path]:
    """Each file's content by its place in a build folder, and the place of `home`. A user's files keep their tree."""
    files = [*build.sources, *build.headers]
    user_files = [path for path in files if build.is_foreign and not path.is_relative_to(_PACKAGE)]
    root = Path(os.path.commonpath([build.home, *build.includes, *(path.parent for path in user_files)]))
    home = build.home.relative_to(root)
    places = [path.relative_to(root) if path in user_files else home / path.name for path in files]
    return {place: path.read_bytes() for place, path in zip(places, files, strict=True)}, home


def _foreign_flags(files: Mapping[Path, bytes]) -> list[str]:
    """The sources may switch off a warning that only a later Verilator knows, which would be an error."""
    codes = {code for text in files.values() for code in re.findall(rb"verilator\s+lint_o\w+\s+(\w+)", text)}
    return [*_FOREIGN_FLAGS, *_UNROLL_FEW, *(f"-Wfuture-{code.decode()}" for code in sorted(codes))]


def _build(files: Mapping[Path, bytes], home: Path, options: Sequence[str]) -> bytes:
    require("make", "g++")
    progress.info("building with Verilator; the next run of this design will not have to")
    env = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    with step("building with Verilator", _BUILD_SECONDS), scratch_folder() as folder:
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        link_escaped_names(folder)
        objects = folder / "stuckat_objects"
        harness = next(folder / path for path in files if path.suffix == ".cpp")
        harness = harness.rename(folder / harness.name)  # the Makefile takes only a path of plain characters
        command = ["verilator", *options, "--Mdir", str(objects), str(harness)]
        try:
            run_tool(command, folder / home, timeout=_TIMEOUT, env=env)
        except CheckError as error:
            if not re.search("BLKLOOPINIT|unrolling took too long", str(error)):
                raise
            run_tool([*command, *_UNROLL_ALL], folder / home, timeout=_TIMEOUT, env=env)
        _make(objects, env)
        return (objects / "harness").read_bytes()


def verilator_version() -> tuple[int, ...]:
    with scratch_folder() as folder:
        number = re.search(r"(\d+)\.(\d+)", run_tool(["verilator", "--version"], folder, timeout=60))
    return tuple(map(int, number.groups())) if number else ()


def verilator_reads(build: Build, top: str, parameters: Mapping[str, int | str]) -> bool:
    """Whether it can elaborate a user's design."""
    files, _ = _staged(build)
    command = ["verilator", "--lint-only", "-Wno-fatal", *_foreign_flags(files), *_UNROLL_ALL, *build.options]
    command += ["--top-module", top, *(f"-G{name}={value}" for name, value in parameters.items())]
    try:
        run_tool([*command, *map(build.relative, build.sources)], build.home, timeout=_TIMEOUT)
    except CheckError:
        return False
    return True


def verilate(build: Build, top: str, flags: Sequence[str] = ()) -> Path:
    """Put the program in the build's home, from the cache if it is there. It reads the images when it runs."""
    require("verilator")
    files, home = _staged(build)
    sources = list(files)[: len(build.sources)]
    options = [*_FLAGS, *_foreign_flags(files)] if build.is_foreign else [*_FLAGS]
    options += ["--top-module", top, *flags, *build.options]
    options += [escaped(os.path.relpath(path, home)) for path in sources if path.suffix != ".cpp"]
    kept = cache_path("verilator", (installation("verilator"), _MAKE, options, list(files.values())))
    with _building:
        content = read_cached(kept) or _last_built.get(kept)
        if content is None:
            content = _build(files, home, options)
            _last_built.clear()
            _last_built[kept] = content
            write_cached(kept, content)
    program = build.home / "harness"
    write_program(program, content)
    return program
