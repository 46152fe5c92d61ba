"""Clocks, and counting their cycles without waking Python in each one, which is slow."""

from collections.abc import Iterable
from typing import Any

from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import First, RisingEdge, Timer, ValueChange

CLOCK_NS = 10
_MIN_SLEEP_CYCLES = 4  # a shorter sleep costs more than it saves


def start_clock(clock: Any) -> None:
    Clock(clock, CLOCK_NS, "ns", impl="gpi").start(start_high=False)


class CycleCounter:
    """Counts cycles from the simulation time. It measures the clock's period between its first two ticks."""

    def __init__(self, clock: Any) -> None:
        self.count = 0
        self._edge = RisingEdge(clock)
        self._last_edge = self._period = 0

    async def tick(self) -> int:
        """Wait for the next rising edge, and return the number of cycles since the previous tick."""
        await self._edge
        now = int(get_sim_time())
        if self.count == 1:
            self._period = now - self._last_edge
        elapsed = (now - self._last_edge) // self._period if self._period else 1
        self._last_edge = now
        self.count += elapsed
        return elapsed

    async def sleep(self, cycles: int, signals: Iterable[Any] = ()) -> None:
        """Call it after a `tick`. It delays the next tick by `cycles`, or until one of `signals` changes."""
        if self._period and cycles >= _MIN_SLEEP_CYCLES:
            await First(Timer(cycles * self._period - self._period // 2), *map(ValueChange, signals))


async def wait_cycles(clock: Any, cycles: int) -> None:
    counter = CycleCounter(clock)
    while counter.count < cycles:
        await counter.sleep(cycles - counter.count)
        await counter.tick()
