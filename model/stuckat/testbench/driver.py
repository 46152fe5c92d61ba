"""Driving a design's inputs. Nothing here knows the model's answers."""

import random
from collections.abc import Iterable
from typing import Any

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.names import Fault
from stuckat.rtl import commands
from stuckat.rtl.layout import Layout
from stuckat.testbench.injector import Configurator, Injector
from stuckat.testbench.pins import Pins
from stuckat.testbench.session import Session, session_of
from stuckat.testbench.subject import Description, NetworkSource, wiring_of

CLOCK_NS = 10


class Driver(Configurator):
    """Drives the clock, reset, faults and input stream. `idle` is the chance of a gap in a cycle.

    Give it stuckat_top's `Layout`, or a design's TOML file or `Dut` and then the network or its file.
    """

    def __init__(
        self,
        dut: Any,
        layout: Layout | Description,
        network: NetworkSource | None = None,
        *,
        idle: float = 0.0,
        seed: int = 0,
    ) -> None:
        super().__init__(dut)
        if not 0 <= idle < 1:
            raise InputError(f"idle is a chance, from 0 to below 1; got {idle}")
        self.idle, self._random = idle, random.Random(seed)
        self.layout = layout if isinstance(layout, Layout) else wiring_of(layout, network)
        if isinstance(self.layout, Layout):
            self.injector = Injector(dut, self.layout)
            widths = {
                "s_axis_tdata": self.layout.network.input_format.bits,
                "m_axis_acc": self.layout.acc_bits,
            }
            for port, bits in widths.items():
                if len(getattr(dut, port)) != bits:
                    raise AssertionError(
                        f"{port} is not {bits} bits wide: the RTL was built for another design"
                    )
        else:
            self.injector = Injector(dut, self.layout.dut, self.layout.network)

    async def start(self) -> None:
        """Start the clock and reset."""
        if isinstance(self.layout, Layout):
            Clock(self.dut.clk, CLOCK_NS, "ns").start(start_high=False)
        else:
            Pins(self.dut, self.layout.dut).start_clock()
        await self.reset()

    async def reset(self) -> None:
        """Abandon any inference and remove every fault. Cancel a `send` or `receive` that is under way first."""
        if isinstance(self.layout, Layout):
            self.dut.s_axis_tvalid.value = 0
            await super().reset()
        else:
            await Session(self.dut, self.layout).begin(self.injector.release)

    async def inject(self, faults: Iterable[Fault | str] = ()) -> None:
        """Make these the only faults present, as `Injector.inject` does."""
        await self.injector.inject(faults)

    async def load(self, layout: Layout) -> None:
        """Write all of stuckat_top's weights and biases from a design of the same shape and formats."""
        if not isinstance(self.layout, Layout):
            raise InputError("load is for stuckat_top; a described design has no configuration port")
        await self.configure(commands.load(layout))
        self.layout, self.injector = layout, Injector(self.dut, layout)

    def _is_gap(self) -> bool:
        return self._random.random() < self.idle

    async def send(self, raw: Array) -> None:
        """Stream in raw patterns, as `network.encode` gives them."""
        dut, network = self.dut, self.layout.network
        if not isinstance(self.layout, Layout):
            patterns = np.atleast_2d(raw)
            if patterns.shape[1:] != (network.inputs,) or patterns.dtype.kind not in "iu":
                raise InputError(
                    f"send takes rows of {network.inputs} integers, as network.encode gives them"
                )
            await session_of(dut).send(patterns.astype(np.int64), self._is_gap)
            return
        for value in network.input_format.word(raw).reshape(-1).tolist():
            while self._is_gap():
                dut.s_axis_tvalid.value = 0
                dut.s_axis_tdata.value = "X" * len(dut.s_axis_tdata)
                await RisingEdge(dut.clk)
            dut.s_axis_tdata.value = value
            dut.s_axis_tvalid.value = 1
            await RisingEdge(dut.clk)
            while not dut.s_axis_tready.value:
                await RisingEdge(dut.clk)
        dut.s_axis_tvalid.value = 0
