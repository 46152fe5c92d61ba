"""The bus functional model of stuckat_top."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, SupportsInt

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, ReadOnly, RisingEdge

from stuckat.arrays import Array
from stuckat.rtl import commands
from stuckat.rtl.beats import BEAT_SIGNALS, check_alarm, decode
from stuckat.rtl.layout import Layout
from stuckat.rtl.streams import HUNG, UNASKED, UNSTEADY
from stuckat.spec.fault import Fault
from stuckat.testbench.bfm import BackPressure, Bfm, Response, WaitDraw
from stuckat.testbench.cycles import CycleCounter, start_clock, wait_cycles
from stuckat.testbench.pins import known, known_bits

_RESET_CYCLES = 2
_TIMEOUT_INFERENCES = 100  # the design has hung if it gives no beat in the time of this many
_TRACE_BITS = 128  # per copy
_TRACE_BYTES = _TRACE_BITS // 8


class Configurator:
    """Drives stuckat_top's `rst` and configuration port. Use it only between inferences."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut

    async def reset(self, cycles: int = _RESET_CYCLES) -> None:
        """Abandon any inference and disarm every fault. The memories keep their contents."""
        self.dut.cfg_valid.value = 0
        self.dut.cfg_command.value = 0
        self.dut.rst.value = 1
        await ClockCycles(self.dut.clk, cycles)
        self.dut.rst.value = 0

    async def configure(self, sequence: Iterable[SupportsInt]) -> None:
        for command in sequence:
            self.dut.cfg_command.value = int(command)
            self.dut.cfg_valid.value = 1
            await RisingEdge(self.dut.clk)
        self.dut.cfg_valid.value = 0


class TopBfm(Bfm):
    layout: Layout

    def __init__(self, top: Any, layout: Layout) -> None:
        self.layout = layout
        self.design = layout.design
        self._top = top
        self._configurator = Configurator(top)

    def attach_driver(self) -> None:
        widths = {"s_axis_tdata": self.layout.network.input_format.bits, "m_axis_acc": self.layout.acc_bits}
        for port, bits in widths.items():
            if len(self._top[port]) != bits:
                raise AssertionError(f"{port} is not {bits} bits wide: the RTL was built for another design")

    def attach_monitor(self) -> None:
        self._top.m_axis_tready.value = 0

    def start_clock(self) -> None:
        start_clock(self._top.clk)

    async def reset(self, cycles: int | None) -> None:
        self._top.s_axis_tvalid.value = 0
        await self._configurator.reset(cycles or _RESET_CYCLES)
        if known(self._top.s_axis_tready):  # the pins still show the reset's last cycle
            raise AssertionError("the RTL's s_axis_tready is high during a reset, so an input would be lost")
        if self.design.redundancy.self_check:
            cocotb.start_soon(self._expect_no_alarm())

    async def _expect_no_alarm(self) -> None:
        await ReadOnly()
        if self._read_alarm():
            raise AssertionError("the RTL's alarm is high after a reset")

    async def wait(self, cycles: int) -> None:
        await wait_cycles(self._top.clk, cycles)

    async def send(self, raw: Array, draw_gap: WaitDraw) -> int:
        data, valid, ready = self._top.s_axis_tdata, self._top.s_axis_tvalid, self._top.s_axis_tready
        clock_edge = RisingEdge(self._top.clk)
        gap_cycles = 0
        for word in self.layout.network.input_format.word(raw).reshape(-1).tolist():
            while draw_gap():
                valid.value = 0
                data.value = "X" * len(data)
                await clock_edge
                if ready.value == 1:
                    gap_cycles += 1
            data.value = word
            valid.value = 1
            await clock_edge
            while not known(ready):
                await RisingEdge(ready)
                await clock_edge
        valid.value = 0
        return gap_cycles

    def _read_alarm(self) -> int:
        return known(self._top.alarm) if self.design.redundancy.self_check else 0

    def _read_trace(self, upset_copies: Collection[int]) -> bytes:
        """One record of each copy. An upset copy may read words that it never wrote, so its X counts as 0."""
        bits = str(self._top.trace_data.value)
        records = [bits[start : start + _TRACE_BITS] for start in range(0, len(bits), _TRACE_BITS)][::-1]
        for copy in upset_copies:
            records[copy] = records[copy].replace("X", "0")
        return b"".join(
            known_bits("trace_data", record).to_bytes(_TRACE_BYTES, "little") for record in records
        )

    async def receive(self, patterns: int, pressure: BackPressure, upset_copies: Collection[int]) -> Response:
        top, layout = self._top, self.layout
        handshakes = [top.s_axis_tready, top.trace_valid, top.m_axis_tvalid]
        beat_signals = [top[name] for name in BEAT_SIGNALS]
        clock = CycleCounter(top.clk)
        beats: list[list[int]] = []
        alarms: list[int] = []  # in the first cycle of each beat
        trace = bytearray()
        stalled_beat: list[int] | None = None
        long_stall = pressure.draw_long_stall()
        deadline = timeout = _TIMEOUT_INFERENCES * layout.cycles
        stall_cycles = alarm_at_start = 0
        while len(beats) < patterns * layout.network.outputs:
            is_ready = long_stall <= 0 and not pressure.draw_stall()
            top.m_axis_tready.value = int(is_ready)
            elapsed = await clock.tick()

            # Sample the outputs. A stalled beat must not change.
            if clock.count == 1:
                alarm_at_start = self._read_alarm()
            _, is_tracing, is_valid = map(known, handshakes)
            if is_tracing:
                trace += self._read_trace(upset_copies)
            beat = list(map(known, beat_signals)) if is_valid else None
            if stalled_beat is not None:
                if beat != stalled_beat:
                    raise AssertionError(f"{UNSTEADY}, from {stalled_beat} to {beat}")
                long_stall -= elapsed
                stall_cycles += elapsed
            elif beat is not None:
                alarms.append(self._read_alarm())
            stalled_beat = None if is_ready else beat

            # Accept the beat, or sleep until something happens.
            if beat is None:
                if clock.count >= deadline:
                    raise AssertionError(f"{HUNG}: no output for {timeout} cycles")
                if not is_tracing:
                    await clock.sleep(deadline - clock.count, handshakes)
            elif is_ready:
                beats.append(beat)
                long_stall = pressure.draw_long_stall()
                deadline = clock.count + timeout
            elif not is_tracing:
                await clock.sleep(long_stall, [*handshakes, *beat_signals])
        top.m_axis_tready.value = 0

        # The cores may have started on later patterns, whose trace is dropped.
        del trace[patterns * layout.network.first_unit[-1] * layout.copies * _TRACE_BYTES :]
        run = decode(layout, patterns, np.array(beats), np.frombuffer(trace, "<i8"), upset_copies)
        check_alarm(run, np.array(alarms), bool(alarm_at_start), is_followed=not known(top.s_axis_tready))
        return Response(run, clock.count, stall_cycles)

    async def expect_nothing(self, cycles: int) -> None:
        valids = [self._top.m_axis_tvalid, self._top.trace_valid]
        clock = CycleCounter(self._top.clk)
        while clock.count < cycles:
            await clock.sleep(cycles - clock.count, valids)
            await clock.tick()
            if any(map(known, valids)):
                raise AssertionError(UNASKED)

    async def inject(self, faults: Sequence[Fault]) -> None:
        await self.configure(commands.arm(self.layout, faults))

    async def configure(self, sequence: Iterable[SupportsInt]) -> None:
        await self._configurator.configure(sequence)

    async def load(self, layout: Layout) -> None:
        await self.configure(commands.load(layout))
        self.layout = layout
        self.design = layout.design
