"""Faults of a netlist under Icarus, beside the gate simulator."""

from dataclasses import dataclass

import numpy as np

from stuckat.analysis.gates.run import simulate
from stuckat.analysis.gates.subject import Subject
from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.hardware.gates.faults import UPSET, GateFaults
from stuckat.hardware.gates.simulation import Outcomes, follow
from stuckat.hardware.gates.tables import Verdict
from stuckat.hardware.gates.verilog import under_icarus
from stuckat.threads import on_threads, usable_cores

_AFTER = 4  # cycles that are shown past a failure
_AT_ONCE = 256  # faults in one netlist


@dataclass(frozen=True, eq=False)
class GateReplay:
    """Each fault ran alone for `cycles`. `mismatches` counts those in which any port differed in any cycle."""

    subject: Subject
    faults: GateFaults
    outcomes: Outcomes
    cycles: int
    mismatches: int
    first_mismatch: str | None


def replay_gates(
    subject: Subject, faults: GateFaults, waves: PathLike | None = None, jobs: int | None = None
) -> GateReplay:
    """Until the last of them has failed, or the stream has ended."""
    run, bench, count = subject.run, subject.bench, len(faults.cell)
    if waves and count > 1:
        raise InputError("a waveform shows a single run; name one fault")
    flips = faults.value[faults.pin == UPSET]
    if ((flips < bench.reset_cycles) | (flips > run.beats[-1])).any():
        raise InputError(f"an upset on these patterns is in cycle {bench.reset_cycles} to {run.beats[-1]}")
    outcomes, _ = simulate(subject, faults)
    ends = np.where(outcomes.verdict == Verdict.MASKED, run.beats[-1], outcomes.cycle)
    cycles, jobs = min(int(ends.max()) + _AFTER, len(run.trace) - 1), jobs or usable_cores()
    size, names = min(-(-count // jobs), _AT_ONCE), faults.names(subject.netlist)
    ports = [f"{port}[{n}]" for port, nets in subject.netlist.outputs.items() for n in range(len(nets))]

    def differences(start: int) -> list[str]:
        some = faults.take(slice(start, start + size))
        ours = follow(run, subject.rules, subject.pins.simulated(some), bench.watched, cycles)
        places = [np.argwhere(each)[:1] for each in ours != under_icarus(bench, some, cycles, waves)]
        return [
            f"{names[n]}: {ports[net]} in cycle {cycle}"
            for n, own in enumerate(places, start)
            for cycle, net in own
        ]

    by_start = dict(on_threads(differences, {start: start for start in range(0, count, size)}, jobs))
    found = [line for start in sorted(by_start) for line in by_start[start]]
    return GateReplay(subject, faults, outcomes, cycles, len(found), found[0] if found else None)
