"""The pins and registers of a described design."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, SupportsInt

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.dut.registers import RegisterMap
from stuckat.hardware.dut.wiring import Wiring
from stuckat.rtl.layout import Layout
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.testbench.bfm import BackPressure, Bfm, Chance, Received
from stuckat.testbench.holder import Holder
from stuckat.testbench.pins import Pins
from stuckat.testbench.session import Session, session_of, stir_input

_NO_PORT = "that is for stuckat_top; a described design has no configuration port"


class DescribedBfm(Bfm):
    """A `Session` runs its streams from one reset to the next, and a `Holder` keeps its faults in place."""

    layout: Wiring

    def __init__(self, dut: Any, wiring: Wiring) -> None:
        self.dut = dut
        self.layout = wiring
        self.design = Design(wiring.network)
        self._pins = Pins(dut, wiring.dut)

    @cached_property
    def _holder(self) -> Holder:
        return Holder(self.dut, RegisterMap(self.layout.dut, self.design), lambda: stir_input(self.dut))

    def attach_driver(self) -> None:
        """`Pins` has checked every port."""

    def attach_monitor(self) -> None:
        """The session drives the ready."""

    async def start(self) -> None:
        self._pins.start_clock()
        await self.reset(None)

    async def reset(self, cycles: int | None) -> None:
        await Session(self.dut, self.layout).begin(self.release, cycles or self.layout.reset_cycles)

    async def wait(self, cycles: int) -> None:
        await self._pins.cycles(cycles)

    async def send(self, raw: Array, is_gap: Chance) -> int:
        return await session_of(self.dut).send(raw, is_gap)

    async def receive(self, patterns: int, pressure: BackPressure, upset_copies: Collection[int]) -> Received:
        session = session_of(self.dut)
        earlier_stalls = session.stall_cycles
        beats, cycles = await session.receive(patterns, pressure)
        scores, decisions = np.hsplit(np.array(beats, np.int64), [self.layout.scores.count])
        return Received(self.layout.run(scores, decisions), cycles, session.stall_cycles - earlier_stalls)

    async def expect_nothing(self, cycles: int) -> None:
        session_of(self.dut)  # it fails on any result that is not owed
        await self.wait(cycles)

    async def inject(self, faults: Sequence[Fault]) -> None:
        await self._holder.hold(faults)

    async def release(self) -> None:
        await self._holder.release()

    async def read_back(self) -> None:
        if not self._holder.registers.places:
            raise InputError("only a described design with [registers] can be read back")
        await self._holder.read_back()

    async def configure(self, commands: Iterable[SupportsInt]) -> None:
        if list(commands):
            raise InputError(f"configure: {_NO_PORT}")

    async def load(self, layout: Layout) -> None:
        raise InputError(f"load: {_NO_PORT}")
