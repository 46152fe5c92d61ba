"""Both streams of a described design, cycle by cycle. rtl/templates/stuckat_user.v.j2 paces them alike in Verilog.

Where there is no valid or no ready, each stream's timing follows from the other's, so one task runs both.
"""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

import cocotb
from cocotb.task import Task
from cocotb.triggers import Event

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.dut.wiring import Bus, Wiring
from stuckat.rtl.streams import HUNG, SLACK, UNASKED, UNSTEADY
from stuckat.testbench.bfm import BackPressure, Chance
from stuckat.testbench.pins import Pins, handle_at

#: The session that each top module's driver last reset.
_sessions: dict[Any, "Session"] = {}


def _running(top: Any) -> "Session | None":
    session = _sessions.get(top)
    return session if session and session.task and not session.task.done() else None


def session_of(top: Any) -> "Session":
    if (session := _running(top)) is None:
        raise InputError("a described design needs `await driver.start()` first, in each test")
    return session


def stir_input(top: Any) -> None:
    """Invert the idle input. That wakes a function which reads a changed word, as only its arguments do."""
    if session := _running(top):
        session.drive_data(~session.data)


class Session:
    """Lasts from one reset to the next. A beat is its scores' fields and then its decisions'."""

    def __init__(self, top: Any, wiring: Wiring) -> None:
        self.top = top
        self.wiring = wiring
        self.keys = wiring.dut.keys
        self.pins = Pins(top, wiring.dut)
        self.task: Task[None] | None = None
        self.cycle = 0
        self._changed = Event()
        self._waited = 0  # cycles without progress, other than those that the bench itself caused
        self._patience = wiring.patience + SLACK

        self.data = 0  # on the input port
        self.gap_cycles = 0
        self._words: deque[tuple[int, Chance]] = deque()  # yet to be taken
        self._words_taken = 0
        self._is_offering = False
        self._is_busy = False  # with a pattern that must end before the next begins
        self._pause = 0  # cycles before the next word

        self.stall_cycles = 0
        self._beats: list[list[int]] = []  # given, and yet to be received
        self._beats_given = self._beats_owed = self._beats_wanted = 0
        self._due: deque[int] = deque()  # the cycles of the beats to come, where there is no valid
        self._pressure = BackPressure(lambda: False, lambda: 0)
        self._hold = 0  # cycles for which the next beat must stay on offer
        self._stalled: list[int] | None = None
        self._was_valid = True

    async def begin(self, release: Callable[[], Awaitable[None]], cycles: int) -> None:
        """Reset the design, or let it run empty if it has no reset, and wait for its startup. `release` ends faults."""
        if (earlier := _running(self.top)) and earlier.task:
            earlier.task.cancel()
            earlier._changed.set()
        _sessions[self.top] = self
        pins = self.pins
        for name, level in self.wiring.dut.ties.items():
            for element in self.wiring.dut.found.ports[name].elements:
                handle_at(self.top[name], element).value = level
        for key in ("input.data", "input.valid", "input.last"):
            pins.drive(key, 0)
        pins.drive("output.ready", "reset" not in pins)
        pins.drive("reset", 1)
        await release()
        await pins.cycles(cycles)
        pins.drive("reset", 0)
        pins.drive("output.ready", 0)
        await pins.cycles(self.keys.startup)
        self.task = cocotb.start_soon(self._run())

    async def _until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            if _sessions[self.top] is not self:
                raise AssertionError("the design was reset during a send or a receive; cancel those first")
            self._changed.clear()
            await self._changed.wait()

    async def send(self, raw: Array, is_gap: Chance) -> int:
        """Returns the cycles in which the design was ready, and got a gap."""
        if raw.shape[1] != self.wiring.network.inputs:
            raise InputError(f"send takes whole patterns of {self.wiring.network.inputs} integers")
        bits, earlier_gaps = self.wiring.inputs.bits, self.gap_cycles
        for fields in self.wiring.fields(raw).tolist():
            self._words.append((sum(field << (n * bits) for n, field in enumerate(fields)), is_gap))
        await self._until(lambda: not self._words)
        return self.gap_cycles - earlier_gaps

    async def receive(self, patterns: int, pressure: BackPressure) -> tuple[list[list[int]], int]:
        """The beats, and the cycles that they took."""
        count, start = patterns * self.wiring.beats, self.cycle
        self._beats_wanted = count
        if "output.ready" in self.pins:
            self._pressure = pressure
        self._hold = self._pressure.hold()
        try:
            await self._until(lambda: len(self._beats) >= count)
        finally:
            self._beats_wanted = 0
        beats, self._beats = self._beats[:count], self._beats[count:]
        cycles = self.cycle - start
        await self.pins.cycles(Wiring.REST + 1)
        return beats, cycles

    async def _run(self) -> None:
        pins = self.pins
        while True:
            is_gap = self._offer()
            is_receiving = len(self._beats) < self._beats_wanted
            is_stall = is_receiving and not self._hold and self._pressure.is_stall()
            is_ready = "output.ready" not in pins or (is_receiving and not is_stall and not self._hold)
            pins.drive("output.ready", is_ready)
            await pins.cycles()

            self.cycle += 1
            self._pause = max(self._pause - 1, 0)
            is_holding = self._hold > 0 and self._stalled is not None
            self._hold -= is_holding
            if (is_receiving or self._words) and not (is_gap or is_stall or is_holding):
                self._waited += 1
            was_busy = self._is_busy
            if pins.read("input.ready", absent=1):
                self.gap_cycles += is_gap
                if self._is_offering:
                    self._word_taken()
            self._watch(is_ready, was_busy)
            if self._waited > self._patience:
                cause = "" if is_receiving else ", and the monitor is not receiving"
                raise AssertionError(
                    f"{HUNG}: no beat for {self._waited} cycles, with {len(self._words)} input beats unsent and "
                    f"{self._beats_owed - self._beats_given} output beats owed{cause}; the key `patience` allows more"
                )

    def drive_data(self, word: int) -> None:
        self.data = word
        self.pins.drive("input.data", word)

    def _offer(self) -> bool:
        """Drive the input, and say whether this is a gap. A word stays for as long as the next must wait."""
        is_gap = False
        is_last = (self._words_taken + 1) % self.wiring.inputs.beats == 0
        if self._words and not (self._is_offering or self._is_busy or self._pause):
            word, draw_gap = self._words[0]
            is_gap = draw_gap()
            self.drive_data(~word if is_gap else word)
            if not is_gap:
                self._is_offering = True
                self._beats_owed += self.wiring.beats * is_last
        self.pins.drive("input.valid", self._is_offering)
        self.pins.drive("input.last", is_last)
        return is_gap

    def _word_taken(self) -> None:
        wiring, out = self.wiring, self.keys.output
        self._words.popleft()
        self._words_taken += 1
        self._is_offering = False
        self._waited = 0
        if not self._words:
            self._changed.set()
        if self._words_taken % wiring.inputs.beats == 0:
            self._is_busy = wiring.interval is None
            self._pause = (wiring.interval or 1) - 1
            if not out.valid:
                self._due.extend(self.cycle + (out.latency or 0) + n for n in range(wiring.beats))

    def _is_valid(self, was_busy: bool) -> bool:
        if "output.valid" not in self.pins:
            return bool(self._due and self._due[0] <= self.cycle and self._due.popleft())
        was_valid, self._was_valid = self._was_valid, bool(self.pins.read("output.valid"))
        return self._was_valid and (not self.keys.output.stays_valid or (was_busy and not was_valid))

    def _fields(self, key: str, bus: Bus, words: int) -> list[int]:
        """A port's `words` come on a pattern's last beats. A field that has none may be anything, and reads as 0."""
        beat = self._beats_given % self.wiring.beats - (self.wiring.beats - bus.beats)
        used = min(bus.count, words - beat * bus.count) * (beat >= 0)
        value = self.pins.read(key, lowest=used * bus.bits)
        return [value >> (n * bus.bits) & ((1 << bus.bits) - 1) for n in range(bus.count)]

    def _watch(self, is_ready: bool, was_busy: bool) -> None:
        wiring, network, beat = self.wiring, self.wiring.network, None
        is_last = (self._beats_given + 1) % wiring.beats == 0
        if self._is_valid(was_busy):
            if self._beats_given >= self._beats_owed:
                raise AssertionError(f"{UNASKED}: {self.keys.output.valid} is active, and no result is owed")
            beat = self._fields("output.data", wiring.scores, network.outputs)
            beat += self._fields("output.decision", wiring.decisions, network.decisions_per_pattern)
        if self._stalled is not None:
            self.stall_cycles += 1
            if beat != self._stalled:
                raise AssertionError(f"{UNSTEADY}, from {self._stalled} to {beat}")
        self._stalled = None if is_ready else beat
        if is_ready and beat is not None:
            self._beats.append(beat)
            self._beats_given += 1
            self._hold = self._pressure.hold()
            self._waited = 0
            if is_last and wiring.interval is None:
                self._is_busy = False
                self._pause = Wiring.REST
            if len(self._beats) >= self._beats_wanted:
                self._changed.set()
