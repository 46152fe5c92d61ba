"""Both halves of the UART, against the line's own timing."""

import cocotb
import pytest
from cocotb.triggers import Timer

from benches import SEED, cycle, neighbours, parameter, start_clock
from stuckat.rtl.sources import HDL
from stuckat.testbench import run_bench
from stuckat.testbench.pins import known

OCTETS = [0, 0xFF, 0x55, 0xAA, *neighbours(0, 8)]


def levels(octet, stop=1):
    return [0, *(octet >> n & 1 for n in range(8)), stop]


async def start_receiver(dut):
    await start_clock(dut)
    for rst in (1, 1, 1, 0):
        await cycle(dut, rst=rst, rx=1)
    return parameter(dut, "CLOCKS_PER_BIT")


@cocotb.test()
async def receives_in_the_middle_of_the_stop_bit(dut):
    per_bit = await start_receiver(dut)

    async def heard(bits, reset_at=None):
        found = []
        for now in range(len(bits) * per_bit):
            await cycle(dut, rx=bits[now // per_bit], rst=now == reset_at)
            found += [(now, known(dut.data))] if known(dut.valid) else []
        return found

    assert await heard([*levels(0x55, stop=0), *[1] * 11]) == []
    assert await heard([*levels(0xFF), 1], reset_at=3 * per_bit) == []
    await cycle(dut, rx=0)  # a glitch
    assert await heard([1] * 11) == []
    assert await heard([*levels(0xA6), 1]) == [(2 + 9 * per_bit + per_bit // 2, 0xA6)]


@cocotb.test()
async def receives_from_a_clock_that_is_2_percent_off(dut):
    per_bit, heard = await start_receiver(dut), []

    async def listen():
        while True:
            await cycle(dut)
            if known(dut.valid):
                heard.append(known(dut.data))

    cocotb.start_soon(listen())
    for nanoseconds in (98 * per_bit // 10, 102 * per_bit // 10):
        for level in [*(level for octet in OCTETS for level in levels(octet)), 1]:
            dut.rx.value = level
            await Timer(nanoseconds, "ns")
    assert heard == 2 * OCTETS


@cocotb.test()
async def sends_each_bit_for_its_time(dut):
    per_bit = parameter(dut, "CLOCKS_PER_BIT")
    await start_clock(dut)
    await cycle(dut, rst=1, valid=0)
    await cycle(dut, rst=0, valid=1, data=0)
    await cycle(dut, rst=1)  # which abandons that byte
    for n, octet in enumerate(OCTETS):
        for _ in range(n % 3):
            assert (known(dut.ready), known(dut.tx)) == (1, 1)
            await cycle(dut, rst=0, valid=0)
        assert (known(dut.ready), known(dut.tx)) == (1, 1)
        await cycle(dut, rst=0, valid=1, data=octet)
        for level in levels(octet):
            for _ in range(per_bit):
                assert (known(dut.ready), known(dut.tx)) == (0, level)
                await cycle(dut, data=octet ^ 0xFF)


@pytest.mark.parametrize(
    ("half", "tests", "count", "per_bit"),
    [("rx", "receives", 2, 13), ("rx", "middle", 1, 4), ("tx", "sends", 1, 17), ("tx", "sends", 1, 2)],
)
def test_uart(folder, half, tests, count, per_bit):
    top = f"stuckat_uart_{half}"
    options = {"parameters": {"CLOCKS_PER_BIT": per_bit}, "test_filter": tests, "seed": SEED}
    assert len(run_bench([HDL / "board" / f"{top}.v"], top, "hdl.test_uart", folder, **options)) == count
