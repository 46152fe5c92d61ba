"""Running a netlist with one fault in each of many machines."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.hardware.gates import tables
from stuckat.hardware.gates.faults import OUTPUT, UPSET, GateFaults
from stuckat.hardware.gates.machines import STRETCH, packed, power_up, unpacked, work_of
from stuckat.hardware.gates.netlist import Nets
from stuckat.hardware.gates.recording import Recording
from stuckat.hardware.gates.streams import run_faulty
from stuckat.hardware.gates.tables import MACHINES, WORDS, Rules, Verdict, zeros
from stuckat.threads import raise_if_stopped

_WORTH_PACKING = 1000  # cycles still to run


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
        self.rows, self.state = np.arange(count), power_up(compiled, -(-count // MACHINES))
        self.state[:, [tables.PENDING, tables.ALIVE]] = packed(np.ones((2, count), np.uint8))
        self.books = np.zeros((len(self.state) * MACHINES, tables.BOOKS), np.int64)
        self.books[:, tables.DUE] = self.run.feed.reset_cycles - 1 + self.rules.patience
        flops = compiled.flop[faults.cell]  # a stuck Q is a stuck D that is wrong from the start
        (own,) = np.nonzero((flops >= 0) & (faults.pin == OUTPUT))
        wrong = faults.value[own] ^ compiled.initial[flops[own]]
        np.bitwise_or.at(
            self.state, (own // MACHINES, tables.MASKS + flops[own], own // 64 % WORDS), wrong << own % 64
        )

    def advance(self, start: int, stop: int, watched: Array, logs: Array) -> None:
        compiled, run = self.run.compiled, self.run
        for n, state in enumerate(self.state):
            raise_if_stopped()
            if not state[tables.ALIVE].any():
                continue
            span = slice(n * MACHINES, (n + 1) * MACHINES)
            faults = self.faults.take(self.rows[span])
            work, (flipped,) = work_of(compiled, state, faults, start), np.nonzero(faults.pin == UPSET)
            upsets = np.column_stack([faults.value[flipped], compiled.flop[faults.cell[flipped]], flipped])
            upsets, masks = upsets[np.argsort(upsets[:, 0])], state[: tables.MASKS]
            run_faulty(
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
            state[tables.MASKS :][: len(compiled.initial)] = work.differences[
                stop & 1, : len(compiled.initial)
            ]

    def report(self, found: Outcomes) -> Array:
        """Returns which are still running."""
        masks, books = (
            unpacked(self.state[:, : tables.MASKS])[:, : len(self.rows)],
            self.books[: len(self.rows)],
        )
        patterns = (
            np.minimum(books[:, tables.BEATS], len(self.rules.low) - 1) // self.run.feed.beats_per_pattern
        )
        columns = (books[:, tables.VERDICT], patterns, books[:, tables.ENDED], masks[tables.FLAGGED])
        exposed = masks[tables.EXPOSED] | (books[:, tables.VERDICT] != Verdict.MASKED)
        for column, values in zip(found, (*columns, exposed), strict=True):
            column[self.rows] = values
        return np.flatnonzero(masks[tables.ALIVE])

    def close_ranks(self, running: Array) -> None:
        pieces = np.array_split(self.state, -(-self.state.shape[1] // 4096), axis=1)
        state = zeros(-(-len(running) // MACHINES), self.state.shape[1])
        np.concatenate([packed(unpacked(piece).take(running, axis=1)) for piece in pieces], axis=1, out=state)
        self.rows, self.state = self.rows[running], state
        self.books = np.pad(self.books[running], ((0, -len(running) % MACHINES), (0, 0)))


def _stretches(first: int, cycles: int) -> Iterator[tuple[int, int]]:
    """Most faults that fail do so early."""
    start = 0
    while start < cycles:
        yield start, (start := min(start + min(max(start, first), STRETCH), cycles))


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
        crowd.advance(start, stop, run.compiled.numbers(nets), logs)
    bits = unpacked(logs.reshape(len(logs), -1, WORDS))[:, : len(faults.cell)]
    return bits.T.reshape(-1, cycles, len(nets))
