"""Running a netlist with one fault in each of many machines."""

from math import ceil
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.hardware.gates import machines
from stuckat.hardware.gates.bench import RESET_CYCLES, ExpectedBeats
from stuckat.hardware.gates.faults import GateFaults, Verdict
from stuckat.hardware.gates.machines import MACHINES, Span, pack, spans, unpack, zero_vectors
from stuckat.hardware.gates.monitor import (
    ACTIVE,
    CORRECTED,
    EXPOSED,
    FLAGGED,
    MASKS,
    PENDING,
    SCOREBOARD,
    GateMonitor,
)
from stuckat.hardware.gates.netlist import Nets
from stuckat.hardware.gates.program import WORDS
from stuckat.hardware.gates.recording import GateRecording
from stuckat.threads import raise_if_stopped

_CYCLES_WORTH_REPACKING = 1000  # that are still to run
_ROWS_UNPACKED_AT_ONCE = 4096


class GateOutcomes(NamedTuple):
    """Arrays with an entry per fault. `pattern` and `cycle` are where its verdict was settled."""

    verdict: Array
    pattern: Array
    cycle: Array
    flagged: Array
    flagged_in_stream: (
        Array  # by the last beat of its last whole pattern, and not in the idle cycles after that
    )
    exposed: Array
    corrected: Array
    wrong: Array  # decisions
    escaped: Array  # those of them whose own last beat had no flag


def _repacked(vectors: Array, survivors: Array) -> Array:
    """`[vector, row, word]` with only the surviving machines."""
    repacked = zero_vectors(ceil(len(survivors) / MACHINES), vectors.shape[1])
    for start in range(0, vectors.shape[1], _ROWS_UNPACKED_AT_ONCE):
        rows = slice(start, start + _ROWS_UNPACKED_AT_ONCE)
        repacked[:, rows] = pack(unpack(vectors[:, rows]).take(survivors, axis=1))
    return repacked


class _FaultyMachines:
    """A machine for each fault, in their order, until `keep_only` drops some."""

    def __init__(self, recording: GateRecording, expected: ExpectedBeats, faults: GateFaults) -> None:
        self._recording = recording
        self._expected = expected
        self._faults = faults
        count = len(faults.cell)
        self._fault_of_machine = np.arange(count)
        self.vectors = ceil(count / MACHINES)
        self._masks = zero_vectors(self.vectors, MASKS)
        self._masks[:, [PENDING, ACTIVE]] = pack(np.ones((2, count), np.uint8))
        self._scoreboards = np.zeros(self.vectors * MACHINES, SCOREBOARD)
        self._scoreboards["deadline"] = RESET_CYCLES - 1 + expected.timeout
        self._state = machines.power_up(recording.compiled, self.vectors)

    def advance(self, span: Span, probes: Array, logs: Array) -> None:
        from stuckat.hardware.gates.bench_kernels import run_faulty

        recording = self._recording
        compiled = recording.compiled
        flops = len(compiled.initial_flops)
        for n, (state, masks) in enumerate(zip(self._state, self._masks, strict=True)):
            raise_if_stopped()
            if not masks[ACTIVE].any():
                continue
            members = slice(n * MACHINES, (n + 1) * MACHINES)
            faults = self._faults.take(self._fault_of_machine[members])
            work = machines.new_workspace(compiled, state, faults, span.start)
            monitor = GateMonitor(self._expected, masks, self._scoreboards[members], probes, logs[n])
            trace, taken = recording.trace, recording.words_taken
            run_faulty(compiled.program, work, recording.streams, monitor, trace, taken, span)
            state[:flops] = work.differences[span.stop & 1, :flops]

    def write_outcomes(self, outcomes: GateOutcomes) -> Array:
        """Returns the machines that are still active."""
        rows = self._fault_of_machine
        masks = unpack(self._masks)[:, : len(rows)]
        scoreboards = self._scoreboards[: len(rows)]
        beat = np.minimum(scoreboards["beats"], len(self._expected.low) - 1)
        outcomes.verdict[rows] = scoreboards["verdict"]
        outcomes.pattern[rows] = beat // self._recording.streams.beats_per_pattern
        outcomes.cycle[rows] = scoreboards["end_cycle"]
        outcomes.flagged[rows] = masks[FLAGGED]
        outcomes.exposed[rows] = masks[EXPOSED] | (scoreboards["verdict"] != Verdict.MASKED)
        outcomes.flagged_in_stream[rows] = scoreboards["flagged_by_then"]
        outcomes.corrected[rows] = masks[CORRECTED]
        outcomes.wrong[rows] = scoreboards["wrong"]
        outcomes.escaped[rows] = scoreboards["escaped"]
        return np.flatnonzero(masks[ACTIVE])

    def keep_only(self, survivors: Array) -> None:
        """Fault dropping: pack these machines into fewer vectors."""
        self._fault_of_machine = self._fault_of_machine[survivors]
        self._state = _repacked(self._state, survivors)
        self._masks = _repacked(self._masks, survivors)
        self.vectors = len(self._state)
        spare = np.zeros(-len(survivors) % MACHINES, SCOREBOARD)
        self._scoreboards = np.concatenate([self._scoreboards[survivors], spare])


def classify(recording: GateRecording, expected: ExpectedBeats, faults: GateFaults) -> GateOutcomes:
    """The faults must be collapsed, so that none is on a clock pin. It is fastest with them in order of step."""
    faulty = _FaultyMachines(recording, expected, faults)
    dtypes = (np.int8, np.int32, np.int64, np.bool_, np.bool_, np.bool_, np.bool_, np.int32, np.int32)
    outcomes = GateOutcomes(*(np.zeros(len(faults.cell), dtype) for dtype in dtypes))
    no_probes = np.zeros(0, np.int64)
    no_logs = zero_vectors(faulty.vectors, 0, 0)
    for span in spans(0, recording.cycles, first_length=int(recording.pattern_ends[0]) + 2):
        faulty.advance(span, no_probes, no_logs)
        survivors = faulty.write_outcomes(outcomes)
        if not len(survivors):
            break
        saves_a_vector = ceil(len(survivors) / MACHINES) < faulty.vectors
        if saves_a_vector and recording.beat_cycles[-1] - span.stop > _CYCLES_WORTH_REPACKING:
            faulty.keep_only(survivors)
    return outcomes


def probe(
    recording: GateRecording, expected: ExpectedBeats, faults: GateFaults, nets: Nets, cycles: int
) -> Array:
    """The bits `[fault, cycle, net]` of some ports, with no machine dropped. The faults must be collapsed."""
    faulty = _FaultyMachines(recording, expected, faults)
    logs = zero_vectors(faulty.vectors, cycles, len(nets))
    for span in spans(0, cycles, first_length=RESET_CYCLES + 1):
        faulty.advance(span, recording.compiled.shared_indices(nets), logs)
    bits = unpack(logs.reshape(len(logs), -1, WORDS))[:, : len(faults.cell)]
    return bits.T.reshape(-1, cycles, len(nets))
