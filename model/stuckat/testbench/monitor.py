"""Watching stuckat_top's outputs."""

import random
from typing import Any

import numpy as np
from cocotb.triggers import RisingEdge

from stuckat.golden.model import Run
from stuckat.rtl.beats import BEAT_SIGNALS, decode
from stuckat.rtl.layout import Layout


def known(signal: Any) -> int:
    """A signal's unsigned value. X or Z fails, whatever COCOTB_RESOLVE_X says."""
    bits = str(signal.value)
    if bits.strip("01"):
        raise AssertionError(f"{signal._name} is X or Z: {bits}")
    return int(bits, 2)


class Monitor:
    """Takes the output stream and the trace. `stall` is the chance that it is not ready in a cycle."""

    def __init__(self, dut: Any, layout: Layout, *, stall: float = 0.0, seed: int = 0) -> None:
        self.dut, self.layout, self.stall, self._random = dut, layout, stall, random.Random(f"stall {seed}")
        self.cycles = 0  # that the last `receive` took
        dut.m_axis_tready.value = 0

    async def receive(self, patterns: int) -> Run:
        """Collect the results of the next patterns. Start it no later than their first input."""
        dut = self.dut
        beats: list[list[int]] = []
        trace = bytearray()
        held: list[int] | None = None
        self.cycles = waited = 0
        while len(beats) < patterns * self.layout.network.outputs:
            ready = self._random.random() >= self.stall
            dut.m_axis_tready.value = int(ready)
            await RisingEdge(dut.clk)
            self.cycles, waited = self.cycles + 1, waited + 1
            if waited > 100 * self.layout.cycles:
                raise AssertionError(f"the RTL hung: no output for {waited} cycles")
            known(dut.s_axis_tready)
            if known(dut.trace_valid):
                trace += known(dut.trace_data).to_bytes(16 * self.layout.copies, "little")
            beat = [known(getattr(dut, name)) for name in BEAT_SIGNALS] if known(dut.m_axis_tvalid) else None
            if held is not None and beat != held:
                raise AssertionError(f"a stalled output changed from {held} to {beat}")
            held = None if ready else beat
            if ready and beat is not None:
                beats.append(beat)
                waited = 0
        dut.m_axis_tready.value = 0
        # The cores may have begun on patterns after these.
        due = patterns * self.layout.network.first_unit[-1] * 16 * self.layout.copies
        return decode(self.layout, patterns, np.array(beats), np.frombuffer(trace[:due], "<i8"))
