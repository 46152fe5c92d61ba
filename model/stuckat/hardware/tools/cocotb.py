"""Running cocotb tests under Icarus, Verilator or GHDL.

cocotb's own runner returns normally after a failed test, reuses stale builds, and cannot stop a hung simulator.
"""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import cocotb_tools.config
from find_libpython import find_libpython

from stuckat.errors import CheckError, MissingToolError
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.process import error_line, require, run_tool
from stuckat.hardware.tools.verilator import verilate, verilator_version

#: What a run leaves in its folder.
RESULT_FILES = ("vvp.log", "results.xml", "waves.vcd")
_OLDEST_VERILATOR = (5, 36)


@dataclass(frozen=True)
class CocotbTest:
    """One test as cocotb reported it. `failure` is the first line of why it did not pass."""

    name: str
    failure: str | None
    simulated_ns: float
    seconds: float


@cache
def _libpython() -> str:
    libpython = os.environ.get("LIBPYTHON_LOC") or find_libpython()
    if libpython is None:
        raise MissingToolError("cocotb needs libpython; on Debian or Ubuntu: apt install python3-dev")
    return str(libpython)


def _environment(top: str, module: str, test_filter: str | None, seed: int) -> dict[str, str]:
    is_our_module = module.startswith("stuckat.")
    # A test filter left in the caller's shell must not thin the run, and no setting at all may change a command's.
    dropped_prefix = "COCOTB_" if is_our_module else "COCOTB_TEST"
    environment = {name: value for name, value in os.environ.items() if not name.startswith(dropped_prefix)}
    if test_filter:
        environment["COCOTB_TEST_FILTER"] = test_filter
    return environment | {
        "GPI_USERS": f"{_libpython()};{cocotb_tools.config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path),
        "OPENBLAS_NUM_THREADS": "1",  # its idle threads would spin beside the other simulators
        "TOPLEVEL_LANG": "verilog",
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": module,
        "COCOTB_RANDOM_SEED": str(seed),
        # By default pytest rewrites every imported module, which takes seconds. Ours word their own assertions.
        "COCOTB_REWRITE_ASSERTION_FILES": "" if is_our_module else f"{module.rpartition('.')[2]}.py",
        "COCOTB_RESULTS_FILE": "results.xml",
    }


def run_cocotb(
    folder: Path,
    top: str,
    module: str,
    *,
    test_filter: str | None = None,
    seed: int = 0,
    settings: Mapping[str, str] | None = None,
    timeout: float,
) -> str:
    """Run the tests of an importable module on the `sim.vvp` in `folder`, and return the log."""
    (folder / "results.xml").unlink(missing_ok=True)
    # -i keeps what the Verilog prints in order with what Python does.
    command = ["vvp", "-n", "-i", "-m", cocotb_tools.config.lib_entry("vpi", "icarus"), "sim.vvp"]
    environment = _environment(top, module, test_filter, seed) | dict(settings or {})
    return run_tool(command, folder, timeout=timeout, env=environment)


def run_cocotb_on_ghdl(command: Sequence[str], folder: Path, top: str, module: str, *, timeout: float) -> str:
    """Run the module's tests under the command that `compile_ghdl` gave, and return the log."""
    library = cocotb_tools.config.lib_entry("vpi", "ghdl")
    environment = _environment(top.lower(), module, None, 0) | {"TOPLEVEL_LANG": "vhdl"}
    return run_tool([*command, f"--vpi={library}"], folder, timeout=timeout, env=environment)


def run_cocotb_on_verilator(
    build: Build, top: str, parameters: Mapping[str, str], module: str, *, waves: bool, timeout: float
) -> str:
    """Build a user's design with cocotb's own main program, run the module's tests, and return the log."""
    require("verilator")
    if verilator_version() < _OLDEST_VERILATOR:
        raise MissingToolError(
            "cocotb needs Verilator {}.{:03} or later, such as conda-forge's".format(*_OLDEST_VERILATOR)
        )
    main = build.home / "stuckat_cocotb.cpp"
    shutil.copyfile(cocotb_tools.config.share_dir / "lib" / "verilator" / "verilator.cpp", main)
    libraries = shlex.quote(str(cocotb_tools.config.libs_dir))
    flags = ["--vpi", "--public-flat-rw", "--assert", *(["--trace"] if waves else [])]
    flags += ["-LDFLAGS", f"-Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"]
    flags += [f"-G{name}={value}" for name, value in parameters.items()]
    program = verilate(build.with_sources(main), top, flags)
    command = [str(program), f"+verilator+error+limit+{2**31 - 1}"]  # under a fault, an $error ends nothing
    command += ["--trace", "--trace-file", "waves.vcd"] if waves else []
    # Unbuffered, what the Verilog prints stays in order with what Python does.
    environment = _environment(top, module, None, 0) | {"PYTHONUNBUFFERED": "1"}
    return run_tool(command, build.home, timeout=timeout, env=environment)


def _parse_test(case: ElementTree.Element) -> CocotbTest:
    problems = [child for child in case if child.tag in ("failure", "error", "skipped")]
    reasons = [(problem.get("message") or problem.tag).splitlines()[0] for problem in problems]
    properties = {entry.get("name"): entry.get("value", "") for entry in case.iter("property")}
    return CocotbTest(
        case.get("name", ""),
        reasons[0] if reasons else None,
        float(properties.get("sim_time_duration", 0)),
        float(case.get("time", 0)),
    )


def read_results(folder: Path, log: str) -> list[CocotbTest]:
    """The tests of the last run in `folder`. Raises `CheckError` if there was none."""
    try:
        cases = list(ElementTree.parse(folder / "results.xml").iter("testcase"))
    except (OSError, ElementTree.ParseError):
        raise CheckError(f"the simulator ended without running a test: {error_line(log)}") from None
    if not cases:
        raise CheckError("the simulator ran no test")
    return [_parse_test(case) for case in cases]


def require_passed(tests: list[CocotbTest]) -> None:
    for test in tests:
        if test.failure:
            raise CheckError(f"cocotb test {test.name} did not pass: {test.failure}")
