"""Watching a design's outputs."""

import random
from collections.abc import Collection
from typing import Any

from stuckat.errors import InputError
from stuckat.rtl.layout import Layout
from stuckat.spec.golden import Run
from stuckat.testbench.bfm import BackPressure
from stuckat.testbench.design_args import Description, NetworkSource, make_bfm


class Monitor:
    """Takes the output stream, and stuckat_top's trace and alarm. Give it what the `Driver` was given.

    `stall` is the chance that it is not ready in a cycle. With half that chance, it leaves a beat waiting for
    `long_stall` cycles, or for half as many. On a user's DUT it works together with the driver.
    """

    def __init__(
        self,
        dut: Any,
        layout: Layout | Description,
        network: NetworkSource | None = None,
        *,
        stall: float = 0.0,
        long_stall: int = 0,
        seed: int = 0,
    ) -> None:
        if not 0 <= stall < 1:
            raise InputError(f"stall is a chance, from 0 to below 1; got {stall}")
        self.dut = dut
        self.stall = stall
        self.long_stall = long_stall
        self.cycles = 0  # that the last `receive` took
        self.stall_cycles = 0  # so far, in which a beat was valid and not taken
        self._random = random.Random(f"stall {seed}")
        self._bfm = make_bfm(dut, layout, network)
        self._bfm.attach_monitor()
        self.layout = self._bfm.layout

    def _draw_stall(self) -> bool:
        return self._random.random() < self.stall

    def _draw_long_stall(self) -> int:
        if self.long_stall and self._random.random() < self.stall / 2:
            return self._random.choice([self.long_stall, self.long_stall // 2])
        return 0

    async def receive(self, patterns: int, *, upset_copies: Collection[int] = ()) -> Run:
        """Collect the results of the next patterns. On stuckat_top, start it no later than their first input.

        The traces of `upset_copies` may hold X.
        """
        if patterns < 1:
            raise InputError(f"receive needs at least one pattern; got {patterns}")
        pressure = BackPressure(self._draw_stall, self._draw_long_stall)
        received = await self._bfm.receive(patterns, pressure, upset_copies)
        self.cycles = received.cycles
        self.stall_cycles += received.stall_cycles
        return received.run

    async def expect_nothing(self, cycles: int) -> None:
        """Fail if any output comes within this many cycles."""
        await self._bfm.expect_nothing(cycles)
