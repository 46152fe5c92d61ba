"""The link alone and four-state, a byte at a time. test_board.py runs it with the real host."""

import struct

import cocotb
from cocotb.triggers import RisingEdge

from benches import cycle, start_clock
from stuckat.link.frames import END, Request, frame, unframe
from stuckat.testbench.monitor import known

IDENTITY = bytes([0xC0, 0xDB, *range(11)])  # begins with both bytes that need escaping


async def ask(dut, wire):
    """The reply's content, and what the network was told."""
    told, reply = [], bytearray()
    for step in range(2 * len(wire) + 80):
        dut.rx_valid.value = step % 2 == 0 and step < 2 * len(wire)
        dut.rx_data.value, dut.tx_ready.value = wire[min(step // 2, len(wire) - 1)], step % 2
        await RisingEdge(dut.clk)
        told += ["reset"] * known(dut.net_rst)
        told += [
            known(signal)
            for valid, signal in ((dut.cfg_valid, dut.cfg_command), (dut.in_valid, dut.in_data))
            if known(valid)
        ]
        reply += bytes([known(dut.tx_data)] if known(dut.tx_valid) and step % 2 else [])
    return unframe(bytes(reply).removesuffix(END)), told


@cocotb.test()
async def obeys_only_whole_frames(dut):
    await start_clock(dut)
    for rst in (1, 1, 0, 0):
        await cycle(dut, rst=rst, rx_valid=0, beat=0x8C0, beat_valid=1)

    def head(commands, tag):
        return struct.pack("<BHI", 7, commands, tag)

    command = frame(bytes([7, Request.COMMAND]) + (0xDBC0).to_bytes(26, "little"))
    assert await ask(dut, frame(bytes([7, Request.RESET]))) == (head(0, 5) + IDENTITY, ["reset"])
    assert await ask(dut, command) == (head(1, 5), [0xDBC0])
    assert await ask(dut, frame(bytes([7, Request.RUN, 1, 2, 3, 4]))) == (
        head(1, 5) + b"\xc0\x08",
        [0x201, 0x403],
    )
    assert await ask(dut, frame(bytes([7, Request.SET_TAG, 9, 0, 0, 0]))) == (head(1, 9), [])
    damaged = [
        command[:n] + change + command[n + 1 :]
        for n in range(1, len(command) - 1)
        for change in (b"", bytes([command[n] ^ 4]))
    ]
    for wire in (
        *damaged,
        command[:-1] + b"\0" + END,
        frame(bytes([7, 4])),
        frame(bytes([7, Request.COMMAND])),
    ):
        assert await ask(dut, wire) == (None, ["reset"]), wire


def test_link(bench):
    parameters = {
        "INPUTS": 2,
        "IN_BITS": 12,
        "BEAT_BITS": 12,
        "TAG": 5,
        "IDENTITY": f"104'h{IDENTITY[::-1].hex()}",
    }
    assert bench("stuckat_link", **parameters) == ["obeys_only_whole_frames"]
