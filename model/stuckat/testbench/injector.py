"""Getting faults into a design."""

from collections.abc import Iterable
from typing import Any, SupportsInt

from cocotb.triggers import ClockCycles, RisingEdge

from stuckat.design.design import Design
from stuckat.dut.registers import RegisterMap
from stuckat.errors import InputError
from stuckat.faults.names import Fault, resolve
from stuckat.rtl import commands
from stuckat.rtl.layout import Layout
from stuckat.testbench.holder import Holder
from stuckat.testbench.subject import Description, NetworkSource, wiring_of


class Configurator:
    """Drives stuckat_top's `rst` and configuration port. Use it only between inferences."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut

    async def reset(self) -> None:
        """Abandon any inference and disarm every fault. The memories keep their contents."""
        self.dut.cfg_valid.value = 0
        self.dut.cfg_command.value = 0
        self.dut.rst.value = 1
        await ClockCycles(self.dut.clk, 2)
        self.dut.rst.value = 0

    async def configure(self, sequence: Iterable[SupportsInt]) -> None:
        for command in sequence:
            self.dut.cfg_command.value = int(command)
            self.dut.cfg_valid.value = 1
            await RisingEdge(self.dut.clk)
        self.dut.cfg_valid.value = 0


class Injector:
    """Arms stuckat_top's saboteurs, or holds words in a described design's `[registers]`. It needs only a clock."""

    def __init__(self, dut: Any, layout: Layout | Description, network: NetworkSource | None = None) -> None:
        self.dut = dut
        if isinstance(layout, Layout):
            self._into: Layout | Holder = layout
        else:
            wiring = wiring_of(layout, network)
            self._into = Holder(dut, RegisterMap(wiring.dut, Design(wiring.network)))

    async def inject(self, faults: Iterable[Fault | str] = ()) -> None:
        """Make these the only faults present. Call it between inferences.

        A described design is first read back, once. Its test fails at any clock edge at which a fault is absent.
        """
        if isinstance(into := self._into, Layout):
            await Configurator(self.dut).configure(commands.arm(into, resolve(into.design, faults)))
        else:
            await into.hold(resolve(into.registers.design, faults))

    async def release(self) -> None:
        """Remove all faults, with no reading back."""
        await (self.inject() if isinstance(self._into, Layout) else self._into.release())

    async def read_back(self) -> None:
        """Remove all faults, and raise `CheckError` unless every register holds the network's word."""
        if isinstance(self._into, Layout) or not self._into.registers.places:
            raise InputError("only a described design with [registers] can be read back")
        await self._into.read_back()
