"""Running a user's driver. testbench/benches/driven.py is the other half, inside the simulator."""

import pickle
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError, MissingToolError
from stuckat.faults.names import describe_faults
from stuckat.faults.sources import FaultSets
from stuckat.files import PathLike, copy_file, scratch_folder
from stuckat.hardware.dut.takes import DriverWiring, Pin, Take
from stuckat.hardware.tools.assertions import failed_assertions, with_errors_only
from stuckat.hardware.tools.build import Build, check_images
from stuckat.hardware.tools.cocotb import read_results, run_cocotb, run_cocotb_on_verilator
from stuckat.hardware.tools.icarus import compile_icarus
from stuckat.spec.design import Design
from stuckat.spec.golden import Run

JOB_FILE, RESULT_FILE = "stuckat_job.pickle", "stuckat_result.pickle"
SECONDS_PER_CYCLE = 2e-4  # nominal
_BENCH = "stuckat.testbench.benches.driven"
#: A bus may have X in bits that mean nothing, at which a driver would stop. What it takes is still checked for X.
_SETTINGS = {"COCOTB_RESOLVE_X": "zeros"}


@dataclass(frozen=True, eq=False)
class DriverJob:
    """It holds no expected result."""

    wiring: DriverWiring
    design: Design
    x: Array
    fault_sets: FaultSets
    records: bool = False  # the pins, in every cycle of its one run
    only_reads_registers: bool = False  # and does not compare them with the network
    needs_icarus: bool = False  # or else Verilator runs a design that Icarus cannot compile
    driver_path: Path = field(init=False)  # absolute, since the simulator runs elsewhere

    def __post_init__(self) -> None:
        object.__setattr__(self, "driver_path", self.wiring.dut.driver_path.absolute())


class Sighting(NamedTuple):
    """The driver looked at a pin, and saw what it held at the clock edge that ends this cycle."""

    cycle: int
    pin: Pin
    bits: str  # the highest first. They may be X or Z


@dataclass
class DriverResult:
    takes: list[Take] = field(default_factory=list)  # of each pattern
    taken: list[list[list[Sighting]]] = field(default_factory=list)  # [set of faults, pattern, take]
    error: Exception | None = None  # the first, which ends the run
    registers: list[int | None] = field(default_factory=list)  # if it only reads them
    # Only in a record:
    pins: list[dict[Pin, str]] = field(default_factory=list)  # at each edge, from the reset on
    reads: list[Sighting] = field(default_factory=list)  # of outputs, by any of the driver's tasks
    pattern_starts: list[int] = field(default_factory=list)  # cycles


class DriverRuns(NamedTuple):
    result: DriverResult
    wiring: DriverWiring  # with its takes
    runs: list[Run]


def _run_bench(job: DriverJob, build: Build, waves: bool, timeout: float) -> str:
    """Icarus comes first, since it starts at once and sees X."""
    dut = job.wiring.dut
    try:
        compile_icarus(build, dut.keys.top, dut.parameters, waves)
    except InputError as icarus_error:
        if job.needs_icarus:
            raise
        try:
            return run_cocotb_on_verilator(
                build, dut.keys.top, dut.parameters, _BENCH, waves=waves, timeout=timeout
            )
        except MissingToolError as error:
            raise MissingToolError(
                f"Icarus cannot run the driver ({icarus_error.__cause__}), and {error}"
            ) from None
    return run_cocotb(build.home, dut.keys.top, _BENCH, settings=_SETTINGS, timeout=timeout)


def _simulate(
    job: DriverJob, folder: Path, waves: PathLike | None, timeout: float
) -> tuple[DriverResult, str]:
    dut = job.wiring.dut
    build = with_errors_only(dut.write(folder))
    (build.home / JOB_FILE).write_bytes(pickle.dumps(job))
    try:
        log = _run_bench(job, build, bool(waves), timeout)
    finally:  # a waveform is most wanted when the run failed
        if waves and (build.home / "waves.vcd").exists():
            copy_file(build.home / "waves.vcd", waves)
    check_images(log)
    failures = [test.failure for test in read_results(build.home, log) if test.failure]
    path = build.home / RESULT_FILE
    result: DriverResult = pickle.loads(path.read_bytes()) if path.exists() else DriverResult()
    if result.error:
        raise result.error
    if failures or len(result.taken) < len(job.fault_sets):
        raise CheckError(f"{dut.keys.driver} did not finish: {next(iter(failures), 'the simulator ended')}")
    return result, log


def run_job(
    job: DriverJob, waves: PathLike | None = None, timeout: float | None = None
) -> tuple[DriverResult, str]:
    """Under each set of faults: a reset, the driver's `setup`, and its `infer` on each pattern. The log comes too."""
    wiring = job.wiring
    cycles = len(job.fault_sets) * (len(job.x) * wiring.estimated_cycles + wiring.patience)
    with scratch_folder() as folder:
        return _simulate(job, folder, waves, timeout or 60 + 20 * SECONDS_PER_CYCLE * cycles)


def run_driver(job: DriverJob, waves: PathLike | None = None, timeout: float | None = None) -> DriverRuns:
    """Run the job, and decode what the driver took."""
    result, log = run_job(job, waves, timeout)
    assertions = failed_assertions(log)
    wiring = replace(job.wiring, takes=tuple(result.takes))
    runs = []
    for faults, patterns in zip(job.fault_sets, result.taken, strict=True):
        try:
            run = wiring.run_of_takes([[sighting.bits for sighting in sightings] for sightings in patterns])
        except CheckError as error:
            raise CheckError(f"{error} (with {describe_faults(faults)})") from None
        if wiring.dut.has_assertions:
            failed = assertions.get(describe_faults(faults))
            run = replace(run, failed_assertions=(failed,) if failed else ())
        runs.append(run)
    return DriverRuns(result, wiring, runs)
