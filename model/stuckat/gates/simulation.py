"""Running a netlist: once without faults, and then with one fault in each of many machines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.gates import streams
from stuckat.gates.faults import OUTPUT, UPSET, GateFaults
from stuckat.gates.logic import ALWAYS, Work
from stuckat.gates.netlist import Netlist, Nets
from stuckat.gates.program import Compiled, compile_netlist
from stuckat.gates.streams import Feed, Rules, Verdict
from stuckat.gates.vectors import MACHINES, WORDS, zeros
from stuckat.stopping import raise_if_stopped

MAX_TRACE_BYTES = 1 << 30
_STRETCH = 1 << 14  # the most cycles between looks at Ctrl-C
_WORTH_PACKING = 1000  # cycles still to run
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


def _packed(bits: Array) -> Array:
    """From `[row, machine]` to `[vector, row, word]`. Spare machines have zeros."""
    vectors = -(-bits.shape[1] // MACHINES)
    octets = np.zeros((len(bits), 8 * WORDS * vectors), np.uint8)
    octets[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1, bitorder="little")
    packed = zeros(vectors, len(bits))
    packed[:] = octets.view("<i8").reshape(len(bits), vectors, WORDS).swapaxes(0, 1)
    return packed


def _unpacked(packed: Array) -> Array:
    words = np.ascontiguousarray(packed.swapaxes(0, 1), "<i8").reshape(packed.shape[1], -1)
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")


def _fixes(steps: Array, pins: Array, machines: Array) -> Array:
    keys, rows = np.unique(steps * WORDS + machines // 64, return_inverse=True)
    fixes = np.zeros((len(keys), 6), np.int64)
    fixes[:, 0], fixes[:, 1] = np.divmod(keys, WORDS)
    np.bitwise_or.at(fixes, (rows, 2 + pins), 1 << machines % 64)
    return fixes


def _work(compiled: Compiled, state: Array, faults: GateFaults, cycle: int) -> Work:
    """`state` is a vector's masks, flip-flops, taints and RAMs."""
    program, blocks = compiled.program, len(compiled.program.blocks) - 1
    _, flops, tainted, ram = np.split(
        state, np.cumsum([streams.MASKS, len(compiled.initial), len(program.memories)])
    )
    slots, differences, until = (
        zeros(compiled.slots),
        zeros(2, len(compiled.shared)),
        np.full(blocks, cycle + 1),
    )
    slots[1], differences[cycle & 1, : len(flops)] = -1, flops
    machines = np.flatnonzero(faults.pin != UPSET)
    cells, stuck = faults.cell[machines], zeros(1)
    until[compiled.block[cells]] = ALWAYS
    until[program.ram_readers[tainted[program.ram_readers[:, 0]].any(axis=1), 1]] = ALWAYS
    np.bitwise_or.at(stuck[0], machines // 64, faults.value[machines] << machines % 64)
    fixes = _fixes(compiled.step[cells], faults.pin[machines], machines)
    first = np.searchsorted(fixes[:, 0], program.runs[:, 1]).astype(np.uint32)
    return Work(
        slots,
        differences,
        ram,
        tainted,
        until,
        np.zeros(blocks, np.int64),
        np.zeros(blocks, np.bool_),
        stuck,
        fixes,
        first,
    )


@dataclass(frozen=True, eq=False)
class Recording:
    """The fault-free run. `trace` has the shared nets' bits in each cycle, and goes on for slow machines."""

    compiled: Compiled
    feed: Feed
    trace: Array
    taken: Array
    beats: Array  # their cycles

    def numbers(self, nets: Sequence[int]) -> Array:
        return np.array([self.compiled.shared[net] for net in nets], np.int64)

    def bits(self, nets: Sequence[int], cycles: Array | slice) -> Array:
        """`[cycle, net]`."""
        numbers = self.numbers(nets)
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
    def numbers(nets: Sequence[int]) -> Array:
        return np.array([compiled.shared[net] for net in nets], np.int64)

    one = compiled.shared.__getitem__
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


def _power_up(compiled: Compiled, vectors: int) -> Array:
    state = zeros(
        vectors, streams.MASKS + len(compiled.initial) + len(compiled.program.memories) + len(compiled.ram)
    )
    state[:, state.shape[1] - len(compiled.ram) :] = -compiled.ram.astype(np.int64)[:, None]
    return state


def record(bench: Bench) -> Recording:
    """Raises `CheckError` if the fault-free design hangs, sends too much, or raises an alarm."""
    compiled, wanted = compile_netlist(bench.netlist), bench.patterns * bench.beats_per_pattern
    feed, nothing, width = _feed(bench, compiled), np.zeros(0, np.int64), -(-len(compiled.shared) // 64)
    work = _work(compiled, _power_up(compiled, 1)[0], GateFaults(nothing, nothing, nothing), 0)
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
        for first in range(start, cycles, _STRETCH):
            raise_if_stopped()
            streams.run_sound(
                compiled.program, work, feed, trace, taken, first, min(first + _STRETCH, cycles)
            )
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


class Outcomes(NamedTuple):
    """Per fault. `pattern` and `cycle` are where its class was settled."""

    verdict: Array
    pattern: Array
    cycle: Array
    flagged: Array
    exposed: Array


@dataclass(eq=False)
class _Crowd:
    """The machines that are still running, in the order of their faults."""

    run: Recording
    rules: Rules
    faults: GateFaults
    rows: Array = field(init=False)
    state: Array = field(init=False)
    books: Array = field(init=False)

    def __post_init__(self) -> None:
        compiled, faults, count = self.run.compiled, self.faults, len(self.faults.cell)
        self.rows, self.state = np.arange(count), _power_up(compiled, -(-count // MACHINES))
        self.state[:, [streams.PENDING, streams.ALIVE]] = _packed(np.ones((2, count), np.uint8))
        self.books = np.zeros((len(self.state) * MACHINES, streams.BOOKS), np.int64)
        self.books[:, streams.DUE] = self.run.feed.reset_cycles - 1 + self.rules.patience
        flops = compiled.flop[faults.cell]  # a stuck Q is a stuck D that is wrong from the start
        (own,) = np.nonzero((flops >= 0) & (faults.pin == OUTPUT))
        wrong = faults.value[own] ^ compiled.initial[flops[own]]
        np.bitwise_or.at(
            self.state, (own // MACHINES, streams.MASKS + flops[own], own // 64 % WORDS), wrong << own % 64
        )

    def advance(self, start: int, stop: int, watched: Array, logs: Array) -> None:
        compiled, run = self.run.compiled, self.run
        for n, state in enumerate(self.state):
            raise_if_stopped()
            if not state[streams.ALIVE].any():
                continue
            span = slice(n * MACHINES, (n + 1) * MACHINES)
            faults = self.faults.take(self.rows[span])
            work, (flipped,) = _work(compiled, state, faults, start), np.nonzero(faults.pin == UPSET)
            upsets = np.column_stack([faults.value[flipped], compiled.flop[faults.cell[flipped]], flipped])
            upsets, masks = upsets[np.argsort(upsets[:, 0])], state[: streams.MASKS]
            streams.run_faulty(
                compiled.program,
                work,
                run.feed,
                self.rules,
                run.trace,
                run.taken,
                masks,
                self.books[span],
                upsets,
                watched,
                logs[n],
                start,
                stop,
            )
            state[streams.MASKS :][: len(compiled.initial)] = work.differences[
                stop & 1, : len(compiled.initial)
            ]

    def report(self, found: Outcomes) -> Array:
        """Returns which are still running."""
        masks, books = (
            _unpacked(self.state[:, : streams.MASKS])[:, : len(self.rows)],
            self.books[: len(self.rows)],
        )
        patterns = (
            np.minimum(books[:, streams.BEATS], len(self.rules.low) - 1) // self.run.feed.beats_per_pattern
        )
        columns = (books[:, streams.VERDICT], patterns, books[:, streams.ENDED], masks[streams.FLAGGED])
        exposed = masks[streams.EXPOSED] | (books[:, streams.VERDICT] != Verdict.MASKED)
        for column, values in zip(found, (*columns, exposed), strict=True):
            column[self.rows] = values
        return np.flatnonzero(masks[streams.ALIVE])

    def close_ranks(self, running: Array) -> None:
        pieces = np.array_split(self.state, -(-self.state.shape[1] // 4096), axis=1)
        state = zeros(-(-len(running) // MACHINES), self.state.shape[1])
        np.concatenate(
            [_packed(_unpacked(piece).take(running, axis=1)) for piece in pieces], axis=1, out=state
        )
        self.rows, self.state = self.rows[running], state
        self.books = np.pad(self.books[running], ((0, -len(running) % MACHINES), (0, 0)))


def _stretches(first: int, cycles: int) -> Iterator[tuple[int, int]]:
    """Most faults that fail do so early."""
    start = 0
    while start < cycles:
        yield start, (start := min(start + min(max(start, first), _STRETCH), cycles))


def _no_outcomes(count: int) -> Outcomes:
    return Outcomes(*(np.zeros(count, kind) for kind in (np.int8, np.int32, np.int64, np.bool_, np.bool_)))


def classify(run: Recording, rules: Rules, faults: GateFaults) -> Outcomes:
    """No fault may be on a clock pin. Neighbours in the program should be neighbours here, for speed."""
    crowd, found, busy = _Crowd(run, rules, faults), _no_outcomes(len(faults.cell)), int(run.beats[-1])
    no_logs = zeros(len(crowd.state), 0, 0)
    for start, stop in _stretches(run.feed.reset_cycles + int(run.gaps[0]) + 1, len(run.trace) - 1):
        crowd.advance(start, stop, np.zeros(0, np.int64), no_logs)
        if not len(running := crowd.report(found)):
            break
        if -(-len(running) // MACHINES) < len(crowd.state) and busy - stop > _WORTH_PACKING:
            crowd.close_ranks(running)
    return found


def follow(run: Recording, rules: Rules, faults: GateFaults, nets: Nets, cycles: int) -> Array:
    """The bits `[fault, cycle, net]` of some ports, with no machine dropped."""
    crowd = _Crowd(run, rules, faults)
    logs = zeros(len(crowd.state), cycles, len(nets))
    for start, stop in _stretches(run.feed.reset_cycles + 1, cycles):
        crowd.advance(start, stop, run.numbers(nets), logs)
    bits = _unpacked(logs.reshape(len(logs), -1, WORDS))[:, : len(faults.cell)]
    return bits.T.reshape(-1, cycles, len(nets))
