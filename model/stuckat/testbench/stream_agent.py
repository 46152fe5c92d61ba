"""Both streams of a DUT, cycle by cycle. The twin of rtl/templates/stuckat_user.v.j2.

One task runs both streams, because without a valid or a ready the timing of each follows from the other.
"""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

import cocotb
import numpy as np
from cocotb.task import Task
from cocotb.triggers import Event

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.dut.wiring import BusLayout, Wiring
from stuckat.rtl.streams import HUNG, SLACK, UNASKED, UNSTEADY
from stuckat.testbench.bfm import BackPressure, Response, WaitDraw
from stuckat.testbench.dut_ports import DutPorts
from stuckat.testbench.pins import handle_at

#: For each top module, the agent of its latest reset. The driver, the monitor and the injector share it.
_agents: dict[Any, "StreamAgent"] = {}


def running_agent(top: Any) -> "StreamAgent | None":
    agent = _agents.get(top)
    return agent if agent and agent.task and not agent.task.done() else None


class StreamAgent:
    """Drives the input and monitors the output, from one reset to the next."""

    def __init__(self, top: Any, ports: DutPorts, wiring: Wiring) -> None:
        self.task: Task[None] | None = None
        self._top = top
        self._ports = ports
        self._wiring = wiring
        self._output_keys = wiring.dut.keys.output
        self._cycle = 0
        self._progress = Event()  # wakes `send` and `receive`
        self._watchdog = 0  # cycles without a beat, apart from the bench's gaps and stalls
        self._timeout = wiring.patience + SLACK

        self._input_queue: deque[tuple[int, WaitDraw]] = deque()
        self._input_data = 0  # now on the port
        self._is_input_valid = False
        self._input_beats = 0  # accepted so far
        self._is_busy = False  # with a pattern that must finish before the next may start
        self._input_delay = 0  # cycles before the next beat may be driven
        self._gap_cycles = 0

        self._output_queue: list[list[int]] = []  # each beat is the scores' fields, then the decisions'
        self._output_beats = 0  # accepted so far
        self._expected_beats = 0  # for all the patterns so far
        self._requested_beats = 0  # by the `receive` under way
        self._due_cycles: deque[int] = deque()  # when the next beats come, if the output has no valid
        self._pressure = BackPressure(lambda: False, lambda: 0)
        self._long_stall = 0  # cycles for which the next beat is still to be left waiting
        self._stalled_beat: list[int] | None = None
        self._previous_valid = True
        self._stall_cycles = 0

    async def reset_and_start(self, cycles: int, release_faults: Callable[[], Awaitable[None]]) -> None:
        """Replace the previous agent and reset the design. A design without a reset is flushed instead."""
        previous = running_agent(self._top)
        if previous and previous.task:
            previous.task.cancel()
            previous._progress.set()
        _agents[self._top] = self
        dut, ports = self._wiring.dut, self._ports
        for name, level in dut.ties.items():
            for element in dut.found.ports[name].elements:
                handle_at(self._top[name], element).value = level
        for key in ("input.data", "input.valid", "input.last"):
            ports.drive(key, 0)
        ports.drive("output.ready", "reset" not in ports)
        ports.drive("reset", 1)
        await release_faults()
        await ports.cycles(cycles)
        ports.drive("reset", 0)
        ports.drive("output.ready", 0)
        await ports.cycles(dut.keys.startup)
        self.task = cocotb.start_soon(self._run())

    async def _wait_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            if _agents[self._top] is not self:
                raise AssertionError("the design was reset during a send or a receive; cancel those first")
            self._progress.clear()
            await self._progress.wait()

    async def send(self, raw: Array, draw_gap: WaitDraw) -> int:
        if raw.shape[1] != self._wiring.network.inputs:
            raise InputError(f"send takes whole patterns of {self._wiring.network.inputs} integers")
        gaps_before = self._gap_cycles
        for fields in self._wiring.fields(raw).tolist():
            beat = sum(field << (n * self._wiring.inputs.bits) for n, field in enumerate(fields))
            self._input_queue.append((beat, draw_gap))
        await self._wait_until(lambda: not self._input_queue)
        return self._gap_cycles - gaps_before

    async def receive(self, patterns: int, pressure: BackPressure) -> Response:
        first_cycle = self._cycle
        stalls_before = self._stall_cycles
        count = self._requested_beats = patterns * self._wiring.beats
        if "output.ready" in self._ports:
            self._pressure = pressure
        self._long_stall = self._pressure.draw_long_stall()
        try:
            await self._wait_until(lambda: len(self._output_queue) >= count)
        finally:
            self._requested_beats = 0
        beats = np.array(self._output_queue[:count], np.int64)
        del self._output_queue[:count]
        cycles = self._cycle - first_cycle
        await self._ports.cycles(Wiring.REST_CYCLES + 1)
        scores, decisions = np.hsplit(beats, [self._wiring.scores.count])
        return Response(self._wiring.run(scores, decisions), cycles, self._stall_cycles - stalls_before)

    async def _run(self) -> None:
        while True:
            is_gap = self._drive_input()
            is_receiving = len(self._output_queue) < self._requested_beats
            can_accept = is_receiving and not self._long_stall
            is_stall = can_accept and self._pressure.draw_stall()
            is_ready = "output.ready" not in self._ports or (can_accept and not is_stall)
            self._ports.drive("output.ready", is_ready)
            await self._ports.cycles()

            self._cycle += 1
            if self._long_stall > 0 and self._stalled_beat is not None:
                self._long_stall -= 1
            elif (is_receiving or self._input_queue) and not (is_gap or is_stall):
                self._watchdog += 1
            was_busy = self._is_busy
            self._sample_input(is_gap)
            self._sample_output(is_ready, was_busy)
            if self._watchdog > self._timeout:
                cause = "" if is_receiving else ", and the monitor is not receiving"
                raise AssertionError(
                    f"{HUNG}: no beat for {self._watchdog} cycles, with {len(self._input_queue)} input beats "
                    f"unsent and {self._expected_beats - self._output_beats} output beats owed{cause}; "
                    "the key `patience` allows more"
                )

    def invert_idle_input(self) -> None:
        self._drive_data(~self._input_data)

    def _drive_data(self, beat: int) -> None:
        self._input_data = beat
        self._ports.drive("input.data", beat)

    def _drive_input(self) -> bool:
        """Returns whether this cycle is a gap. A beat's data stays on the port until the next may be driven."""
        is_gap = False
        is_last = (self._input_beats + 1) % self._wiring.inputs.beats == 0
        if self._input_queue and not (self._is_input_valid or self._is_busy or self._input_delay):
            beat, draw_gap = self._input_queue[0]
            is_gap = draw_gap()
            self._drive_data(~beat if is_gap else beat)
            self._is_input_valid = not is_gap
            if is_last and not is_gap:
                self._expected_beats += self._wiring.beats
        self._ports.drive("input.valid", self._is_input_valid)
        self._ports.drive("input.last", is_last)
        return is_gap

    def _sample_input(self, is_gap: bool) -> None:
        self._input_delay = max(self._input_delay - 1, 0)
        is_ready = self._ports.read("input.ready", default=1)
        if is_ready and is_gap:
            self._gap_cycles += 1
        if not (is_ready and self._is_input_valid):
            return
        self._input_queue.popleft()
        self._input_beats += 1
        self._is_input_valid = False
        self._watchdog = 0
        if not self._input_queue:
            self._progress.set()
        if self._input_beats % self._wiring.inputs.beats == 0:  # the pattern is complete
            self._is_busy = self._wiring.interval is None
            self._input_delay = (self._wiring.interval or 1) - 1
            if not self._output_keys.valid:
                first_cycle = self._cycle + (self._output_keys.latency or 0)
                self._due_cycles.extend(range(first_cycle, first_cycle + self._wiring.beats))

    def _sample_valid(self, was_busy: bool) -> bool:
        """Whether the output has a beat in this cycle."""
        if "output.valid" not in self._ports:
            is_due = bool(self._due_cycles) and self._due_cycles[0] <= self._cycle
            if is_due:
                self._due_cycles.popleft()
            return is_due
        is_valid = bool(self._ports.read("output.valid"))
        has_risen = is_valid and not self._previous_valid
        self._previous_valid = is_valid
        return (has_risen and was_busy) if self._output_keys.stays_valid else is_valid

    def _read_fields(self, key: str, bus: BusLayout, words: int) -> list[int]:
        """A port carries its `words` on a pattern's last beats. An unused field may hold anything, and reads as 0."""
        bus_beat = self._output_beats % self._wiring.beats - (self._wiring.beats - bus.beats)
        used_fields = min(bus.count, words - bus_beat * bus.count) if bus_beat >= 0 else 0
        value = self._ports.read(key, low_bits=used_fields * bus.bits)
        return [(value >> (n * bus.bits)) % (1 << bus.bits) for n in range(bus.count)]

    def _sample_output(self, is_ready: bool, was_busy: bool) -> None:
        wiring = self._wiring
        beat = None
        if self._sample_valid(was_busy):
            if self._output_beats >= self._expected_beats:
                raise AssertionError(f"{UNASKED}: {self._output_keys.valid} is active, and no result is owed")
            beat = self._read_fields("output.data", wiring.scores, wiring.network.outputs)
            beat += self._read_fields(
                "output.decision", wiring.decisions, wiring.network.decisions_per_pattern
            )
        if self._stalled_beat is not None:
            self._stall_cycles += 1
            if beat != self._stalled_beat:
                raise AssertionError(f"{UNSTEADY}, from {self._stalled_beat} to {beat}")
        self._stalled_beat = None if is_ready else beat
        if is_ready and beat is not None:
            self._output_queue.append(beat)
            self._output_beats += 1
            self._long_stall = self._pressure.draw_long_stall()
            self._watchdog = 0
            if self._output_beats % wiring.beats == 0 and wiring.interval is None:
                self._is_busy = False
                self._input_delay = Wiring.REST_CYCLES
            if len(self._output_queue) >= self._requested_beats:
                self._progress.set()
