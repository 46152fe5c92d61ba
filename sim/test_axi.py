"""An exported AXI wrapper, driven by cocotbext-axi and compared exactly with the golden model."""

import logging
import pickle
import random
from dataclasses import replace
from itertools import product
from pathlib import Path

import cocotb
import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamFrame,
    AxiStreamSink,
    AxiStreamSource,
)

from benches import SEED, WAVES, held_faults, mutant, random_signed
from cases import CODED, SCHEMES, random_network, raw_values
from mutation.networks import CASES
from stuckat import PLAIN, TMR, CheckError, Design, FixedLayer, FixedNetwork, Format, Redundancy, export
from stuckat.design.site import Part
from stuckat.design.sites import BIAS, REGISTERS, WEIGHT
from stuckat.faults.names import resolve
from stuckat.golden.model import run_design
from stuckat.rtl.commands import EVERY_COPY, Command, Op, arm, load
from stuckat.rtl.parameters import design_digest
from stuckat.testbench import Layout, run_bench
from stuckat.tools.process import run_tool

# The register map, as docs/axi.md gives it.
STATUS, CONTROL, INFERENCES, BAD_FRAMES, OUTVOTES, CORRECTIONS, FAILURES = range(0x18, 0x34, 4)
LAST_READ, LAST_OUTVOTED, REPLY, COMMAND, END = 0x34, 0x38, 0x3C, 0x40, 0x5C
PENDING, IDLE, CORRECTED, UNCORRECTABLE, OUTVOTED, REFUSED = (1 << n for n in range(6))
HOLD, CLEAR = 1, 2

axi_test = cocotb.test(timeout_time=1, timeout_unit="ms")  # a hang is a failure


def pauses(longest):
    while True:
        yield from [False] * random.randint(1, 6)
        yield from [True] * random.choice([0, 1, 1, 2, 3, random.randint(0, longest)])


def with_word(design, site, k, index, raw):
    values, layers = site.stored(design, k).copy(), list(design.network.layers)
    values[index] = raw
    layers[k] = replace(layers[k], **{"weights" if site is WEIGHT else "bias": values})
    return Design(replace(design.network, layers=layers), design.redundancy, lanes=design.lanes)


