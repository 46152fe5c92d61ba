"""Driving a design's inputs. Nothing here knows the model's answers."""

import random
from collections.abc import Iterable
from typing import Any, SupportsInt

import numpy as np
from cocotb.triggers import ReadWrite

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.dut.wiring import Wiring
from stuckat.rtl.layout import Layout
from stuckat.spec.fault import Fault
from stuckat.testbench.design_args import Description, NetworkSource
from stuckat.testbench.injector import Injector, log_faults


class Driver:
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
        if not 0 <= idle < 1:
            raise InputError(f"idle is a chance, from 0 to below 1; got {idle}")
        self.dut = dut
        self.idle = idle
        self.gap_cycles = 0  # so far, in which the design was ready and got no input
        self.injector = Injector(dut, layout, network)
        self._random = random.Random(seed)
        self._bfm = self.injector.bfm
        self._bfm.attach_driver()

    @property
    def layout(self) -> Layout | Wiring:
        return self._bfm.layout

    async def start(self) -> None:
        """Start the clock and reset."""
        self._bfm.start_clock()
        await self._bfm.reset(None)
        log_faults(None)

    async def reset(self, cycles: int | None = None) -> None:
        """Abandon any inference and remove every fault. Cancel a `send` or `receive` that is under way first."""
        self.injector.unstick()
        await self._bfm.reset(cycles)
        await ReadWrite()  # an assertion that fails at this edge is still due to the faults
        log_faults(None)

    async def wait(self, cycles: int) -> None:
        """Wait for this many clock cycles."""
        await self._bfm.wait(cycles)

    async def inject(self, faults: Iterable[Fault | str] = ()) -> None:
        """Make these the only faults present, as `Injector.inject` does."""
        await self.injector.inject(faults)

    async def configure(self, sequence: Iterable[SupportsInt]) -> None:
        """Send commands to stuckat_top's configuration port, between inferences."""
        await self._bfm.configure(sequence)

    async def load(self, layout: Layout) -> None:
        """Write all of stuckat_top's weights and biases from a design of the same shape and formats."""
        await self._bfm.load(layout)

    def _draw_gap(self) -> bool:
        return self._random.random() < self.idle

    async def send(self, raw: Array) -> None:
        """Stream in raw patterns, as `network.encode` gives them."""
        inputs = self.layout.network.inputs
        x = np.asarray(raw)
        if x.dtype.kind not in "iu" or (x.ndim > 1 and x.shape[1:] != (inputs,)):
            raise InputError(f"send takes rows of {inputs} integers, as network.encode gives them")
        self.gap_cycles += await self._bfm.send(np.atleast_2d(x).astype(np.int64), self._draw_gap)
