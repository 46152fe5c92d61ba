"""Running a netlist with no fault, many stretches of time at once.

A machine runs each stretch. Its first state is a guess, and in the next pass it starts from where the one before it
ended. A pipeline soon forgets a wrong guess. Only those stretches are kept that join up from the first on, so the
record is the one that a single machine would make. With state that never forgets, such as a counter, one runs on alone.
"""

from math import ceil

import numpy as np

from stuckat.arrays import Array
from stuckat.hardware.gates.bench import GateStreams
from stuckat.hardware.gates.faults import GateFaults
from stuckat.hardware.gates.machines import FOREVER, new_workspace, power_up, spans
from stuckat.hardware.gates.program import CompiledNetlist
from stuckat.threads import raise_if_stopped

_MOST_STRETCHES = 64  # a state holds them in one word
_FEWEST_STRETCHES = 8
_PASSES = 3


class Recorder:
    """`trace` and `words_taken` are as in a `GateRecording`."""

    def __init__(self, compiled: CompiledNetlist, streams: GateStreams) -> None:
        self._program = compiled.program
        self._streams = streams
        self._flops = len(compiled.initial_flops)
        no_faults = GateFaults(*np.zeros((4, 0), np.int64))
        work = new_workspace(compiled, power_up(compiled, 1)[0], no_faults, 0)
        work.awake_until[:] = FOREVER
        self._work = work._replace(blocks=np.arange(len(work.awake_until)))
        self._cycle = 0
        self._state = np.concatenate([compiled.initial_flops, compiled.initial_ram])  # in that cycle
        self.trace = np.zeros((1, ceil(len(compiled.shared_index) / 64)), np.int64)
        self.words_taken = np.zeros(1, np.int64)

    def _run(self, starts: Array, length: int, states: Array) -> Array:
        """Record so many cycles from each start, and return the last states. A state's word has a bit for each."""
        from stuckat.hardware.gates.bench_kernels import run_fault_free

        work, flops = self._work, self._flops
        work.differences[0, :flops, 0], work.ram[:, 0] = np.split(states, [flops])
        for span in spans(0, length):
            raise_if_stopped()
            run_fault_free(self._program, work, self._streams, self.trace, self.words_taken, starts, span)
        return np.concatenate([work.differences[length & 1, :flops, 0], work.ram[:, 0]])

    def _run_stretches(self, stop: int, period: int) -> None:
        """Go as far towards `stop` as whole stretches join up. Each is guessed to begin as the first does."""
        periods = ceil((stop - self._cycle) / period / _MOST_STRETCHES)
        length = periods * period
        count = (stop - self._cycle) // length
        starts = self._cycle + length * np.arange(count)
        taken = self.words_taken
        words_per_stretch = periods * (taken[self._cycle] - taken[self._cycle - period])
        guessed_words = taken[self._cycle] + words_per_stretch * np.arange(count)
        taken[starts] = np.minimum(guessed_words, len(self._streams.words))
        states = -self._state
        for _ in range(_PASSES):
            first_words = taken[starts]
            last_states = self._run(starts, length, states)
            handed_on = last_states << 1 | self._state
            differing = np.bitwise_or.reduce(handed_on ^ states) >> np.arange(count) & 1
            joins = (differing == 0) & (taken[starts] == first_words)
            if joins.all():
                break
            states = handed_on
        kept = int(np.cumprod(joins).sum())
        self._cycle += kept * length
        self._state = last_states >> (kept - 1) & 1

    def run_until(self, stop: int, period: int | None) -> None:
        """The design's timing is likely to repeat after `period` cycles, and so many have been run."""
        added = stop - self._cycle
        self.trace = np.pad(self.trace, ((0, added), (0, 0)))
        self.words_taken = np.pad(self.words_taken, (0, added))
        if period and added >= _FEWEST_STRETCHES * period:
            self._run_stretches(stop, period)
        self._state = self._run(np.array([self._cycle]), stop - self._cycle, self._state) & 1
        self._cycle = stop
        flops = np.arange(self._flops)
        np.bitwise_or.at(self.trace[stop], flops // 64, self._state[flops] << flops % 64)
