"""Driving stuckat_top's inputs. Nothing here knows the model's answers."""

import random
from collections.abc import Iterable
from typing import Any, SupportsInt

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from stuckat.arrays import Array
from stuckat.faults.names import Fault, resolve
from stuckat.rtl import commands
from stuckat.rtl.layout import Layout

CLOCK_NS = 10


class Configurator:
    """Drives `rst` and the configuration port. Use it only between inferences."""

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


class Driver(Configurator):
    """Drives the clock, reset, configuration and input stream. `idle` is the chance of a gap in a cycle."""

    def __init__(self, dut: Any, layout: Layout, *, idle: float = 0.0, seed: int = 0) -> None:
        super().__init__(dut)
        self.layout, self.idle, self._random = layout, idle, random.Random(seed)
        for port, bits in (
            ("s_axis_tdata", layout.network.input_format.bits),
            ("m_axis_acc", layout.acc_bits),
        ):
            if len(getattr(dut, port)) != bits:
                raise AssertionError(f"{port} is not {bits} bits wide: the RTL was built for another design")

    async def start(self) -> None:
        """Start the clock and reset."""
        Clock(self.dut.clk, CLOCK_NS, "ns").start(start_high=False)
        await self.reset()

    async def reset(self) -> None:
        self.dut.s_axis_tvalid.value = 0
        await super().reset()

    async def inject(self, faults: Iterable[Fault | str] = ()) -> None:
        """Make these the only faults present."""
        await self.configure(commands.arm(self.layout, resolve(self.layout.design, faults)))

    async def load(self, layout: Layout) -> None:
        """Write all weights and biases from a design of the same shape and formats."""
        await self.configure(commands.load(layout))
        self.layout = layout

    async def send(self, raw: Array) -> None:
        """Stream in raw patterns, as `network.encode` gives them."""
        dut = self.dut
        for value in self.layout.network.input_format.word(raw).reshape(-1).tolist():
            while self._random.random() < self.idle:
                dut.s_axis_tvalid.value = 0
                dut.s_axis_tdata.value = "X" * len(dut.s_axis_tdata)
                await RisingEdge(dut.clk)
            dut.s_axis_tdata.value = value
            dut.s_axis_tvalid.value = 1
            await RisingEdge(dut.clk)
            while not dut.s_axis_tready.value:
                await RisingEdge(dut.clk)
        dut.s_axis_tvalid.value = 0
