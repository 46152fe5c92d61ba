"""The bus functional model of a user's DUT."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.dut.registers import RegisterMap
from stuckat.hardware.dut.wiring import Wiring
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.testbench.backdoor import RegisterBackdoor
from stuckat.testbench.bfm import NO_REGISTERS, BackPressure, Bfm, Response, WaitDraw
from stuckat.testbench.dut_ports import DutPorts
from stuckat.testbench.stream_agent import StreamAgent, running_agent


class DutBfm(Bfm):
    """A `StreamAgent` runs the streams, and a `RegisterBackdoor` keeps the faults in place."""

    layout: Wiring

    def __init__(self, top: Any, wiring: Wiring) -> None:
        self.layout = wiring
        self.design = Design(wiring.network)
        self._top = top
        self._ports = DutPorts(top, wiring.dut)

    @cached_property
    def _backdoor(self) -> RegisterBackdoor:
        return RegisterBackdoor(self._top, self._ports, RegisterMap(self.layout.dut, self.design))

    def _require_agent(self) -> StreamAgent:
        if agent := running_agent(self._top):
            return agent
        raise InputError("a described design needs `await driver.start()` first, in each test")

    def start_clock(self) -> None:
        self._ports.start_clock()

    async def reset(self, cycles: int | None) -> None:
        agent = StreamAgent(self._top, self._ports, self.layout)
        await agent.reset_and_start(cycles or self.layout.reset_cycles, self.release)

    async def wait(self, cycles: int) -> None:
        await self._ports.cycles(cycles)

    async def send(self, raw: Array, draw_gap: WaitDraw) -> int:
        return await self._require_agent().send(raw, draw_gap)

    async def receive(self, patterns: int, pressure: BackPressure, upset_copies: Collection[int]) -> Response:
        return await self._require_agent().receive(patterns, pressure)

    async def expect_nothing(self, cycles: int) -> None:
        self._require_agent()  # it fails the test on any unexpected result
        await self.wait(cycles)

    async def inject(self, faults: Sequence[Fault]) -> None:
        await self._backdoor.inject(faults)

    async def release(self) -> None:
        await self._backdoor.release()

    async def read_back(self) -> None:
        if not self._backdoor.registers.places:
            raise InputError(NO_REGISTERS)
        await self._backdoor.read_back()
