"""Running a drill, and counting what it really exercised."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.hardware.simulation.device import Device, StuckatRtl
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
from stuckat.steps import step
from stuckat.testbench.benches.messages import BenchConfig, Exercise, Observation
from stuckat.testbench.drill.benches import BenchRun, BenchSpec, further_benches, run_drill_bench
from stuckat.testbench.drill.corners import count_corners, count_wraps
from stuckat.testbench.drill.plan import DrillPlanner
from stuckat.testbench.drill.scripted import play_scripted
from stuckat.threads import on_threads, usable_cores

BUDGET_SECONDS = 20.0  # nominal, for the exercises and for each further bench
_FULL_INFERENCES = 300  # roughly what each of them runs at full size


@dataclass(frozen=True)
class Drill:
    """The result of a drill. docs/reference/cocotb.md lists the `counts`; a design has only those that apply to it."""

    seed: int
    counts: dict[str, int]
    mismatches: int  # a failed bench counts as one
    first_mismatch: Mismatch | None = None
    failed: str | None = None  # the exercise of the first mismatch
    benches: Sequence[BenchRun] = ()  # of the protection and the wrappers
    failed_x: Array | None = None  # the raw inputs of that exercise

    @property
    def failed_bench(self) -> BenchRun | None:
        return next((bench for bench in self.benches if bench.problem), None)

    @property
    def problem(self) -> str | None:
        """Where it first failed, and how."""
        if self.first_mismatch:
            return f"in the drill's {self.failed}, on inputs of its own; {self.first_mismatch.difference}"
        if bench := self.failed_bench:
            return f"in the drill's bench of the {bench.name}; {bench.problem}"
        return None


def _codeword_key(design: Design, fault: Fault) -> Hashable:
    """Equal for faults that the same check bits cover."""
    address = fault_address(design, fault)
    if design.redundancy.ecc_row and fault.site in (WEIGHT, CHECK):
        return fault.copy, address.row
    return fault.copy, address


def _count_exercise(design: Design, exercise: Exercise, observation: Observation) -> Counter[str]:
    faults = exercise.checked_faults
    run = observation.run.completed_by(run_design(exercise.design, exercise.x, faults))
    counts = count_corners(design, run)
    counts.update(
        inferences=len(exercise.x),
        writes=len(exercise.writes),
        resets=int(observation.was_interrupted),
        gap_cycles=observation.gap_cycles,
        stall_cycles=observation.stall_cycles,
        held_words=len(faults),
    )
    if not faults:
        counts.update(count_wraps(exercise.design, exercise.x, run))
    if design.redundancy.ecc or design.redundancy.ecc_row:
        stored = [fault for fault in faults if fault.site in (*REGISTERS, CHECK)]
        flips = Counter(_codeword_key(design, fault) for fault in stored if fault.effect.value == "flip")
        counts["bit_pairs"] = list(flips.values()).count(2)
        counts["uncorrectable_flags"] = int(np.count_nonzero(run.flags & UNCORRECTABLE))
    if design.redundancy.self_check:
        counts["alarms"] = int(np.count_nonzero(run.flags & ALARM))
    return counts


def _affordable_share(seconds_per_inference: float) -> float:
    """How much of the full drill fits in the budget."""
    return min(BUDGET_SECONDS / (_FULL_INFERENCES * seconds_per_inference), 1.0)


@dataclass(frozen=True)
class _DrillRunner:
    design: Design
    simulator: Simulator
    device: Device
    seed: int

    @property
    def uses_cocotb(self) -> bool:
        """Whether the exercises go through the Driver and the Monitor, and not the Verilog player."""
        return isinstance(self.simulator, Icarus) and self.device.top is not None

    def plan(self) -> list[Exercise]:
        seconds = bench_seconds(self.device) if self.uses_cocotb else self.simulator.seconds(self.design)
        rng = np.random.default_rng(self.seed)
        return list(DrillPlanner(self.design, self.device, rng, _affordable_share(seconds)))

    def seconds(self, benches: Sequence[BenchSpec]) -> float:
        """Nominal, for the exercises and these benches on one core."""
        exercises = (
            min(_FULL_INFERENCES * bench_seconds(self.device), BUDGET_SECONDS) if self.uses_cocotb else 0
        )
        return exercises + len(benches) * BUDGET_SECONDS / 2

    def run_bench(self, bench: BenchSpec, exercises: Sequence[Exercise] = ()) -> BenchRun:
        seconds = bench_seconds(self.device)
        config = BenchConfig(bench.top.subject, self.seed, _affordable_share(seconds), exercises)
        timeout = self.simulator.timeout or 120 + 20 * _FULL_INFERENCES * seconds
        return run_drill_bench(bench, config, timeout, self.simulator.waves)

    def play(self, exercises: Sequence[Exercise]) -> list[Observation]:
        if not (self.uses_cocotb and self.device.top):
            return play_scripted(self.design, self.simulator, self.device, exercises)
        run = self.run_bench(BenchSpec("exercises", "exercises", self.device.top), exercises)
        if run.failed_test and not any(observation.mismatch for observation in run.result.observations):
            raise CheckError(f"{run.failed_test.failure} ({run.result.trial}){self.device.stream_error_hint}")
        return run.result.observations

    def run_all(
        self, exercises: Sequence[Exercise], benches: Sequence[BenchSpec], jobs: int
    ) -> tuple[list[Observation], list[BenchRun]]:
        if not self.simulator.waves:
            tasks: dict[str, Callable[[], Any]] = {"exercises": partial(self.play, exercises)}
            tasks |= {bench.name: partial(self.run_bench, bench) for bench in benches}
            results = dict(on_threads(call, tasks, jobs))
            return results["exercises"], [results[bench.name] for bench in benches]

        # There is one waveform. It shows the exercises, unless they pass and a bench fails.
        observations = self.play(exercises)
        without_waves = replace(self, simulator=replace(self.simulator, waves=None))
        runs = list(map(without_waves.run_bench, benches))
        failing = [bench for bench, run in zip(benches, runs, strict=True) if run.failed_test]
        if failing and not any(observation.mismatch for observation in observations):
            self.run_bench(failing[0])
        return observations, runs


def drill_benches(design: Design, simulator: Simulator) -> list[BenchSpec]:
    """The benches that the drill adds to its exercises. They need Icarus, whichever simulator runs the rest."""
    device = simulator.device(design)
    benches = further_benches(device) if isinstance(device, StuckatRtl) else []
    if benches:
        require(*Icarus.programs)
    return benches


def run_drill(
    design: Design,
    simulator: Simulator,
    seed: int = 0,
    jobs: int | None = None,
    benches: Sequence[BenchSpec] | None = None,
) -> Drill:
    """Raises `CheckError` if the RTL hangs, or breaks a stream's rules. `benches` defaults to `drill_benches`."""
    if benches is None:
        benches = drill_benches(design, simulator)
    device = simulator.device(design)
    device = device.with_measured_cycles(partial(simulator.play, design, device))
    runner = _DrillRunner(design, simulator, device, seed)
    exercises = runner.plan()
    jobs = jobs or usable_cores()
    with step("drilling stalls, resets and corners", runner.seconds(benches) / min(jobs, 1 + len(benches))):
        observations, runs = runner.run_all(exercises, benches, jobs)

    counts = Counter[str]()
    mismatches = len([run for run in runs if run.failed_test])
    first_mismatch = failed_exercise = failed_x = None
    for n, (exercise, observation) in enumerate(zip(exercises, observations, strict=False)):
        counts.update(_count_exercise(design, exercise, observation))
        counts["slots"] = max(counts["slots"], slots_needed(design, exercise.checked_faults))
        if error := observation.mismatch:
            mismatches += error.patterns
            if first_mismatch is None:
                first_mismatch = error.mismatch
                failed_exercise = f"exercise {n}: {exercise.name}"
                failed_x = exercise.x
    for run in runs:
        counts.update(run.result.counts)
    applicable = {
        name: int(count) for name, count in counts.items() if name not in device.inapplicable_counts
    }
    return Drill(seed, applicable, mismatches, first_mismatch, failed_exercise, runs, failed_x)
