"""The host of the AXI wrapper. It drives the three buses through cocotbext-axi, and predicts each output frame."""

import logging
import math
from collections.abc import Coroutine, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum, IntFlag
from itertools import repeat
from typing import Any, NamedTuple, Self, TypeVar

import cocotb
import numpy as np
from cocotb.triggers import FallingEdge, RisingEdge, SimTimeoutError, with_timeout
from cocotbext import axi

from stuckat.arrays import Array
from stuckat.faults.names import describe_faults
from stuckat.rtl.beats import running_decisions
from stuckat.rtl.commands import EVERY_COPY, Command, Op, Write, arm
from stuckat.rtl.streams import HUNG, UNSTEADY
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.fixedpoint.formats import Encoding
from stuckat.spec.golden import run_design
from stuckat.spec.redundancy.codes import ALARM, CORRECTED, UNCORRECTABLE
from stuckat.spec.sites.catalog import REGISTERS
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index
from stuckat.testbench.benches.bench import MlpBench, bench_config, bench_result
from stuckat.testbench.benches.stimulus import random_words, with_words
from stuckat.testbench.cycles import CLOCK_NS, CycleCounter, start_clock, wait_cycles
from stuckat.testbench.injector import log_faults
from stuckat.testbench.pins import known

_Result = TypeVar("_Result")
_BUS_TIMEOUT = 2000  # cycles
MOST_PATTERNS = 4  # in a frame whose outputs are awaited
_WRITE_ATTEMPTS = 40  # to find a write that changes an output
_MIN_SHARE_FOR_JITTER = 0.2  # random pauses wake Python in every cycle, which is too slow for a large network
_OUTVOTED_BIT, _SHORT_BIT, _ALARM_BIT, _DECISION_BIT = 2, 3, 5, 8  # of m_axis_tuser

#: Each valid that the host drives, and the signals that it qualifies.
_PAYLOADS = {
    "s_axis_tvalid": ("s_axis_tdata", "s_axis_tlast"),
    "s_axil_awvalid": ("s_axil_awaddr",),
    "s_axil_wvalid": ("s_axil_wdata", "s_axil_wstrb"),
    "s_axil_arvalid": ("s_axil_araddr",),
}

#: A beat's `tdata` and `tuser`.
Beat = tuple[int, int]


class Register(IntEnum):
    """Addresses, from docs/reference/axi.md."""

    MAGIC = 0x00
    INPUTS = 0x0C
    STATUS = 0x18
    CONTROL = 0x1C
    INFERENCES = 0x20
    REPLY = 0x3C
    COMMAND = 0x40
    END = 0x5C


class Status(IntFlag):
    PENDING = 1
    IDLE = 2
    CORRECTED = 4
    UNCORRECTABLE = 8
    OUTVOTED = 16
    REFUSED = 32
    ALARM = 64


class Control(IntFlag):
    HOLD = 1
    CLEAR = 2


class Counts(NamedTuple):
    """The registers from `Register.INFERENCES` on."""

    inferences: int = 0
    bad_frames: int = 0
    outvoted: int = 0
    corrected: int = 0
    uncorrectable: int = 0
    last_error: int = 0
    last_outvoted: int = 0


class WordChange(NamedTuple):
    write: Command
    undo: Command
    design: Design  # after the write
    frame: Array  # an input whose output the write changes, if one was found


def expect(what: str, actual: object, expected: object) -> None:
    assert actual == expected, f"{what} is {actual!r} in the RTL, and should be {expected!r}"


