"""The link alone and four-state, a byte every 8 cycles. test_board.py runs it with the real host."""

import itertools
import random
import struct
import zlib

import cocotb
import pytest

from benches import cycle, drill_bench, parameter, start_clock, touched
from cases import conformance
from stuckat import Design
from stuckat.hardware.link.frames import END, ESC, Request, frame
from stuckat.rtl.commands import Command, Op
from stuckat.testbench.pins import known

IDENTITY = bytes([0xC0, 0xDB, 0xDC, 0xDD, *range(241, 250)])  # begins with the bytes that have a meaning
TAG, GAP = 0x89ABCDEF, 8


async def ask(dut, wire, beats=(), patience=20):
    """The reply's bytes, and what the network was told. The line is as fast as the link allows."""
    told, reply, beats = [], bytearray(), list(beats)
    ended = GAP * (len(wire) - 1)
    spoke, beat_due = ended, 0
    for now in itertools.count():
        events = ["reset"] * known(dut.net_rst)
        events += [known(dut.cfg_command)] if known(dut.cfg_valid) else []
        events += [("input", known(dut.in_data))] if known(dut.in_valid) else []
        assert not events or now % GAP == 2, "the network hears 2 cycles after a byte"
        told += events
        if known(dut.beat_ready):
            beats.pop(0)
            beat_due = now + random.choice([0, 9])
        ready = now >= spoke + GAP or not reply
        if known(dut.tx_valid) and ready:
            assert reply or now == ended + 6, "a reply begins 6 cycles after its request"
            assert len(reply) < 100, "the reply has no end"
            reply.append(known(dut.tx_data))
            spoke = now
        if now > spoke + patience:
            break
        arrives, offered = now % GAP == 0 and now <= ended, bool(beats) and now >= beat_due
        await cycle(
            dut,
            rx_valid=arrives,
            rx_data=wire[now // GAP] if arrives else random.choice([*IDENTITY[:4], 0]),
            tx_ready=ready,
            beat_valid=offered,
            beat=beats[0] if offered else 0,
        )
    assert not beats
    return bytes(reply), told


def request(op, body=b"", number=7):
    return frame(bytes([number, op]) + body)


def reply(commands, tag, body=b"", number=7):
    return frame(struct.pack("<BHI", number, commands, tag) + body)[1:]


async def reset(dut):
    for rst in (1, 1, 1, 0):
        await cycle(dut, rst=rst, rx_valid=0, rx_data=0, tx_ready=0, beat=0, beat_valid=0)
        assert [known(s) for s in (dut.net_rst, dut.cfg_valid, dut.in_valid, dut.tx_valid)] == [rst, 0, 0, 0]


def pattern(dut):
    """A request to run, and the inputs that it holds."""
    bits = parameter(dut, "IN_BITS")
    inputs = [random.getrandbits(bits) for _ in range(parameter(dut, "INPUTS"))]
    body = b"".join(value.to_bytes(-(-bits // 8), "little") for value in inputs)
    return request(Request.RUN, body), [("input", value) for value in inputs]


@cocotb.test()
async def obeys_each_request(dut):
    await start_clock(dut)
    await reset(dut)
    for number in (0xC0, 0xDB, 0x3F):
        expected = reply(0, TAG, IDENTITY, number)
        assert await ask(dut, request(Request.RESET, number=number)) == (expected, ["reset"])
    arm = Command(0xDB, Op.ARM, *(random.getrandbits(64) for _ in range(6)), data=0xDDDCDBC0)
    inverse = int(arm) ^ ((1 << 208) - 1)
    for count, (command, tag) in enumerate(
        [(int(arm), TAG), (inverse, TAG), (int(Command(op=Op.WRITE)), 0)], 1
    ):
        wire = request(Request.COMMAND, command.to_bytes(26, "little"))
        assert await ask(dut, wire) == (reply(count, tag), [command])
    tag = TAG ^ 0xFFFFFFFF
    assert await ask(dut, request(Request.SET_TAG, struct.pack("<I", tag))) == (reply(3, tag), [])
    bits = parameter(dut, "BEAT_BITS")
    for beats in ([1 << bits - 1 | 0xC0], [0xDB, random.getrandbits(bits - 1), (1 << bits) - 1]):
        wire, inputs = pattern(dut)
        body = b"".join(beat.to_bytes(-(-bits // 8), "little") for beat in beats)
        assert await ask(dut, wire, beats) == (reply(3, tag, body), inputs)
    assert await ask(dut, END + END) == (b"", [])
    # A network that gives no output holds up the reply, until the next request abandons it.
    wire, inputs = pattern(dut)
    assert await ask(dut, wire) == (reply(3, tag)[:7], inputs)
    assert await ask(dut, request(Request.RESET)) == (reply(0, tag, IDENTITY), ["reset", "reset"])
    await reset(dut)
    # The CRC of this request ends in a byte that needs escaping.
    number, value = next(
        (number, value)
        for number, value in itertools.product(range(256), repeat=2)
        if zlib.crc32(bytes([number, Request.SET_TAG, value, 0, 0, 0])) >> 24 == END[0]
    )
    wire = request(Request.SET_TAG, bytes([value, 0, 0, 0]), number)
    assert await ask(dut, wire) == (reply(0, value, number=number), [])


@cocotb.test()
async def obeys_only_whole_frames(dut):
    await start_clock(dut)
    await reset(dut)
    good, command = request(Request.SET_TAG, b"\xc0\x01\x02\x03"), request(Request.COMMAND, bytes(26))
    damaged = [
        good[:n] + change + good[n + 1 :]
        for n in range(1, len(good) - 1)
        for change in (b"", bytes([good[n] ^ 4]))
    ]
    for wire in (
        *damaged,
        *(good[:-1] + extra + END for extra in (b"\0", ESC)),
        *(request(1 << bit) for bit in range(2, 8)),
        request(Request.COMMAND),
        command[:9] + b"\1" + command[10:],
        b"\7" + END,
    ):
        assert await ask(dut, wire, patience=8) == (b"", ["reset"]), wire
    assert await ask(dut, command) == (reply(1, TAG), [0])


@pytest.mark.parametrize(("inputs", "in_bits", "beat_bits"), [(9, 17, 129), (1, 8, 16)])
def test_link(bench, inputs, in_bits, beat_bits):
    names = {"TAG": f"32'h{TAG:x}", "IDENTITY": f"104'h{IDENTITY[::-1].hex()}"}
    passed = bench("stuckat_link", INPUTS=inputs, IN_BITS=in_bits, BEAT_BITS=beat_bits, **names)
    assert passed == ["obeys_each_request", "obeys_only_whole_frames"]


@pytest.mark.long
def test_the_board_top_from_its_pins(folder):
    design = Design(conformance("relu-argmax")[0], lanes=1)
    run = drill_bench("link", design, touched(folder, "board/stuckat_link.v"))
    assert (run.problem, len(run.tests)) == (None, 4)
    assert run.result.counts["damaged_frames"] > 25
