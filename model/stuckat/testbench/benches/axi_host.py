"""The host of the AXI wrapper: its three buses through cocotbext-axi, and what the model says of each frame."""

import logging
from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple, Self, TypeVar

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, RisingEdge, SimTimeoutError, with_timeout
from cocotbext import axi

from stuckat.arrays import Array
from stuckat.faults.names import listed
from stuckat.rtl import commands
from stuckat.rtl.beats import running_decisions
from stuckat.rtl.commands import EVERY_COPY, Command, Op, Write
from stuckat.rtl.streams import HUNG, UNSTEADY
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.fixedpoint.formats import Encoding
from stuckat.spec.golden import run_design
from stuckat.spec.redundancy.codes import ALARM, CORRECTED, UNCORRECTABLE
from stuckat.spec.sites.catalog import REGISTERS
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index
from stuckat.testbench.benches.bench import OwnBench, findings, orders
from stuckat.testbench.benches.stimulus import random_words, with_words
from stuckat.testbench.cycles import CycleCounter, wait_cycles
from stuckat.testbench.injector import log_faults
from stuckat.testbench.pins import known
from stuckat.testbench.top_bfm import CLOCK_NS

_Result = TypeVar("_Result")
_BUS_PATIENCE = 2000  # cycles
_SEARCHES = 40  # for a write that changes an output
_LEAST_SHARE_TO_JITTER = (
    0.2  # random pauses wake Python in every cycle, which a large network has too many of
)

#: Each valid that the host drives, and the lines that mean nothing without it.
_QUALIFIED = {
    "s_axis_tvalid": ("s_axis_tdata", "s_axis_tlast"),
    "s_axil_awvalid": ("s_axil_awaddr",),
    "s_axil_wvalid": ("s_axil_wdata", "s_axil_wstrb"),
    "s_axil_arvalid": ("s_axil_araddr",),
}

#: A beat's `tdata` and `tuser`.
Beat = tuple[int, int]


class Register(IntEnum):
    """As docs/axi.md gives them."""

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


class Change(NamedTuple):
    """A write, the one that undoes it, the design after it, and a frame that shows it if any was found."""

    write: Command
    undo: Command
    design: Design
    frame: Array


def expect(what: str, seen: object, due: object) -> None:
    assert seen == due, f"{what} is {seen!r} in the RTL, and should be {due!r}"