class AxiHost(MlpBench):
    def __init__(self, dut: Any) -> None:
        super().__init__(dut)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        timing = dut.aclk, dut.aresetn, False  # the reset is active low
        self.source = axi.AxiStreamSource(axi.AxiStreamBus.from_prefix(dut, "s_axis"), *timing, byte_lanes=1)
        self.sink = axi.AxiStreamSink(axi.AxiStreamBus.from_prefix(dut, "m_axis"), *timing, byte_lanes=1)
        self.lite = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axil"), *timing)
        self.can_jitter = bench_config().share >= _MIN_SHARE_FOR_JITTER
        pattern_timeout = 60 * self.layout.cycles + 200 * (self.network.inputs + self.network.outputs)
        self._frame_timeout = MOST_PATTERNS * pattern_timeout

    @classmethod
    async def start(cls, dut: Any) -> Self:
        dut.aresetn.value = 0
        start_clock(dut.aclk)
        await wait_cycles(dut.aclk, 2)
        host = cls(dut)
        await host.reset()
        cocotb.start_soon(host._check_stalled_beats())
        for valid, payload in _PAYLOADS.items():
            cocotb.start_soon(host._invert_in_gaps(dut[valid], [dut[name] for name in payload]))
        return host

    async def reset(self) -> None:
        self.dut.aresetn.value = 0
        await self.wait(2)
        self.dut.aresetn.value = 1
        await self.wait(1)
        log_faults(None)

    async def wait(self, cycles: int) -> None:
        await wait_cycles(self.dut.aclk, cycles)

    async def _within(self, cycles: int, what: str, transaction: Coroutine[Any, Any, _Result]) -> _Result:
        try:
            return await with_timeout(transaction, cycles * CLOCK_NS, "ns")
        except SimTimeoutError:
            raise AssertionError(f"{HUNG}: no {what} for {cycles} cycles") from None

    async def _invert_in_gaps(self, valid: Any, payload: list[Any]) -> None:
        """Invert the payload as each gap begins, which AXI allows. cocotbext-axi would leave it unchanged."""
        while True:
            await FallingEdge(valid)
            await FallingEdge(self.dut.aclk)
            if not known(valid):
                for signal in payload:
                    signal.value = ~signal.value

    # ---- Streams ----

    async def _check_stalled_beats(self) -> None:
        dut = self.dut
        clock = CycleCounter(dut.aclk)
        outputs = [dut.m_axis_tvalid, dut.m_axis_tdata, dut.m_axis_tuser, dut.m_axis_tlast]
        stalled_beat = None
        while True:
            await clock.tick()
            beat = list(map(known, outputs)) if known(dut.m_axis_tvalid) else None
            assert stalled_beat in (None, beat), f"{UNSTEADY}, from {stalled_beat} to {beat}"
            stalled_beat = beat if known(dut.aresetn) and not known(dut.m_axis_tready) else None
            if beat is None:
                await clock.sleep(self._frame_timeout, [dut.m_axis_tvalid])
            elif stalled_beat:
                await clock.sleep(self._frame_timeout, [*outputs, dut.m_axis_tready, dut.aresetn])

    def _random_pauses(self, longest: int) -> Iterator[bool]:
        """Whether to pause, cycle by cycle. Most pauses are short."""
        while True:
            yield from repeat(False, 1 + self.random_below(6))
            lengths = [0, 1, 1, 2, 3, self.random_below(longest + 1)]
            yield from repeat(True, lengths[self.random_below(len(lengths))])

    def jitter_streams(self) -> None:
        if self.can_jitter:
            longest_stall = min(3 * self.layout.cycles, 12 * self.layout.cycles // self.network.outputs)
            self.source.set_pause_generator(self._random_pauses(10))
            self.sink.set_pause_generator(self._random_pauses(longest_stall))

    def jitter_bus(self) -> None:
        if self.can_jitter:
            write, read = self.lite.write_if, self.lite.read_if
            for channel in (
                write.aw_channel,
                write.w_channel,
                write.b_channel,
                read.ar_channel,
                read.r_channel,
            ):
                channel.set_pause_generator(self._random_pauses(5))

    def frame(self, beats: int | None = None) -> Array:
        """A random frame of raw inputs. By default it is one pattern long."""
        beats = beats or self.network.inputs
        return self.patterns(math.ceil(beats / self.network.inputs)).reshape(-1)[:beats]

    def send(self, *frames: Array) -> None:
        """The unused high bits of `tdata` are random."""
        format = self.network.input_format
        unused_bits = len(self.dut.s_axis_tdata) - format.bits
        for frame in frames:
            noise = self.rng.integers(1 << unused_bits, size=len(frame)) << format.bits
            self.source.send_nowait(axi.AxiStreamFrame((format.word(frame) | noise).tolist()))

    async def receive(self) -> list[Beat]:
        frame = await self._within(self._frame_timeout, "output frame", self.sink.recv(compact=False))
        bench_result.counts.update(inferences=len(frame.tdata) // self.network.outputs, axi_frames=1)
        return list(zip(frame.tdata, frame.tuser, strict=True))

    async def stall_last_beat(self) -> None:
        """Take the next pattern's outputs except for the last, and wait until that beat is valid."""

        async def last_beat_valid() -> None:
            for _ in range(self.network.outputs - 1):
                await RisingEdge(self.dut.m_axis_tvalid)
                await RisingEdge(self.dut.aclk)
            self.sink.pause = True
            await RisingEdge(self.dut.m_axis_tvalid)

        await self._within(self._frame_timeout, "output frame", last_beat_valid())

    def predict(self, frame: Array, faults: Sequence[Fault] = (), design: Design | None = None) -> list[Beat]:
        """The golden model's output frame. If the input frame ends within a pattern, that pattern is padded."""
        missing = -len(frame) % self.network.inputs
        padding = self.network.input_format.of_word(np.zeros(missing, np.int64))
        x = np.hstack([frame, padding]).reshape(-1, self.network.inputs)
        run = run_design(design or self.design, x, faults)
        tuser = (
            running_decisions(self.layout, run.accumulators, run.outputs).astype(np.int64) << _DECISION_BIT
        )
        tuser[run.disagree != 0] |= 1 << _OUTVOTED_BIT
        if missing:
            tuser[-1] |= 1 << _SHORT_BIT
        flags = run.flags[:, 0]
        tuser[:, -1] |= flags & (CORRECTED | UNCORRECTABLE)
        tuser[flags & ALARM != 0, -1] |= 1 << _ALARM_BIT
        format = self.network.layers[-1].output_format
        tdata = format.word(run.outputs)
        if format.encoding is Encoding.SIGNED:  # the sign is extended
            tdata = run.outputs % (1 << len(self.dut.m_axis_tdata))
        return list(zip(tdata.ravel().tolist(), tuser.ravel().tolist(), strict=True))

    async def expect_frame(
        self, frame: Array, faults: Sequence[Fault] = (), design: Design | None = None
    ) -> None:
        what = f"with {describe_faults(faults)}, the (tdata, tuser) for an input frame of {len(frame)} beats"
        expect(what, await self.receive(), self.predict(frame, faults, design))

    async def check(self, frames: Sequence[Array], faults: Sequence[Fault] = ()) -> None:
        self.send(*frames)
        for frame in frames:
            await self.expect_frame(frame, faults)

    def expect_alarm(self, frames: Sequence[Array], faults: Sequence[Fault]) -> None:
        """Under self-check, `alarm` must be high exactly if one of these frames failed a check."""
        if self.design.redundancy.self_check:
            flags = run_design(self.design, np.array(frames), faults).flags
            expect("the alarm", known(self.dut.alarm), int((flags & ALARM).any()))

    # ---- Registers ----

    async def try_read(self, address: int, length: int = 4) -> tuple[bool, bytes]:
        """Whether the response was OKAY, and the data."""
        response = await self._within(_BUS_TIMEOUT, "answer to a read", self.lite.read(address, length))
        return self._is_okay(response.resp), bytes(response.data)

    async def try_write(self, address: int, data: bytes) -> bool:
        response = await self._within(_BUS_TIMEOUT, "answer to a write", self.lite.write(address, data))
        return self._is_okay(response.resp)

    def _is_okay(self, code: Any) -> bool:
        assert code in (axi.AxiResp.OKAY, axi.AxiResp.SLVERR), f"the RTL answered {code.name}"
        bench_result.counts["axi_accesses"] += 1
        return bool(code == axi.AxiResp.OKAY)

    async def read(self, address: int) -> int:
        is_okay, data = await self.try_read(address)
        assert is_okay, f"the RTL refused a read of {address:#x}"
        return int.from_bytes(data, "little")

    async def write_control(self, value: int) -> None:
        is_okay = await self.try_write(Register.CONTROL, int(value).to_bytes(4, "little"))
        assert is_okay, "the RTL refused a write to its control register"

    async def expect_status(self, expected: Status) -> None:
        """Its alarm bit must also be the port's, which `expect_alarm` checks."""
        if self.design.redundancy.self_check and known(self.dut.alarm):
            expected |= Status.ALARM
        expect("the status", Status(await self.read(Register.STATUS)), expected)

    async def expect_counts(self, expected: Counts) -> None:
        words = [await self.read(address) for address in range(Register.INFERENCES, Register.REPLY, 4)]
        expect("the tally", Counts(*words), expected)

    async def submit(self, command: Command, *, is_accepted: bool = True) -> None:
        """Write a command, without waiting for it to act."""
        is_okay = await self.try_write(Register.COMMAND, bytes(command))
        assert is_okay == is_accepted, f"the RTL {'took' if is_okay else 'refused'} {command}"

    async def wait_while_pending(self) -> None:
        async def poll() -> None:
            while await self.read(Register.STATUS) & Status.PENDING:
                await self.wait(self.layout.cycles // 32)

        await self._within(2 * self._frame_timeout, "end of a pending command", poll())

    async def execute(self, *commands: Command) -> None:
        for command in commands:
            await self.submit(command)
            await self.wait_while_pending()

    async def inject(self, faults: Sequence[Fault]) -> None:
        log_faults(describe_faults(faults))
        await self.execute(*arm(self.layout, faults))

    # ---- Weights and biases ----

    def register_sites(self) -> list[tuple[RegisterSite, int]]:
        """Each layer's weights, and its biases if it has any."""
        layers = range(len(self.network.layers))
        return [(site, k) for k in layers for site in REGISTERS if 0 not in site.shape(self.design, k)]

    def stored(self, site: RegisterSite, k: int, index: Index) -> int:
        return int(site.stored(self.design, k)[index])

    def write_command(
        self, site: RegisterSite, k: int, index: Index, raw: int, copy: int = EVERY_COPY
    ) -> Command:
        return replace(Write(site, k, index, raw).command(self.layout), copy=copy)

    async def expect_word(self, site: RegisterSite, k: int, index: Index, raw: int, copy: int = 0) -> None:
        """A read command must return the same data that a write of `raw` carries."""
        write = self.write_command(site, k, index, raw, copy)
        await self.execute(replace(write, op=Op.READ, data=0))
        what = f"copy {copy}'s {site.form.format(k, *index)}, as read back,"
        expect(what, await self.read(Register.REPLY), write.data % (1 << 32))

    def find_visible_change(self) -> WordChange:
        """A random write to the last layer that shows in the outputs."""
        site, k = self.register_sites()[-1]
        for _ in range(_WRITE_ATTEMPTS):
            index = tuple(map(self.random_below, site.shape(self.design, k)))
            raw = int(random_words(site.format(self.network.layers[k]), (), self.rng))
            changed = with_words(self.design, site, k, index, raw)
            frame = self.frame()
            if self.predict(frame) != self.predict(frame, design=changed):
                break
        undo = self.write_command(site, k, index, self.stored(site, k, index))
        return WordChange(self.write_command(site, k, index, raw), undo, changed, frame)
