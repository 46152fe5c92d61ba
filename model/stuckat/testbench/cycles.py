"""Counting clock cycles without waking in each, which is what makes a cocotb test slow."""

from collections.abc import Iterable
from typing import Any

from cocotb.simtime import get_sim_time
from cocotb.triggers import First, RisingEdge, Timer, ValueChange

_SHORTEST_SLEEP = 4  # cycles; going to sleep costs more than waking in fewer


class CycleCounter:
    """It takes the clock's period from the first two edges that it sees."""

    def __init__(self, clock: Any) -> None:
        self.count = 0
        self._edge = RisingEdge(clock)
        self._last_edge = self._period = 0

    async def tick(self) -> int:
        """Wait for the next rising edge, and return the cycles since the last one that was waited for."""
        await self._edge
        now = int(get_sim_time())
        if self.count == 1:
            self._period = now - self._last_edge
        elapsed = (now - self._last_edge) // self._period if self._period else 1
        self._last_edge = now
        self.count += elapsed
        return elapsed

    async def sleep(self, cycles: int, signals: Iterable[Any] = ()) -> None:
        """After a `tick`: make the next one come so many cycles later, or as soon as one of `signals` has changed."""
        if self._period and cycles >= _SHORTEST_SLEEP:
            await First(Timer(cycles * self._period - self._period // 2), *map(ValueChange, signals))


async def wait_cycles(clock: Any, cycles: int) -> None:
    counter = CycleCounter(clock)
    while counter.count < cycles:
        await counter.sleep(cycles - counter.count)
        await counter.tick()