class AxiHost(OwnBench):
    def __init__(self, dut: Any) -> None:
        super().__init__(dut)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        timing = dut.aclk, dut.aresetn, False
        self.source = axi.AxiStreamSource(axi.AxiStreamBus.from_prefix(dut, "s_axis"), *timing, byte_lanes=1)
        self.sink = axi.AxiStreamSink(axi.AxiStreamBus.from_prefix(dut, "m_axis"), *timing, byte_lanes=1)
        self.lite = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axil"), *timing)
        self.can_jitter = orders().share >= _LEAST_SHARE_TO_JITTER
        # The cycles in which any frame must have come, whatever the pauses.
        self._patience = 60 * self.layout.cycles + 200 * (self.network.inputs + self.network.outputs)

    @classmethod
    async def start(cls, dut: Any) -> Self:
        dut.aresetn.value = 0
        Clock(dut.aclk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)
        await wait_cycles(dut.aclk, 2)
        host = cls(dut)
        await host.reset()
        cocotb.start_soon(host._watch_stalls())
        for valid, lines in _QUALIFIED.items():
            cocotb.start_soon(host._fill_gaps(dut[valid], [dut[name] for name in lines]))
        return host

    async def reset(self) -> None:
        self.dut.aresetn.value = 0
        await self.wait(2)
        self.dut.aresetn.value = 1
        await self.wait(1)
        log_faults(None)

    async def wait(self, cycles: int) -> None:
        await wait_cycles(self.dut.aclk, cycles)

    async def within(self, cycles: int, what: str, waiting: Awaitable[_Result]) -> _Result:
        async def waited() -> _Result:
            return await waiting

        try:
            return await with_timeout(waited(), cycles * CLOCK_NS, "ns")
        except SimTimeoutError:
            raise AssertionError(f"{HUNG}: no {what} for {cycles} cycles") from None

    async def _fill_gaps(self, valid: Any, lines: list[Any]) -> None:
        """Invert the lines as each gap begins, as AXI allows. cocotbext-axi would leave them quiet."""
        while True:
            await FallingEdge(valid)
            await FallingEdge(self.dut.aclk)
            for line in lines if not known(valid) else ():
                line.value = ~line.value

    # ---- Streams ----

    async def _watch_stalls(self) -> None:
        dut, clock = self.dut, CycleCounter(self.dut.aclk)
        outputs = [dut.m_axis_tvalid, dut.m_axis_tdata, dut.m_axis_tuser, dut.m_axis_tlast]
        stalled = None
        while True:
            await clock.tick()
            beat = list(map(known, outputs)) if known(dut.m_axis_tvalid) else None
            assert stalled in (None, beat), f"{UNSTEADY}, from {stalled} to {beat}"
            stalled = beat if known(dut.aresetn) and not known(dut.m_axis_tready) else None
            if beat is None:
                await clock.sleep(self._patience, [dut.m_axis_tvalid])
            elif stalled:
                await clock.sleep(self._patience, [*outputs, dut.m_axis_tready, dut.aresetn])

    def _pauses(self, longest: int) -> Iterator[bool]:
        while True:
            yield from [False] * (1 + self.below(6))
            yield from [True] * [0, 1, 1, 2, 3, self.below(longest + 1)][self.below(6)]

    def jitter_streams(self) -> None:
        if self.can_jitter:
            cycles = self.layout.cycles
            self.source.set_pause_generator(self._pauses(10))
            self.sink.set_pause_generator(self._pauses(min(3 * cycles, 12 * cycles // self.network.outputs)))

    def jitter_bus(self) -> None:
        writes, reads = self.lite.write_if, self.lite.read_if
        channels = (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel)
        for channel in channels if self.can_jitter else ():
            channel.set_pause_generator(self._pauses(5))

    def frame(self, beats: int | None = None) -> Array:
        """Raw inputs: by default a pattern's worth."""
        count = beats or self.network.inputs
        return self.patterns(-(-count // self.network.inputs)).reshape(-1)[:count]

    def send(self, *frames: Array) -> None:
        """The bits above an input are noise."""
        format = self.network.input_format
        for frame in frames:
            noise = self.rng.integers(1 << -format.bits % 8, size=len(frame))
            self.source.send_nowait(axi.AxiStreamFrame((format.word(frame) | noise << format.bits).tolist()))

    async def receive(self) -> list[Beat]:
        frame = await self.within(self._patience, "output frame", self.sink.recv(compact=False))
        findings.counts.update(inferences=1, axi_frames=1)
        return list(zip(frame.tdata, frame.tuser, strict=True))

    async def stall_last_beat(self) -> None:
        """Take all of the next output frame but its last beat, and wait until that is on offer."""
        dut = self.dut

        async def offered() -> None:
            for _ in range(self.network.outputs - 1):
                await RisingEdge(dut.m_axis_tvalid)
                await RisingEdge(dut.aclk)
            self.sink.pause = True
            await RisingEdge(dut.m_axis_tvalid)

        await self.within(self._patience, "output frame", offered())

    def expected(
        self, frame: Array, faults: Sequence[Fault] = (), design: Design | None = None
    ) -> list[Beat]:
        network, inputs = self.network, self.network.inputs
        padding = network.input_format.of_word(np.zeros(inputs, np.int64))
        run = run_design(design or self.design, np.hstack([frame, padding])[None, :inputs], faults)
        flags = int(run.flags[0, 0])
        user = running_decisions(self.layout, run.accumulators, run.outputs)[0].astype(np.int64) << 8
        user |= (len(frame) > inputs) << 4 | (len(frame) < inputs) << 3 | (run.disagree[0] != 0) << 2
        user[-1] |= bool(flags & ALARM) << 5 | flags & (CORRECTED | UNCORRECTABLE)
        format = network.layers[-1].output_format
        is_signed = format.encoding is Encoding.SIGNED
        words = (
            run.outputs[0] % (1 << len(self.dut.m_axis_tdata)) if is_signed else format.word(run.outputs[0])
        )
        return list(zip(words.tolist(), user.tolist(), strict=True))

    async def expect_frame(
        self, frame: Array, faults: Sequence[Fault] = (), design: Design | None = None
    ) -> None:
        what = f"with {listed(faults)}, the (tdata, tuser) for an input frame of {len(frame)} beats"
        expect(what, await self.receive(), self.expected(frame, faults, design))

    async def check(self, frames: Sequence[Array], faults: Sequence[Fault] = ()) -> None:
        self.send(*frames)
        for frame in frames:
            await self.expect_frame(frame, faults)

    def expect_alarm(self, frames: Sequence[Array], faults: Sequence[Fault]) -> None:
        """Under self-check: high just if one of these whole frames has failed a check since the reset."""
        if self.design.redundancy.self_check:
            flags = run_design(self.design, np.array(frames), faults).flags
            expect("the alarm", known(self.dut.alarm), int((flags & ALARM).any()))

    # ---- Registers ----

    async def try_read(self, address: int, length: int = 4) -> tuple[bool, bytes]:
        """Whether the bus said OKAY, and the data."""
        answer = await self.within(_BUS_PATIENCE, "answer to a read", self.lite.read(address, length))
        return self._is_okay(answer), bytes(answer.data)

    async def try_write(self, address: int, data: bytes) -> bool:
        return self._is_okay(
            await self.within(_BUS_PATIENCE, "answer to a write", self.lite.write(address, data))
        )

    def _is_okay(self, answer: Any) -> bool:
        assert answer.resp in (axi.AxiResp.OKAY, axi.AxiResp.SLVERR), f"the RTL answered {answer.resp.name}"
        findings.counts["axi_accesses"] += 1
        return bool(answer.resp == axi.AxiResp.OKAY)

    async def read(self, address: int) -> int:
        is_okay, data = await self.try_read(address)
        assert is_okay, f"the RTL refused a read of {address:#x}"
        return int.from_bytes(data, "little")

    async def control(self, value: int) -> None:
        is_okay = await self.try_write(Register.CONTROL, int(value).to_bytes(4, "little"))
        assert is_okay, "the RTL refused a write to its control register"

    async def expect_status(self, due: Status) -> None:
        expect("the status", Status(await self.read(Register.STATUS)), due)

    async def expect_counts(self, due: Counts) -> None:
        seen = [await self.read(address) for address in range(Register.INFERENCES, Register.REPLY, 4)]
        expect("the tally", Counts(*seen), due)

    async def offer(self, command: Command, *, is_taken: bool = True) -> None:
        is_okay = await self.try_write(Register.COMMAND, bytes(command))
        assert is_okay == is_taken, f"the RTL {'took' if is_okay else 'refused'} {command}"

    async def settle(self) -> None:
        async def poll() -> None:
            while await self.read(Register.STATUS) & Status.PENDING:
                await self.wait(self.layout.cycles // 32)

        await self.within(2 * self._patience, "end of a pending command", poll())

    async def give(self, *sequence: Command) -> None:
        for command in sequence:
            await self.offer(command)
            await self.settle()

    async def inject(self, faults: Sequence[Fault]) -> None:
        log_faults(listed(faults))
        await self.give(*commands.arm(self.layout, faults))

    # ---- Weights and biases ----

    def stores(self) -> list[tuple[RegisterSite, int]]:
        """Each layer's weights, and its biases if it has any."""
        layers = range(len(self.network.layers))
        return [(site, k) for k in layers for site in REGISTERS if 0 not in site.shape(self.design, k)]

    def stored(self, site: RegisterSite, k: int, index: Index) -> int:
        return int(site.stored(self.design, k)[index])

    def writing(self, site: RegisterSite, k: int, index: Index, raw: int, copy: int = EVERY_COPY) -> Command:
        return replace(Write(site, k, index, raw).command(self.layout), copy=copy)

    async def expect_word(self, site: RegisterSite, k: int, index: Index, raw: int, copy: int = 0) -> None:
        """A word reads back as it is written."""
        write = self.writing(site, k, index, raw, copy)
        await self.give(replace(write, op=Op.READ, data=0))
        what = f"copy {copy}'s {site.form.format(k, *index)}, as read back,"
        expect(what, await self.read(Register.REPLY), write.data % (1 << 32))

    def change(self) -> Change:
        """Of a word of the last layer."""
        site, k = self.stores()[-1]
        for _ in range(_SEARCHES):
            index = tuple(map(self.below, site.shape(self.design, k)))
            raw = int(random_words(site.format(self.network.layers[k]), (), self.rng))
            changed, frame = with_words(self.design, site, k, index, raw), self.frame()
            if self.expected(frame) != self.expected(frame, design=changed):
                break
        undo = self.writing(site, k, index, self.stored(site, k, index))
        return Change(self.writing(site, k, index, raw), undo, changed, frame)
