"""A netlist on its bench, and the record of its fault-free run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.hardware.gates.faults import GateFaults
from stuckat.hardware.gates.machines import STRETCH, power_up, work_of
from stuckat.hardware.gates.netlist import Netlist, Nets
from stuckat.hardware.gates.program import Compiled, compile_netlist
from stuckat.hardware.gates.tables import Feed
from stuckat.threads import raise_if_stopped

MAX_TRACE_BYTES = 1 << 30
_GRACE = 16


@dataclass(frozen=True, eq=False)
class Bench:
    """A netlist's nets by their roles, and the bits `[word, bit]` to send. Other inputs are 0."""

    netlist: Netlist
    reset: int
    reset_cycles: int
    in_valid: int
    in_ready: int
    in_data: Nets
    words: Array
    patterns: int
    out_valid: int
    out_ready: int
    beats_per_pattern: int
    longest: int  # cycles without a beat, after which the fault-free design has hung
    last: int | None = None
    alarms: Nets = ()
    beat_alarms: Nets = ()

    @property
    def watched(self) -> Nets:
        return tuple(net for nets in self.netlist.outputs.values() for net in nets)


@dataclass(frozen=True, eq=False)
class Recording:
    """The fault-free run. `trace` has the shared nets' bits in each cycle, and goes on for slow machines."""

    compiled: Compiled
    feed: Feed
    trace: Array
    taken: Array
    beats: Array  # their cycles

    def bits(self, nets: Sequence[int], cycles: Array | slice) -> Array:
        """`[cycle, net]`."""
        numbers = self.compiled.numbers(nets)
        return np.asarray(self.trace[cycles][:, numbers >> 6] >> (numbers & 63) & 1)

    def on_beats(self, nets: Sequence[int]) -> Array:
        """An unsigned word of up to 63 bits."""
        return np.asarray(self.bits(nets, self.beats) @ (1 << np.arange(len(nets))))

    @cached_property
    def gaps(self) -> Array:
        """The cycles that each pattern's end comes after the last one's, or after the reset."""
        ends = self.beats[self.feed.beats_per_pattern - 1 :: self.feed.beats_per_pattern]
        return np.diff(ends, prepend=self.feed.reset_cycles - 1)

    @property
    def patience(self) -> int:
        return 2 * int(self.gaps.max()) + _GRACE


def _feed(bench: Bench, compiled: Compiled) -> Feed:
    numbers, one = compiled.numbers, compiled.shared.__getitem__
    return Feed(
        numbers([1, bench.out_ready]),
        one(bench.reset),
        bench.reset_cycles,
        one(bench.in_valid),
        one(bench.in_ready),
        numbers(bench.in_data),
        np.ascontiguousarray(bench.words, np.uint8),
        len(bench.words) // bench.patterns,
        one(bench.out_valid),
        -1 if bench.last is None else one(bench.last),
        bench.beats_per_pattern,
        numbers(bench.alarms),
        numbers(bench.beat_alarms),
        numbers(list(dict.fromkeys(bench.watched))),
    )


def record(bench: Bench) -> Recording:
    """Raises `CheckError` if the fault-free design hangs, sends too much, or raises an alarm."""
    from stuckat.hardware.gates.streams import run_sound

    compiled, wanted = compile_netlist(bench.netlist), bench.patterns * bench.beats_per_pattern
    feed, nothing, width = _feed(bench, compiled), np.zeros(0, np.int64), -(-len(compiled.shared) // 64)
    work = work_of(compiled, power_up(compiled, 1)[0], GateFaults(nothing, nothing, nothing), 0)
    run = Recording(compiled, feed, np.zeros((1, width), np.int64), np.zeros(1, np.int64), nothing)
    np.bitwise_or.at(
        run.trace[0],
        np.arange(len(compiled.initial)) // 64,
        compiled.initial << np.arange(len(compiled.initial)) % 64,
    )

    def extended(cycles: int, expected: int) -> Recording:
        if 8 * width * expected > MAX_TRACE_BYTES:
            most = max(bench.patterns * MAX_TRACE_BYTES // (9 * width * expected), 1)
            raise InputError(
                f"a record of {expected:,} cycles is past the limit of 1 GiB; give --patterns {most}"
            )
        start = len(run.trace) - 1
        trace, taken = (
            np.pad(run.trace, ((0, cycles - start), (0, 0))),
            np.pad(run.taken, (0, cycles - start)),
        )
        for first in range(start, cycles, STRETCH):
            raise_if_stopped()
            run_sound(compiled.program, work, feed, trace, taken, first, min(first + STRETCH, cycles))
        valid = trace[bench.reset_cycles : cycles, feed.out_valid >> 6] >> (feed.out_valid & 63) & 1
        return Recording(compiled, feed, trace, taken, np.flatnonzero(valid) + bench.reset_cycles)

    while (sent := len(run.beats)) < wanted:
        done, since = len(run.trace) - 1, int(run.beats[-1]) if sent else bench.reset_cycles
        if done - since > bench.longest:
            raise CheckError(f"without any fault, the netlist hangs after {sent:,} of {wanted:,} beats")
        whole = sent // bench.beats_per_pattern
        run = extended(done + done // 2 + 64, 2 * since * bench.patterns // whole if whole > 8 else done)
    cycles = max(2 * int(run.beats[wanted - 1]) + run.patience, len(run.trace))
    run = extended(cycles, cycles)
    if len(run.beats) != wanted:
        raise CheckError(f"without any fault, the netlist sends {len(run.beats):,} beats, and not {wanted:,}")
    if (
        run.bits(bench.alarms, slice(bench.reset_cycles, -1)).any()
        or run.bits(bench.beat_alarms, run.beats).any()
    ):
        raise CheckError("without any fault, the netlist raises an alarm")
    return run
