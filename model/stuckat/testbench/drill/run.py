"""Running a drill, and counting what really happened."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stuckat.errors import CheckError
from stuckat.hardware.simulation.device import Device, OwnRtl
from stuckat.hardware.simulation.icarus import Icarus, bench_seconds
from stuckat.hardware.simulation.simulator import Simulator
from stuckat.hardware.tools.process import require
from stuckat.rtl.commands import slots_needed
from stuckat.rtl.saboteurs import fault_address
from stuckat.spec.compare import Mismatch
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import run_design
from stuckat.spec.redundancy.codes import ALARM, UNCORRECTABLE
from stuckat.spec.sites.catalog import CHECK, REGISTERS, WEIGHT
from stuckat.testbench.benches.orders import Exercise, Observation, Orders
from stuckat.testbench.drill.benches import Bench, BenchRun, further_benches, run_bench
from stuckat.testbench.drill.corners import count_corners, count_wraps
from stuckat.testbench.drill.plan import Planner
from stuckat.testbench.drill.scripted import play_scripted
from stuckat.threads import on_threads, usable_cores

BUDGET_SECONDS = 20.0  # nominal, of the exercises and of each further bench
_INFERENCES = 300  # about what each of those costs


@dataclass(frozen=True)
class Drill:
    """`counts` has what the design can show: see docs/cocotb.md. `failed` names the exercise of the first mismatch.

    `benches` are those of the protection and the wrappers. One that failed counts as one of the `mismatches`.
    """

    seed: int
    counts: dict[str, int]
    mismatches: int
    first_mismatch: Mismatch | None = None
    failed: str | None = None
    benches: Sequence[BenchRun] = ()

    @property
    def failed_bench(self) -> BenchRun | None:
        return next((bench for bench in self.benches if bench.problem), None)

    @property
    def problem(self) -> str | None:
        """Where it first failed, and how."""
        if self.first_mismatch:
            return f"in the drill's {self.failed}; {self.first_mismatch.difference}"
        if bench := self.failed_bench:
            return f"in the drill's bench of the {bench.name}; {bench.problem}"
        return None


def _codeword(design: Design, fault: Fault) -> object:
    """Equal for faults under the same check bits."""
    place = fault_address(design, fault)
    return fault.copy, place.row if design.redundancy.ecc_row and fault.site in (WEIGHT, CHECK) else place


def _count(design: Design, exercise: Exercise, seen: Observation) -> Counter[str]:
    faults = exercise.lasting_faults
    run = seen.run.completed_by(run_design(exercise.design, exercise.x, faults))
    counts = count_corners(design, run)
    counts.update(
        inferences=len(exercise.x),
        writes=len(exercise.writes),
        resets=seen.was_cut_short,
        gap_cycles=seen.gap_cycles,
        stall_cycles=seen.stall_cycles,
        held_words=len(faults),
    )
    if not faults:
        counts.update(count_wraps(exercise.design, exercise.x, run))
    if design.redundancy.ecc or design.redundancy.ecc_row:
        cells = [fault for fault in faults if fault.site in (*REGISTERS, CHECK)]
        flips = Counter(_codeword(design, fault) for fault in cells if fault.effect.value == "flip")
        counts["bit_pairs"] = sum(bits == 2 for bits in flips.values())
        counts["uncorrectable_flags"] = int(np.count_nonzero(run.flags & UNCORRECTABLE))
    if design.redundancy.self_check:
        counts["alarms"] = int(np.count_nonzero(run.flags & ALARM))
    return counts


def _share(seconds_per_inference: float) -> float:
    return min(BUDGET_SECONDS / (_INFERENCES * seconds_per_inference), 1.0)


@dataclass(frozen=True)
class _Runner:
    design: Design
    simulator: Simulator
    device: Device
    seed: int

    @property
    def uses_pieces(self) -> bool:
        """Whether the exercises go through the cocotb pieces, or else to the Verilog player."""
        return isinstance(self.simulator, Icarus) and self.device.top is not None

    def plan(self) -> list[Exercise]:
        seconds = bench_seconds(self.device) if self.uses_pieces else self.simulator.seconds(self.design)
        return list(Planner(self.design, self.device, np.random.default_rng(self.seed), _share(seconds)))

    def bench(self, bench: Bench, exercises: Sequence[Exercise] = ()) -> BenchRun:
        seconds = bench_seconds(self.device)
        orders = Orders(bench.top.subject, self.seed, _share(seconds), exercises)
        timeout = self.simulator.timeout or 120 + 20 * _INFERENCES * seconds
        return run_bench(bench, orders, timeout, self.simulator.waves)

    def play(self, exercises: Sequence[Exercise]) -> list[Observation]:
        if not (self.uses_pieces and self.device.top):
            return play_scripted(self.design, self.simulator, self.device, exercises)
        run = self.bench(Bench("exercises", "exercises", self.device.top), exercises)
        observations = run.findings.observations
        if run.failed_test and not any(seen.mismatch for seen in observations):
            raise CheckError(f"{run.failed_test.failure} ({run.findings.trial}){self.device.advice}")
        return observations


def _run_all(
    runner: _Runner, exercises: Sequence[Exercise], benches: Sequence[Bench], jobs: int
) -> tuple[list[Observation], list[BenchRun]]:
    """Side by side. With a waveform they run in turn, and it is that of the first to fail, or else the exercises'."""
    if runner.simulator.waves:
        observations = runner.play(exercises)
        unseen = replace(runner, simulator=replace(runner.simulator, waves=None))
        runs = list(map(unseen.bench, benches))
        failing = [bench for bench, run in zip(benches, runs, strict=True) if run.failed_test]
        if failing and not any(seen.mismatch for seen in observations):
            runner.bench(failing[0])
        return observations, runs

    observations, by_name = [], {}

    def run(bench: Bench | None) -> None:
        if bench is None:
            observations.extend(runner.play(exercises))
        else:
            by_name[bench.name] = runner.bench(bench)

    list(on_threads(run, dict(enumerate([None, *benches])), jobs))
    return observations, [by_name[bench.name] for bench in benches]


def drill_benches(design: Design, simulator: Simulator) -> list[Bench]:
    """Those that come on top of the exercises. They run under Icarus, whichever simulator runs the rest."""
    device = simulator.device(design)
    benches = further_benches(device) if isinstance(device, OwnRtl) else []
    if benches:
        require(*Icarus.programs)
    return benches


def run_drill(design: Design, simulator: Simulator, seed: int = 0, jobs: int | None = None) -> Drill:
    """Raises `CheckError` if the RTL hangs in an exercise, or breaks a rule of its streams."""
    device = simulator.device(design)
    device = device.timed(partial(simulator.play, design, device))
    runner = _Runner(design, simulator, device, seed)
    exercises = runner.plan()
    observations, runs = _run_all(runner, exercises, drill_benches(design, simulator), jobs or usable_cores())

    counts = Counter[str]()
    mismatches = sum(run.failed_test is not None for run in runs)
    first = failed = None
    for n, (exercise, seen) in enumerate(zip(exercises, observations, strict=False)):
        counts.update(_count(design, exercise, seen))
        counts["slots"] = max(counts["slots"], slots_needed(design, exercise.lasting_faults))
        if seen.mismatch:
            mismatches += seen.mismatch.patterns
            if first is None:
                first = seen.mismatch.mismatch
                failed = f"exercise {n}: {exercise.about}"
    for run in runs:
        counts.update(run.findings.counts)
    meant = {name: int(count) for name, count in counts.items() if name not in device.lacks}
    return Drill(seed, meant, mismatches, first, failed, runs)
