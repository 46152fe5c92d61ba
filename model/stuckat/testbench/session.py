"""Both streams of a described design, cycle by cycle.

Where there is no valid or no ready, each stream's timing follows from the other's, so one task runs both.
"""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

import cocotb
from cocotb.task import Task
from cocotb.triggers import Event

from stuckat.arrays import Array
from stuckat.dut.wiring import Bus, Wiring
from stuckat.errors import InputError
from stuckat.testbench.pins import Pins

_RESET_CYCLES = 8
_LONGEST_FLUSH = 1000
_REST = 2  # cycles after a pattern's results, in which nothing more may come

#: Says, each time that it is asked, whether to wait for a cycle.
Chance = Callable[[], bool]
#: The session that each top module's driver last reset.
_sessions: dict[Any, "Session"] = {}


def session_of(top: Any) -> "Session":
    session = _sessions.get(top)
    if session is None or session.task is None or session.task.done():
        raise InputError("a described design needs `await driver.start()` first, in each test")
    return session


class Session:
    """Lasts from one reset to the next. A beat is its scores' fields and then its decisions'."""

    def __init__(self, top: Any, wiring: Wiring) -> None:
        self.top, self.wiring, self.keys, self.pins = top, wiring, wiring.dut.keys, Pins(top, wiring.dut)
        self.task: Task[None] | None = None
        self.cycle = 0
        self._patience = wiring.patience
        self._words: deque[tuple[int, Chance]] = deque()
        self._beats: list[list[int]] = []
        self._due: deque[int] = deque()  # the cycles of the beats to come, where there is no valid
        self._wanted, self._changed = 0, Event()
        self._stalls: Chance = lambda: False
        self._taken = self._given = self._owed = self._pause = self._waited = 0
        self._is_busy = self._is_offering = False
        self._was_valid = True
        self._held: list[int] | None = None

    async def begin(self, release: Callable[[], Awaitable[None]]) -> None:
        """Reset the design, or let it run empty if it has no reset, and wait for its startup. `release` ends faults."""
        if (earlier := _sessions.get(self.top)) and earlier.task and not earlier.task.done():
            earlier.task.cancel()
            earlier._changed.set()
        _sessions[self.top], pins, out = self, self.pins, self.keys.output
        for name, level in self.wiring.dut.ties.items():
            self.top[name].value = level
        for key in ("input.data", "input.valid", "input.last"):
            pins.drive(key, 0)
        pins.drive("output.ready", "reset" not in pins)
        pins.drive("reset", 1)
        await release()
        flush = _LONGEST_FLUSH if out.valid and "clock" in pins else out.latency or 0
        await pins.cycles(_RESET_CYCLES + flush * ("reset" not in pins))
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

    async def send(self, raw: Array, gaps: Chance) -> None:
        bits = self.wiring.inputs.bits
        for fields in self.wiring.fields(raw).tolist():
            self._words.append((sum(field << (n * bits) for n, field in enumerate(fields)), gaps))
        await self._until(lambda: not self._words)

    async def receive(self, patterns: int, stalls: Chance) -> tuple[list[list[int]], int]:
        """The beats, and the cycles that they took."""
        count, start = patterns * self.wiring.beats, self.cycle
        self._wanted, self._stalls = count, stalls
        try:
            await self._until(lambda: len(self._beats) >= count)
        finally:
            self._wanted = 0
        beats, self._beats = self._beats[:count], self._beats[count:]
        cycles = self.cycle - start
        await self.pins.cycles(_REST + 1)
        return beats, cycles

    async def _run(self) -> None:
        pins = self.pins
        while True:
            is_gap, is_receiving = self._offer(), len(self._beats) < self._wanted
            is_stall = is_receiving and "output.ready" in pins and self._stalls()
            is_ready = "output.ready" not in pins or (is_receiving and not is_stall)
            pins.drive("output.ready", is_ready)
            await pins.cycles()
            self.cycle, self._pause = self.cycle + 1, max(self._pause - 1, 0)
            self._waited += (is_receiving or bool(self._words)) and not (is_gap or is_stall)
            was_busy = self._is_busy
            if pins.read("input.ready", absent=1) and self._is_offering:
                self._word_taken()
            self._watch(is_ready, was_busy)
            if self._waited > self._patience:
                cause = "" if is_receiving else ", and the monitor is not receiving"
                raise AssertionError(
                    f"the RTL hung: no beat for {self._waited} cycles, with {len(self._words)} input beats "
                    f"unsent and {self._owed - self._given} output beats owed{cause}; the key `patience` allows more"
                )

    def _offer(self) -> bool:
        """Drive the input, and say whether this is a gap. A word stays for as long as the next must wait."""
        pins, is_gap = self.pins, False
        is_last = (self._taken + 1) % self.wiring.inputs.beats == 0
        if self._words and not (self._is_offering or self._is_busy or self._pause):
            word, gaps = self._words[0]
            if is_gap := gaps():
                pins.drive("input.data", None)
            else:
                pins.drive("input.data", word)
                self._is_offering, self._owed = True, self._owed + self.wiring.beats * is_last
        pins.drive("input.valid", self._is_offering)
        pins.drive("input.last", is_last)
        return is_gap

    def _word_taken(self) -> None:
        wiring, out = self.wiring, self.keys.output
        self._words.popleft()
        self._is_offering, self._taken, self._waited = False, self._taken + 1, 0
        if not self._words:
            self._changed.set()
        if self._taken % wiring.inputs.beats == 0:
            self._is_busy, self._pause = wiring.interval is None, (wiring.interval or 1) - 1
            if not out.valid:
                self._due.extend(self.cycle + (out.latency or 0) + n for n in range(wiring.beats))

    def _is_valid(self, was_busy: bool) -> bool:
        if "output.valid" not in self.pins:
            return bool(self._due and self._due[0] <= self.cycle and self._due.popleft())
        was_valid, self._was_valid = self._was_valid, bool(self.pins.read("output.valid"))
        return self._was_valid and (not self.keys.output.stays_valid or (was_busy and not was_valid))

    def _fields(self, key: str, bus: Bus, words: int) -> list[int]:
        """A port's `words` come on a pattern's last beats. A field that has none may be anything, and reads as 0."""
        beat = self._given % self.wiring.beats - (self.wiring.beats - bus.beats)
        used = min(bus.count, words - beat * bus.count) * (beat >= 0)
        value = self.pins.read(key, lowest=used * bus.bits)
        return [value >> (n * bus.bits) & ((1 << bus.bits) - 1) for n in range(bus.count)]

    def _watch(self, is_ready: bool, was_busy: bool) -> None:
        wiring, network, beat = self.wiring, self.wiring.network, None
        is_last = (self._given + 1) % wiring.beats == 0
        if self._is_valid(was_busy):
            if self._given >= self._owed:
                raise AssertionError(f"{self.keys.output.valid} is active, and no result is owed")
            beat = self._fields("output.data", wiring.scores, network.outputs)
            beat += self._fields("output.decision", wiring.decisions, network.decisions_per_pattern)
        if self._held is not None and beat != self._held:
            raise AssertionError(f"a stalled output changed from {self._held} to {beat}")
        self._held = None if is_ready else beat
        if is_ready and beat is not None:
            self._beats.append(beat)
            self._given, self._waited = self._given + 1, 0
            if is_last and wiring.interval is None:
                self._is_busy, self._pause = False, _REST
            if len(self._beats) >= self._wanted:
                self._changed.set()
