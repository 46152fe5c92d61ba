"""Playing a drill on a simulator, comparing it with the model, and counting what really happened."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from stuckat.campaign.drill.corners import count_corners, count_wraps
from stuckat.campaign.drill.plan import Exercise, Planner
from stuckat.design.design import Design
from stuckat.design.sites import CHECK, REGISTERS, WEIGHT
from stuckat.faults.names import Fault
from stuckat.golden.model import run_design
from stuckat.redundancy.codes import ALARM, UNCORRECTABLE
from stuckat.rtl.commands import Write, slots_needed
from stuckat.stopping import raise_if_stopped
from stuckat.targets.device import Device
from stuckat.targets.script import Script
from stuckat.targets.simulator import Simulator
from stuckat.targets.tally import Mismatch, check_run

BUDGET_SECONDS = 20.0  # nominal
_INFERENCES = 300  # about what a whole drill costs


@dataclass(frozen=True)
class Drill:
    """`counts` has what the design can show: see docs/cocotb.md. `failed` names the exercise of the first mismatch."""

    seed: int
    counts: dict[str, int]
    mismatches: int
    first_mismatch: Mismatch | None = None
    failed: str | None = None


def _writes(old: Design, new: Design) -> Iterator[Write]:
    for k in range(len(new.network.layers) if new is not old else 0):
        for site in REGISTERS:
            words = site.stored(new, k)
            changed = list(map(tuple, np.argwhere(words != site.stored(old, k)).tolist()))
            if site.uses_lanes(new):  # so that words under the same check bits are written back to back
                changed.sort(key=lambda index: index[-1])
            for index in changed:
                yield Write(site, k, index, int(words[index]))


def _codeword(design: Design, fault: Fault) -> object:
    """Equal for faults under the same check bits."""
    place = fault.site.address(design.geometry, fault.layer, fault.index)
    return fault.copy, place.row if design.redundancy.ecc_row and fault.site in (WEIGHT, CHECK) else place


def _add(script: Script, device: Device, about: str, exercise: Exercise) -> tuple[int | None, int]:
    """The places of its cut, if it has one, and of its stream."""
    words = device.words(exercise.x)
    script.configure(device.arm(exercise.faults))
    cut = script.cut(about, words, exercise.cut, exercise.traffic) if exercise.cut else None
    if exercise.rest:
        script.quiet(about, exercise.rest)
    return cut, script.stream(about, words, len(exercise.x), exercise.traffic)


def run_drill(design: Design, simulator: Simulator, seed: int = 0) -> Drill:
    """Raises `CheckError` if the RTL hangs, or breaks a rule of its streams."""
    device, counts = simulator.device(design), Counter[str]()
    device = device.timed(partial(simulator.play, design, device))
    share = min(BUDGET_SECONDS / (_INFERENCES * simulator.seconds(design)), 1.0)
    exercises = list(Planner(design, device, np.random.default_rng(seed), share))
    script, places, held = Script(device.streams), [], design
    device.start(script)
    for n, exercise in enumerate(exercises):
        script.configure(writes := device.rewrite(list(_writes(held, exercise.design))))
        counts["writes"] += len(writes)
        places.append(_add(script, device, f"in exercise {n} of the drill: {exercise.about}", exercise))
        held = exercise.design
    script.quiet("at the end of the drill", 100)
    played = simulator.play(design, device, script)
    mismatches, first, failed, counts["resets"] = 0, None, None, 0
    for n, (exercise, (cut, stream)) in enumerate(zip(exercises, places, strict=True)):
        raise_if_stopped()
        if cut is not None:  # it counts if the inference had not ended
            counts["resets"] += played[cut].summary.beats < device.streams.beats_per_pattern
        beats, traces, summary = played[stream]
        faults, run = () if exercise.cut else exercise.faults, device.decode(len(exercise.x), beats, traces)
        model = run_design(exercise.design, exercise.x, faults)
        (differing, found), run = check_run(design.network, faults, model, run), run.completed_by(model)
        mismatches += differing
        if found and not first:
            first, failed = found, f"exercise {n}: {exercise.about}"
        counts.update(count_corners(design, run))
        if not faults:
            counts.update(count_wraps(exercise.design, exercise.x, run))
        counts.update(inferences=len(exercise.x), gap_cycles=summary.gaps, stall_cycles=summary.stalls)
        counts["slots"] = max(counts["slots"], slots_needed(design, faults))
        if design.redundancy.ecc or design.redundancy.ecc_row:
            cells = [fault for fault in faults if fault.site in (*REGISTERS, CHECK)]
            flips = Counter(_codeword(design, fault) for fault in cells if fault.effect.value == "flip")
            counts["bit_pairs"] += sum(bits == 2 for bits in flips.values())
            counts["uncorrectable_flags"] += int(np.count_nonzero(run.flags & UNCORRECTABLE))
        if design.redundancy.self_check:
            counts["alarms"] += int(np.count_nonzero(run.flags & ALARM))
    meant = {name: count for name, count in counts.items() if name not in device.lacks}
    return Drill(seed, meant, mismatches, first, failed)
