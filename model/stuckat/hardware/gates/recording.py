"""The record of a netlist's fault-free run on its bench."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.hardware.gates.bench import RESET_CYCLES, GateBench, GateStreams
from stuckat.hardware.gates.netlist import Netlist
from stuckat.hardware.gates.program import CompiledNetlist, compile_netlist
from stuckat.hardware.gates.recorder import Recorder

MAX_TRACE_BYTES = 1 << 30
_GRACE_CYCLES = 16
_FIRST_CYCLES = 64
_PATTERNS_TO_EXTRAPOLATE = 3


@dataclass(frozen=True, eq=False)
class GateRecording:
    """It goes on past the last beat, for the sake of faulty machines that are slower."""

    compiled: CompiledNetlist
    streams: GateStreams
    trace: Array  # a row of packed shared nets for each cycle, and one more with the flip-flops' last state
    words_taken: Array  # before each cycle

    @property
    def cycles(self) -> int:
        return len(self.trace) - 1

    def bits(self, shared: Array | int, cycles: Array | slice) -> Array:
        """Some shared nets, by their indices, as `[cycle, net]`."""
        return np.asarray(self.trace[cycles][:, shared >> 6] >> (shared & 63) & 1)

    @cached_property
    def beat_cycles(self) -> Array:
        return np.flatnonzero(self.bits(self.streams.out_valid, slice(RESET_CYCLES, -1))) + RESET_CYCLES

    def on_beats(self, nets: Sequence[int]) -> Array:
        """The unsigned value of up to 63 nets on each beat."""
        bits = self.bits(self.compiled.shared_indices(nets), self.beat_cycles)
        return np.asarray(bits @ (1 << np.arange(len(nets))))

    @property
    def pattern_starts(self) -> Array:
        """The cycle in which each pattern's first word is taken."""
        return np.searchsorted(self.words_taken, self.streams.first_words + 1) - 1

    @property
    def pattern_ends(self) -> Array:
        """The cycle of each pattern's last beat."""
        return self.beat_cycles[self.streams.beats_per_pattern - 1 :: self.streams.beats_per_pattern]

    @property
    def timeout(self) -> int:
        """The cycles that a faulty machine may take over one pattern."""
        return 2 * int(np.diff(self.pattern_ends, prepend=RESET_CYCLES - 1).max()) + _GRACE_CYCLES


def _streams(netlist: Netlist, compiled: CompiledNetlist, bench: GateBench) -> GateStreams:
    index = compiled.shared_index
    per_pattern = len(bench.words) // bench.patterns if bench.first_words is None else 0
    evenly_spaced = np.arange(bench.patterns) * per_pattern
    return GateStreams(
        words=np.ascontiguousarray(bench.words, np.uint8),
        first_words=evenly_spaced if bench.first_words is None else bench.first_words,
        words_per_pattern=per_pattern,
        beats_per_pattern=bench.beats_per_pattern,
        tied_high=compiled.shared_indices([1, bench.out_ready]),
        reset=index[bench.reset],
        in_valid=index[bench.in_valid],
        in_ready=index[bench.in_ready],
        in_data=compiled.shared_indices(bench.in_data),
        out_valid=index[bench.out_valid],
        last=-1 if bench.last is None else index[bench.last],
        alarms=compiled.shared_indices(bench.alarms),
        beat_alarms=compiled.shared_indices(bench.beat_alarms),
        corrections=compiled.shared_indices(bench.corrections),
        outputs=compiled.shared_indices(dict.fromkeys(netlist.output_nets)),
    )


def _check_size(recording: GateRecording, cycles: int, patterns: int) -> None:
    size = cycles * recording.trace[0].nbytes
    if size > MAX_TRACE_BYTES:
        most = max(patterns * MAX_TRACE_BYTES // (size + size // 8), 1)
        raise InputError(f"a record of {cycles:,} cycles is past the limit of 1 GiB; give --patterns {most}")


def _period(recording: GateRecording) -> int | None:
    """The cycles of the last two patterns, as a design may use two buffers in turn. None if it is too soon to say."""
    ends = recording.pattern_ends
    return int(ends[-1] - ends[-3]) if len(ends) >= _PATTERNS_TO_EXTRAPOLATE else None


def record_fault_free(netlist: Netlist, bench: GateBench) -> GateRecording:
    """Raises `CheckError` if the design hangs, sends too much, or raises an alarm."""
    compiled = compile_netlist(netlist)
    streams = _streams(netlist, compiled, bench)
    recorder = Recorder(compiled, streams)

    def recorded_until(stop: int, period: int | None) -> GateRecording:
        recorder.run_until(stop, period)
        return GateRecording(compiled, streams, recorder.trace, recorder.words_taken)

    recording = recorded_until(_FIRST_CYCLES, None)
    wanted = bench.patterns * bench.beats_per_pattern
    while (sent := len(recording.beat_cycles)) < wanted:
        last_beat = int(recording.beat_cycles[-1]) if sent else RESET_CYCLES
        if recording.cycles - last_beat > bench.hang_cycles:
            raise CheckError(f"without any fault, the netlist hangs after {sent:,} of {wanted:,} beats")
        period = _period(recording)
        patterns_left = bench.patterns - len(recording.pattern_ends)
        added = patterns_left * period // 2 if period else recording.cycles // 2
        stop = recording.cycles + added + _FIRST_CYCLES
        _check_size(recording, 2 * stop if period else stop, bench.patterns)
        recording = recorded_until(stop, period)

    cycles = max(2 * int(recording.beat_cycles[wanted - 1]) + recording.timeout, len(recording.trace))
    _check_size(recording, cycles, bench.patterns)
    recording = recorded_until(cycles, _period(recording))
    if (sent := len(recording.beat_cycles)) != wanted:
        raise CheckError(f"without any fault, the netlist sends {sent:,} beats, and not {wanted:,}")
    alarms = recording.bits(recording.streams.alarms, slice(RESET_CYCLES, -1))
    beat_alarms = recording.bits(recording.streams.beat_alarms, recording.beat_cycles)
    if alarms.any() or beat_alarms.any():
        raise CheckError("without any fault, the netlist raises an alarm")
    return recording