class Host:
    """The three buses, and the design that the memories should hold."""

    design = None  # the memories outlast a reset, and so a test

    def __init__(self, dut):
        exported, *sizes = pickle.loads(Path("design.pickle").read_bytes())
        Host.design = Host.design or exported
        self.dut, self.layout = dut, Layout(exported, *sizes)
        self.network, self.scheme = exported.network, exported.redundancy
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)

    @classmethod
    async def start(cls, dut):
        self = cls(dut)
        dut.aresetn.value = 0
        Clock(dut.aclk, 10, "ns").start(start_high=False)
        await ClockCycles(dut.aclk, 2)
        timing = dut.aclk, dut.aresetn, False
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), *timing, byte_lanes=1)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), *timing, byte_lanes=1)
        self.lite = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), *timing)
        await self.reset()
        cocotb.start_soon(self.watch_stalls())
        return self

    async def reset(self):
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 2)
        self.dut.aresetn.value = 1
        await RisingEdge(self.dut.aclk)

    async def watch_stalls(self):
        dut, stalled = self.dut, None
        signals = dut.m_axis_tvalid, dut.m_axis_tdata, dut.m_axis_tuser, dut.m_axis_tlast
        while True:
            await RisingEdge(dut.aclk)
            if stalled:
                assert [signal.value for signal in signals] == stalled, "a stalled output changed"
            waits = dut.m_axis_tvalid.value and not dut.m_axis_tready.value and dut.aresetn.value
            stalled = [signal.value for signal in signals] if waits else None

    def jitter_streams(self):
        self.source.set_pause_generator(pauses(10))
        self.sink.set_pause_generator(pauses(3 * self.layout.cycles))

    def jitter_bus(self):
        writes, reads = self.lite.write_if, self.lite.read_if
        for channel in (
            writes.aw_channel,
            writes.w_channel,
            writes.b_channel,
            reads.ar_channel,
            reads.r_channel,
        ):
            channel.set_pause_generator(pauses(5))

    async def wait(self, inferences):
        await ClockCycles(self.dut.aclk, inferences * self.layout.cycles)

    # ---- Streams ----

    def frame(self, beats=None):
        return [random_signed(self.network.input_format.bits) for _ in range(beats or self.network.inputs)]

    def send(self, frames):
        """The bits above an input are noise."""
        bits, spare = self.network.input_format.bits, -self.network.input_format.bits % 8
        for frame in frames:
            beats = [raw % (1 << bits) | random.getrandbits(spare) << bits for raw in frame]
            self.source.send_nowait(AxiStreamFrame(beats))
        return frames

    async def receive(self):
        frame = await self.sink.recv(compact=False)
        return list(zip(frame.tdata, frame.tuser, strict=True))

    def expected(self, frame, faults=(), design=None):
        """The (tdata, tuser) of each beat."""
        network, width = self.network, -(-self.layout.out_bits // 8) * 8
        x = (frame + [0] * network.inputs)[: network.inputs]
        run, beats = run_design(design or self.design, np.array([x]), faults), []
        framing = (len(frame) < network.inputs) << 3 | (len(frame) > network.inputs) << 4
        for n in range(network.outputs):
            decision = int(network.decide(run.accumulators[:, : n + 1])[0, -1])
            flags = int(run.flags[0, 0]) if n == network.outputs - 1 else 0
            user = decision << 8 | framing | bool(run.disagree[0, n]) << 2 | flags & 3 | (flags & 4) << 3
            beats.append((int(run.outputs[0, n]) % (1 << width), user))
        return beats

    async def check(self, frames, faults=()):
        for frame in self.send(frames):
            assert await self.receive() == self.expected(frame, faults), (frame, faults)

    def telling_frame(self, faults=(), design=None):
        """One whose outputs show the change."""
        frames = (self.frame() for _ in range(200))
        return next(f for f in frames if self.expected(f) != self.expected(f, faults, design))

    # ---- Registers ----

    async def read(self, address):
        answer = await self.lite.read(address, 4)
        assert answer.resp == AxiResp.OKAY
        return int.from_bytes(answer.data, "little")

    async def write(self, address, value):
        assert (await self.lite.write(address, value.to_bytes(4, "little"))).resp == AxiResp.OKAY

    async def offer(self, command):
        return (await self.lite.write(COMMAND, bytes(command))).resp

    async def settle(self):
        while await self.read(STATUS) & PENDING:
            pass

    async def give(self, *commands):
        for command in commands:
            assert await self.offer(command) == AxiResp.OKAY, command
            await self.settle()

    def access(self, op, site, k, index, raw=0, copy=EVERY_COPY):
        part, row, lane = site.address(self.layout.geometry, k, index)
        return Command(copy, op, part, 0, k, lane, row, data=raw)

    def arming(self, faults):
        return arm(replace(self.layout, design=self.design), faults)

    async def fetch(self, *place, copy=0):
        await self.give(self.access(Op.READ, *place, copy=copy))
        return (await self.read(REPLY) ^ 1 << 31) - (1 << 31)

    def places(self):
        for site, k in product(REGISTERS, range(len(self.network.layers))):
            yield from ((site, k, index) for index in np.ndindex(site.shape(self.design, k)))

    def stored(self, site, k, index):
        return int(site.stored(self.design, k)[index])

    def change(self):
        """A write that flips the sign of a bias of the last layer, the design after it, and a frame that shows it."""
        k = self.network.last
        place, top = (BIAS, k, (0,)), self.network.layers[k].bias_format.max
        raw = random.randint(top // 2, top) * (1 if self.stored(*place) < 0 else -1)
        after = with_word(self.design, *place, raw)
        return self.access(Op.WRITE, *place, raw), after, self.telling_frame(design=after)

    async def counts(self):
        return [await self.read(address) for address in range(INFERENCES, REPLY, 4)]


@axi_test
async def encodings(dut):
    """Each word reads back as it is written, and an output that is not signed is zero-extended."""
    host = await Host.start(dut)
    network = host.network
    for write in load(replace(host.layout, design=host.design)):
        await host.give(replace(write, op=Op.READ, copy=0))
        assert await host.read(REPLY) == write.data % (1 << 32)
    raw = raw_values(np.random.default_rng(0), network.input_format, (12, network.inputs))
    host.send(network.input_format.word(raw).tolist())
    for outputs in run_design(host.design, raw).outputs:
        words = (outputs % (1 << len(dut.m_axis_tdata))).tolist()
        assert [data for data, _ in await host.receive()] == words


@axi_test
async def identity(dut):
    host = await Host.start(dut)
    layout, network = host.layout, host.network
    assert (await host.lite.read(0, 12)).data == b"stuk" + design_digest(layout)
    sizes = layout.copies << 24 | layout.slots << 12 | layout.lanes
    words = [await host.read(address) for address in range(0x0C, END, 4)]
    assert words == [network.inputs, network.outputs, sizes, IDLE, *[0] * 16]
    for port, bits in ((dut.s_axis_tdata, network.input_format.bits), (dut.m_axis_tdata, layout.out_bits)):
        assert len(port) % 8 == 0 and 0 <= len(port) - bits < 8
    assert len(dut.m_axis_tuser) == 16


@axi_test
async def framing(dut):
    """Good, short and long frames in every order: first back to back, and then with gaps and stalls."""
    host = await Host.start(dut)
    n = host.network.inputs
    lengths = [*sum(product((max(n - 1, 1), n, n + 1), repeat=2), ()), 1, n, 2 * n, n, 3 * n + 1, n]
    for _ in range(2):
        await host.check([host.frame(beats) for beats in lengths])
        host.jitter_streams()
    await host.wait(2)
    assert host.sink.empty() and await host.read(STATUS) == IDLE
    assert await host.counts() == [2 * len(lengths), 2 * sum(beats != n for beats in lengths), 0, 0, 0, 0, 0]


@axi_test
async def words_are_read_and_written(dut):
    host = await Host.start(dut)
    host.jitter_bus()
    for site, k in product(REGISTERS, range(len(host.network.layers))):
        format, shape = site.format(host.network.layers[k]), site.shape(host.design, k)
        for index, raw in (
            (tuple(size - 1 for size in shape), format.min),
            ((0,) * len(shape), random.randint(1, format.max)),
        ):
            copy = random.randrange(host.layout.copies)
            assert await host.fetch(site, k, index, copy=copy) == host.stored(site, k, index)
            await host.give(host.access(Op.WRITE, site, k, index, raw))
            Host.design = with_word(host.design, site, k, index, raw)
            assert await host.fetch(site, k, index, copy=copy) == raw
    await host.check([host.frame() for _ in range(4)])
    assert await host.counts() == [4, 0, 0, 0, 0, 0, 0]

    place, last = (WEIGHT, 0, (0, 0)), host.layout.copies - 1
    await host.give(host.access(Op.WRITE, *place, -1, copy=last))
    copies = [await host.fetch(*place, copy=copy) for copy in range(last + 1)]
    assert copies == [host.stored(*place)] * last + [-1]
    await host.give(host.access(Op.WRITE, *place, host.stored(*place)))


@axi_test
async def faults_are_armed_and_disarmed(dut):
    host = await Host.start(dut)
    rng = np.random.default_rng(random.getrandbits(32))
    for _ in range(4):
        faults = resolve(
            host.design, held_faults(rng, replace(host.layout, design=host.design), host.layout.slots)
        )
        await host.give(*host.arming(faults))
        await host.check([host.frame(), host.frame()], faults)
    faults = resolve(host.design, ["layer1.node[0]=1"])
    for disarm in (lambda: host.give(Command()), host.reset):
        await host.give(*host.arming(faults))
        frame = host.telling_frame(faults)
        await host.check([frame], faults)
        await disarm()
        await host.check([frame])


@axi_test
async def errors_are_counted_and_placed(dut):
    host = await Host.start(dut)
    copy = host.layout.copies - 1
    for (site, k, index), bits in product([(WEIGHT, 1, (2, 3)), (BIAS, 1, (1,))], ([4], [4, 5])):
        name = f"copy{copy}.layer{k}.{site.name}{list(index)}".replace(" ", "")
        faults = resolve(host.design, [f"{name}.bit{bit}=flip" for bit in bits])
        frames = [host.frame() for _ in range(3)]
        await host.give(*host.arming(faults))
        await host.check(frames, faults)
        outvotes = np.count_nonzero(run_design(host.design, np.array(frames), faults).disagree)
        corrected, failed = (host.scheme.ecc and len(bits) == n for n in (1, 2))
        place = failed << 31 | (site is BIAS) << 30 | copy << 24 | host.layout.address(k, site.name, index)[0]
        counts = [3, 0, outvotes, 3 * corrected, 3 * failed, place * host.scheme.ecc, copy * bool(outvotes)]
        status = IDLE | CORRECTED * corrected | UNCORRECTABLE * failed | OUTVOTED * bool(outvotes)
        if site is BIAS:
            assert bool(outvotes) == (host.scheme.vote and not corrected)
        if not failed:  # a read passes the saboteur and the decoder, and is not counted
            flipped = 0 if corrected else sum(1 << bit for bit in bits)
            assert await host.fetch(site, k, index, copy=copy) == host.stored(site, k, index) ^ flipped
        assert (await host.counts(), await host.read(STATUS)) == (counts, status)
        await host.write(CONTROL, CLEAR)
        assert (await host.counts(), await host.read(STATUS)) == ([0] * 7, IDLE)


@axi_test
async def commands_fall_between_inferences(dut):
    """A write, a read and a poll run at random times in traffic that never ends."""
    host = await Host.start(dut)
    host.jitter_bus()

    async def poll():
        while True:
            await ClockCycles(dut.aclk, random.randint(1, 40))
            assert await host.read(0x0C) == host.network.inputs

    async def meddle(command):
        await ClockCycles(dut.aclk, random.randint(1, 2 * host.layout.cycles))
        await host.give(command)
        applied = await host.read(INFERENCES)
        place = random.choice([place for place in host.places() if place[0] is WEIGHT])
        assert await host.fetch(*place) == host.stored(*place)
        return applied

    cocotb.start_soon(poll())
    for n in range(6):
        if n == 2:
            host.jitter_streams()
        command, after, frame = host.change()
        old, new = host.expected(frame), host.expected(frame, design=after)
        await host.write(CONTROL, CLEAR)
        meddler, got = cocotb.start_soon(meddle(command)), []
        host.send([frame] * 2)
        while not meddler.done():
            host.send([frame])
            got.append(await host.receive())
        got += [await host.receive() for _ in range(2)]
        before = got.count(old)
        assert got == [old] * before + [new] * (len(got) - before)
        assert 0 < before <= meddler.result() < len(got)
        Host.design = after


@axi_test
async def a_blocked_stream_delays_a_command_and_not_the_bus(dut):
    host = await Host.start(dut)
    for blocked, inside in ((host.source, 1), (host.sink, 1 + (host.network.outputs == 1))):
        command, after, frame = host.change()
        host.sink.pause = blocked is host.sink
        host.send([frame] * 3)
        await RisingEdge(dut.s_axis_tvalid)
        blocked.pause = True
        await host.wait(3)
        assert await host.offer(command) == AxiResp.OKAY
        await host.wait(2)
        assert await host.read(STATUS) == PENDING
        assert await host.offer(replace(command, data=0)) == AxiResp.SLVERR
        assert await host.read(STATUS) == PENDING | REFUSED
        blocked.pause = False
        designs = [host.design] * inside + [after] * (3 - inside)
        assert [await host.receive() for _ in designs] == [host.expected(frame, (), d) for d in designs]
        Host.design = after
        await host.give(Command())


@axi_test
async def a_command_that_lost_a_word_is_refused(dut):
    host = await Host.start(dut)
    command, _, frame = host.change()
    host.sink.pause = True
    host.send([frame])
    await host.wait(2)
    assert await host.offer(Command()) == AxiResp.OKAY
    assert (await host.lite.write(COMMAND, bytes(command)[:4])).resp == AxiResp.SLVERR
    host.sink.pause = False
    assert await host.receive() == host.expected(frame)
    await host.settle()
    assert (await host.lite.write(COMMAND + 4, bytes(command)[4:])).resp == AxiResp.SLVERR
    assert await host.fetch(BIAS, host.network.last, (0,)) == host.stored(BIAS, host.network.last, (0,))


@axi_test
async def hold_keeps_frames_back(dut):
    host = await Host.start(dut)
    command, after, frame = host.change()
    await host.write(CONTROL, HOLD)
    host.send([frame])
    await host.wait(2)
    for n, byte in enumerate(bytes(command)):  # which also tries the strobes
        assert (await host.lite.write(COMMAND + n, bytes([byte]))).resp == AxiResp.OKAY
    await host.wait(2)
    assert (await host.lite.read(COMMAND, 26)).data == bytes(command)
    assert host.sink.empty() and (await host.read(CONTROL), await host.read(STATUS)) == (HOLD, IDLE)
    await host.write(CONTROL, 0)
    Host.design = after
    assert await host.receive() == host.expected(frame)


@axi_test
async def a_reset_abandons_all_but_the_memories(dut):
    host = await Host.start(dut)
    command, _, frame = host.change()
    host.sink.pause = True
    host.send([host.frame(1), host.frame(3 * host.network.inputs)])
    await host.wait(3)
    assert await host.offer(command) == AxiResp.OKAY
    host.source.clear()
    await host.reset()
    host.sink.pause = False
    await host.check([frame])
    assert (await host.counts(), await host.read(STATUS)) == ([1, 0, 0, 0, 0, 0, 0], IDLE)


@axi_test
async def what_does_not_exist_is_refused(dut):
    host = await Host.start(dut)
    layout, network = host.layout, host.network
    for address in (END, 0x80, 0x80 + CONTROL, 0xC0, 0xFC):
        answer = await host.lite.read(address, 4)
        assert (answer.resp, answer.data) == (AxiResp.SLVERR, bytes(4))
    for address in (0, STATUS, INFERENCES, REPLY, END, 0x80 + CONTROL, 0xD8, 0xFC):
        assert (await host.lite.write(address, b"\xff" * 4)).resp == AxiResp.SLVERR
    assert await host.read(STATUS) == IDLE

    rows, units, last = layout.geometry.first_row, network.first_unit, network.last
    write = host.access(Op.WRITE, WEIGHT, 0, (0, 0), ~host.stored(WEIGHT, 0, (0, 0)))
    anywhere = [{"row": rows[-1], "layer": last}, {"row": 1 << 23}, {"lane": layout.lanes}, {"lane": 1 << 15}]
    anywhere += [{"copy": layout.copies}, {"part": 3}, {"part": Part.BIASES, "lane": 1}]
    anywhere += [{"part": Part.BIASES, "row": units[-1], "layer": last}]
    stored = [{"layer": 1}, {"layer": 1 << 15}, {"row": rows[1]}, {"part": Part.NODES}]
    bad = [
        *(replace(write, op=op, **fields) for op in (Op.WRITE, Op.READ, Op.ARM) for fields in anywhere),
        *(replace(write, **fields) for fields in stored),
        replace(write, op=Op.ARM, slot=layout.slots),
        replace(write, op=Op.ARM, part=Part.NODES, row=units[-1]),
        replace(write, op=Op.ARM_NEGATE, part=Part.NODES),
        replace(write, op=5),
    ]
    for command in bad:
        assert await host.offer(command) == AxiResp.SLVERR, command
        assert await host.read(STATUS) == IDLE | REFUSED
    assert await host.fetch(WEIGHT, 0, (0, 0)) == host.stored(WEIGHT, 0, (0, 0))
    assert await host.read(STATUS) == IDLE
    await host.check([host.frame() for _ in range(3)])


def network_of(sizes, bits, decision):
    """`bits` are those of the values, and then of each layer's words. Outputs seldom saturate."""
    rng, values, layers = np.random.default_rng(SEED), Format(bits[0], bits[0] - 1), []
    for k, width in enumerate(bits[1:]):
        words, is_last = Format(width, width - 1), k == len(bits) - 2
        weights = rng.integers(words.min, words.max + 1, (sizes[k + 1], sizes[k] + 1))
        output = Format(bits[0] + 3, bits[0] - 1) if is_last else values
        formats = {"weight_format": words, "bias_format": words, "output_format": output}
        layers.append(FixedLayer(weights[:, 1:], weights[:, 0], "linear", **formats))
    return FixedNetwork(layers, decision, input_format=values)


ODD = network_of((3, 4, 3), (7, 11, 9), "argmax")
STREAMS = "identity|framing|words|reset"
#: A network, its protection, lanes and slots; and which tests to run on it, and how many those are.
DESIGNS = {
    "plain": (ODD, PLAIN, 3, 2, None, 12),
    "ecc": (ODD, Redundancy(ecc=True), 2, 2, None, 12),
    "tmr": (network_of((2, 4, 3), (13, 8, 8), "sign"), TMR, 1, 2, None, 12),
    "tmr and ecc": (ODD, Redundancy(3, vote=True, ecc=True), 2, 3, "identity|words|faults|errors", 4),
    "row ecc and all sites": (ODD, Redundancy(ecc_row=True), 3, 3, "identity|words|faults", 3),
    "self-check": (ODD, Redundancy(self_check=True), 2, 2, "words|faults", 2),
    "one output": (
        network_of((4, 1), (16, 24), "sign"),
        Redundancy(3),
        1,
        0,
        f"{STREAMS}|between|blocked|exist",
        7,
    ),
    "one input": (network_of((1, 2, 1), (21, 32, 6), "sign"), Redundancy(triplicate=(3,)), 4, 0, STREAMS, 4),
    "int8": (CASES["int8"][0], PLAIN, 2, 0, "encodings", 1),
    "low-bit": (CASES["low-bit"][0], Redundancy(ecc=True), 2, 0, "encodings", 1),
}


def sources(folder):
    return [folder / name for name in (folder / "files.f").read_text().split()]


def simulate(folder, name, tests, hdl=None):
    network, scheme, lanes, slots, *_ = DESIGNS[name]
    all_sites = "all sites" in name
    export(
        network,
        folder,
        redundancy=scheme,
        lanes=lanes,
        slots=slots,
        all_sites=all_sites,
        axi=True,
        vectors=1,
        hdl=hdl,
    )
    (folder / "design.pickle").write_bytes(
        pickle.dumps((Design(network, scheme, lanes=lanes), lanes, slots, all_sites))
    )
    return run_bench(
        sources(folder), "stuckat_axi_top", "test_axi", folder, test_filter=tests, seed=SEED, waves=WAVES
    )


@pytest.mark.parametrize("name", DESIGNS)
def test_the_wrapper(folder, name):
    *_, tests, count = DESIGNS[name]
    assert len(simulate(folder, name, tests)) == count


@pytest.mark.parametrize(
    ("module", "old", "new", "test"),
    [
        ("registers", "waiting && idle;", "waiting;", "blocked"),
        ("frames", "else if (finished) older <= newer;", "", "framing"),
    ],
    ids=["a command does not wait", "a flag is on the wrong frame"],
)
def test_a_planted_bug_is_caught(folder, tmp_path, module, old, new, test):
    with pytest.raises(CheckError, match=f"{test}.* did not pass"):
        simulate(folder, "one output", test, mutant(tmp_path, f"axi/stuckat_axi_{module}.v", old, new))


@pytest.mark.parametrize("n", range(8))
def test_it_is_clean_under_verilator(folder, n):
    scheme = (*SCHEMES, *CODED)[n]
    export(random_network(n)[0], folder, redundancy=scheme, lanes=n % 3 + 1, slots=n % 4, axi=True, vectors=1)
    command = ["verilator", "--lint-only", "-Wall", "--top-module", "stuckat_axi_top", *sources(folder)]
    assert [
        line for line in run_tool(command, folder, timeout=120).splitlines() if line.startswith("%")
    ] == []


def test_yosys_elaborates_it_without_latches_or_loose_wires(folder):
    export(ODD, folder, redundancy=CODED[2], lanes=2, slots=1, axi=True, vectors=1)
    script = "hierarchy -check -top stuckat_axi_top; proc; opt_clean; check -assert; select -assert-none t:$*latch*"
    log = run_tool(["yosys", "-p", script, *sources(folder)], folder, timeout=300)
    assert "Found and reported 0 problems" in log
