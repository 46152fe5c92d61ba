"""Running a cocotb module under Icarus, strictly: it always compiles afresh, and passes only if every test did."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from stuckat.files import PathLike, copy_file, scratch_folder
from stuckat.hardware.tools.assertions import failed_assertions
from stuckat.hardware.tools.build import Build, check_images
from stuckat.hardware.tools.cocotb import RESULT_FILES, CocotbTest, read_results, require_passed, run_cocotb
from stuckat.hardware.tools.icarus import compile_icarus
from stuckat.testbench.design_args import Description, as_dut


def check_log(path: PathLike) -> None:
    """For other runners: raise `CheckError` if this log of `vvp -i` has an `$error` that no injected fault explains."""
    failed_assertions(Path(path).read_text(errors="replace"))


def run_tests(
    build: Build,
    top: str,
    module: str,
    parameters: Mapping[str, int | str] | None = None,
    test_filter: str | None = None,
    seed: int = 0,
    waves: bool = False,
    *,
    timeout: float,
) -> list[CocotbTest]:
    """Returns every test, passed or not. Raises `CheckError` if none ran, or an assertion failed with no fault."""
    compile_icarus(build, top, parameters or {}, waves)
    log = run_cocotb(build.home, top, module, test_filter=test_filter, seed=seed, timeout=timeout)
    if build.is_foreign:
        check_images(log)
    failed_assertions(log)
    return read_results(build.home, log)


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
    with `waves`, `waves.vcd`. `timeout` is in seconds of processor time.
    """
    build = Build(list(map(Path, sources)), Path(folder))
    tests = run_tests(build, top, module, parameters, test_filter, seed, waves, timeout=timeout)
    require_passed(tests)
    return [test.name for test in tests]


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
    dut = as_dut(description)
    results = Path(folder)
    results.mkdir(parents=True, exist_ok=True)
    for name in RESULT_FILES:
        (results / name).unlink(missing_ok=True)
    with scratch_folder() as scratch:
        build = dut.write(scratch)
        try:
            tests = run_tests(
                build, dut.keys.top, module, dut.parameters, test_filter, seed, waves, timeout=timeout
            )
        finally:
            for name in RESULT_FILES:
                if (build.home / name).exists():
                    copy_file(build.home / name, results / name)
    require_passed(tests)
    return [test.name for test in tests]
