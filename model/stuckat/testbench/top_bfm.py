"""The pins of stuckat_top."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, SupportsInt

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, ReadOnly, RisingEdge

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.rtl import commands
from stuckat.rtl.beats import BEAT_SIGNALS, check_alarm, decode
from stuckat.rtl.layout import Layout
from stuckat.rtl.streams import HUNG, UNASKED, UNSTEADY
from stuckat.spec.fault import Fault
from stuckat.testbench.bfm import BackPressure, Bfm, Chance, Received
from stuckat.testbench.cycles import CycleCounter, wait_cycles
from stuckat.testbench.pins import known, unsigned

CLOCK_NS = 10
_RESET_CYCLES = 2
_PATIENCE = 100  # inferences' worth of cycles without a beat
_TRACE_BITS = 128  # of each copy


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

    def __init__(self, dut: Any, layout: Layout) -> None:
        self.dut = dut
        self.layout = layout
        self.design = layout.design
        self._configurator = Configurator(dut)

    def attach_driver(self) -> None:
        widths = {"s_axis_tdata": self.layout.network.input_format.bits, "m_axis_acc": self.layout.acc_bits}
        for port, bits in widths.items():
            if len(self.dut[port]) != bits:
                raise AssertionError(f"{port} is not {bits} bits wide: the RTL was built for another design")

    def attach_monitor(self) -> None:
        self.dut.m_axis_tready.value = 0

    async def start(self) -> None:
        Clock(self.dut.clk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)
        await self.reset(None)

    async def reset(self, cycles: int | None) -> None:
        self.dut.s_axis_tvalid.value = 0
        await self._configurator.reset(cycles or _RESET_CYCLES)
        # The pins are still those of the reset's last cycle.
        if known(self.dut.s_axis_tready):
            raise AssertionError("the RTL's s_axis_tready is high during a reset, so an input would be lost")
        if self.design.redundancy.self_check:
            cocotb.start_soon(self._expect_no_alarm())

    async def _expect_no_alarm(self) -> None:
        await ReadOnly()
        if self._alarm():
            raise AssertionError("the RTL's alarm is high after a reset")

    async def wait(self, cycles: int) -> None:
        await wait_cycles(self.dut.clk, cycles)

    async def send(self, raw: Array, is_gap: Chance) -> int:
        data, valid, ready = self.dut.s_axis_tdata, self.dut.s_axis_tvalid, self.dut.s_axis_tready
        edge = RisingEdge(self.dut.clk)
        gap_cycles = 0
        for word in self.layout.network.input_format.word(raw).reshape(-1).tolist():
            while is_gap():
                valid.value = 0
                data.value = "X" * len(data)
                await edge
                gap_cycles += ready.value == 1
            data.value = word
            valid.value = 1
            await edge
            while not known(ready):
                await RisingEdge(ready)
                await edge
        valid.value = 0
        return gap_cycles

    def _alarm(self) -> int:
        return known(self.dut.alarm) if self.design.redundancy.self_check else 0

    def _trace_record(self, upset_copies: Collection[int]) -> bytes:
        """An upset copy may read words that it never wrote, so its X counts as 0."""
        bits = str(self.dut.trace_data.value)
        by_copy = [bits[start : start + _TRACE_BITS] for start in range(0, len(bits), _TRACE_BITS)][::-1]
        for copy in upset_copies:
            by_copy[copy] = by_copy[copy].replace("X", "0")
        return b"".join(unsigned("trace_data", own).to_bytes(_TRACE_BITS // 8, "little") for own in by_copy)

    async def receive(self, patterns: int, pressure: BackPressure, upset_copies: Collection[int]) -> Received:
        dut, layout = self.dut, self.layout
        handshakes = [dut.s_axis_tready, dut.trace_valid, dut.m_axis_tvalid]
        beat_signals = [dut[name] for name in BEAT_SIGNALS]
        clock = CycleCounter(dut.clk)
        beats: list[list[int]] = []
        alarms: list[int] = []  # as each beat was first offered
        trace = bytearray()
        stalled: list[int] | None = None
        hold = pressure.hold()
        deadline = _PATIENCE * layout.cycles
        stall_cycles = alarm_at_start = 0
        while len(beats) < patterns * layout.network.outputs:
            is_ready = hold <= 0 and not pressure.is_stall()
            dut.m_axis_tready.value = int(is_ready)
            elapsed = await clock.tick()
            if clock.count == 1:
                alarm_at_start = self._alarm()
            _, is_tracing, is_valid = map(known, handshakes)
            if is_tracing:
                trace += self._trace_record(upset_copies)

            beat = list(map(known, beat_signals)) if is_valid else None
            if stalled is not None:
                if beat != stalled:
                    raise AssertionError(f"{UNSTEADY}, from {stalled} to {beat}")
                hold -= elapsed
                stall_cycles += elapsed
            elif beat is not None:
                alarms.append(self._alarm())
            stalled = None if is_ready else beat

            if beat is None:
                if clock.count >= deadline:
                    raise AssertionError(f"{HUNG}: no output for {_PATIENCE * layout.cycles} cycles")
                if not is_tracing:
                    await clock.sleep(deadline - clock.count, handshakes)
            elif is_ready:
                beats.append(beat)
                hold = pressure.hold()
                deadline = clock.count + _PATIENCE * layout.cycles
            elif not is_tracing:
                await clock.sleep(hold, [*handshakes, *beat_signals])
        dut.m_axis_tready.value = 0

        # The cores may have begun on patterns after these.
        due = patterns * layout.network.first_unit[-1] * layout.copies * _TRACE_BITS // 8
        run = decode(layout, patterns, np.array(beats), np.frombuffer(trace[:due], "<i8"), upset_copies)
        check_alarm(run, np.array(alarms), bool(alarm_at_start), is_followed=not known(dut.s_axis_tready))
        return Received(run, clock.count, stall_cycles)

    async def expect_nothing(self, cycles: int) -> None:
        valids = [self.dut.m_axis_tvalid, self.dut.trace_valid]
        clock = CycleCounter(self.dut.clk)
        while clock.count < cycles:
            await clock.sleep(cycles - clock.count, valids)
            await clock.tick()
            if any(map(known, valids)):
                raise AssertionError(UNASKED)

    async def inject(self, faults: Sequence[Fault]) -> None:
        await self.configure(commands.arm(self.layout, faults))

    async def release(self) -> None:
        await self.inject(())

    async def read_back(self) -> None:
        raise InputError("only a described design with [registers] can be read back")

    async def configure(self, commands: Iterable[SupportsInt]) -> None:
        await self._configurator.configure(commands)

    async def load(self, layout: Layout) -> None:
        await self.configure(commands.load(layout))
        self.layout = layout
        self.design = layout.design
