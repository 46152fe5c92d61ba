"""Running a cocotb module under Icarus, strictly.

cocotb's own runner returns normally after a failed test, reuses stale builds, and cannot stop a hung
simulator. This always compiles afresh, and passes only if every test ran and passed.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

import cocotb_tools.config
from find_libpython import find_libpython

from stuckat.dut.elaboration import verilog_value
from stuckat.errors import CheckError, MissingToolError
from stuckat.files import PathLike, copy_file, scratch_folder
from stuckat.testbench.subject import Description, dut_of
from stuckat.tools.build import Build, check_images
from stuckat.tools.icarus import compile_icarus
from stuckat.tools.process import gist, run_tool

_RESULTS = ("vvp.log", "results.xml", "waves.vcd")


def _cocotb_environment(top: str, module: str, seed: int) -> dict[str, str]:
    libpython = os.environ.get("LIBPYTHON_LOC") or find_libpython()
    if libpython is None:
        raise MissingToolError("cocotb needs libpython; on Debian or Ubuntu: apt install python3-dev")
    # A test filter left in the caller's shell must not thin the run.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("COCOTB_TEST")}
    return inherited | {
        "GPI_USERS": f"{libpython};{cocotb_tools.config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path),
        "OPENBLAS_NUM_THREADS": "1",  # its idle threads would spin beside the other simulators
        "TOPLEVEL_LANG": "verilog",
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": module,
        "COCOTB_RANDOM_SEED": str(seed),
        # By default pytest rewrites every imported module, which takes seconds.
        "COCOTB_REWRITE_ASSERTION_FILES": f"{module.rpartition('.')[2]}.py",
        "COCOTB_RESULTS_FILE": "results.xml",
    }


def _passed_tests(results: Path, log: str) -> list[str]:
    try:
        cases = list(ElementTree.parse(results).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        raise CheckError(f"the simulator ended without running a test: {gist(log)}") from None
    if not cases:
        raise CheckError("the simulator ran no test")
    for case in cases:
        for verdict in case:
            if verdict.tag in ("failure", "error", "skipped"):
                reason = (verdict.get("message") or verdict.tag).splitlines()[0]
                raise CheckError(f"cocotb test {case.get('name')} did not pass: {reason}")
    return [case.get("name", "") for case in cases]


def _run(
    build: Build, top: str, module: str, test_filter: str | None, seed: int, timeout: float
) -> list[str]:
    work, environment = build.home, _cocotb_environment(top, module, seed)
    if test_filter:
        environment["COCOTB_TEST_FILTER"] = test_filter
    (work / "results.xml").unlink(missing_ok=True)
    command = ["vvp", "-n", "-m", cocotb_tools.config.lib_entry("vpi", "icarus"), "sim.vvp"]
    log = run_tool(command, work, timeout=timeout, env=environment)
    if build.is_foreign:
        check_images(log)
    return _passed_tests(work / "results.xml", log)


def run_bench(
    sources: Sequence[PathLike],
    top: str,
    module: str,
    folder: PathLike,
    *,
    parameters: Mapping[str, int | str] | None = None,
    test_filter: str | None = None,
    seed: int = 0,
    waves: bool = False,
    timeout: float = 600,
) -> list[str]:
    """Run the cocotb tests in the importable `module` and return their names, or raise `CheckError`.

    `folder` is the simulator's working folder. It receives `vvp.log`, the JUnit `results.xml` and,
    with `waves`, `waves.vcd`.
    """
    build = Build(list(map(Path, sources)), Path(folder))
    compile_icarus(build, top, parameters or {}, waves)
    return _run(build, top, module, test_filter, seed, timeout)


def run_dut_bench(
    description: Description,
    module: str,
    folder: PathLike,
    *,
    test_filter: str | None = None,
    seed: int = 0,
    waves: bool = False,
    timeout: float = 600,
) -> list[str]:
    """As `run_bench`, with the sources, parameters, defines, includes and memory files of a TOML file or `Dut`.

    It runs on a fresh copy of them, so that no stale image is read. `folder` is made, and receives the same files.
    """
    dut, kept = dut_of(description), Path(folder)
    kept.mkdir(parents=True, exist_ok=True)
    for name in _RESULTS:
        (kept / name).unlink(missing_ok=True)
    with scratch_folder() as scratch:
        build = dut.write(scratch)
        try:
            parameters = {name: verilog_value(value) for name, value in dut.keys.parameters.items()}
            compile_icarus(build, dut.keys.top, parameters, waves)
            return _run(build, dut.keys.top, module, test_filter, seed, timeout)
        finally:
            for name in _RESULTS:
                if (build.home / name).exists():
                    copy_file(build.home / name, kept / name)
