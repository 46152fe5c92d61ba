"""Watching a design's outputs."""

import random
from typing import Any

import numpy as np
from cocotb.triggers import RisingEdge

from stuckat.errors import InputError
from stuckat.golden.model import Run
from stuckat.rtl.beats import BEAT_SIGNALS, decode
from stuckat.rtl.layout import Layout
from stuckat.testbench.pins import known
from stuckat.testbench.session import session_of
from stuckat.testbench.subject import Description, NetworkSource, wiring_of


class Monitor:
    """Takes the output stream, and stuckat_top's trace. `stall` is the chance that it is not ready in a cycle.

    Give it what the `Driver` was given. On a described design it works together with that driver.
    """

    def __init__(
        self,
        dut: Any,
        layout: Layout | Description,
        network: NetworkSource | None = None,
        *,
        stall: float = 0.0,
        seed: int = 0,
    ) -> None:
        self.dut, self.stall, self._random = dut, stall, random.Random(f"stall {seed}")
        self.layout = layout if isinstance(layout, Layout) else wiring_of(layout, network)
        self.cycles = 0  # that the last `receive` took
        if isinstance(layout, Layout):
            dut.m_axis_tready.value = 0
        elif not 0 <= stall < 1:
            raise InputError(f"stall is a chance, from 0 to below 1; got {stall}")

    def _is_stall(self) -> bool:
        return self._random.random() < self.stall

    async def receive(self, patterns: int) -> Run:
        """Collect the results of the next patterns. On stuckat_top, start it no later than their first input."""
        if patterns < 1:
            raise InputError(f"receive needs at least one pattern; got {patterns}")
        if isinstance(self.layout, Layout):
            return await self._receive_own(self.layout, patterns)
        beats, self.cycles = await session_of(self.dut).receive(patterns, self._is_stall)
        scores, decisions = np.hsplit(np.array(beats, np.int64), [self.layout.scores.count])
        return self.layout.run(scores, decisions)

    async def _receive_own(self, layout: Layout, patterns: int) -> Run:
        dut = self.dut
        beats: list[list[int]] = []
        trace = bytearray()
        held: list[int] | None = None
        self.cycles = waited = 0
        while len(beats) < patterns * layout.network.outputs:
            ready = not self._is_stall()
            dut.m_axis_tready.value = int(ready)
            await RisingEdge(dut.clk)
            self.cycles, waited = self.cycles + 1, waited + 1
            if waited > 100 * layout.cycles:
                raise AssertionError(f"the RTL hung: no output for {waited} cycles")
            known(dut.s_axis_tready)
            if known(dut.trace_valid):
                trace += known(dut.trace_data).to_bytes(16 * layout.copies, "little")
            beat = [known(getattr(dut, name)) for name in BEAT_SIGNALS] if known(dut.m_axis_tvalid) else None
            if held is not None and beat != held:
                raise AssertionError(f"a stalled output changed from {held} to {beat}")
            held = None if ready else beat
            if ready and beat is not None:
                beats.append(beat)
                waited = 0
        dut.m_axis_tready.value = 0
        # The cores may have begun on patterns after these.
        due = patterns * layout.network.first_unit[-1] * 16 * layout.copies
        return decode(layout, patterns, np.array(beats), np.frombuffer(trace[:due], "<i8"))
