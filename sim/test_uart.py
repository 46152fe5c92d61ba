"""Both halves of the UART, against the line's own timing."""

import cocotb
from cocotb.triggers import Timer

from benches import cycle, start_clock
from stuckat.rtl.sources import HDL
from stuckat.testbench import run_bench
from stuckat.testbench.monitor import known

PER_BIT = 13


def levels(octet, stop=1):
    return [0, *(octet >> n & 1 for n in range(8)), stop]


@cocotb.test()
async def receives_from_a_clock_that_is_2_percent_off(dut):
    await start_clock(dut)
    for rst in (1, 1, 1, 0):
        await cycle(dut, rst=rst, rx=1)
    heard = []

    async def listen():
        while True:
            await cycle(dut)
            if known(dut.valid):
                heard.append(known(dut.data))

    async def drive(bits, nanoseconds):
        for level in bits:
            dut.rx.value = level
            await Timer(nanoseconds, "ns")

    cocotb.start_soon(listen())
    await drive([0, *[1] * 20], 20)  # a glitch
    for octet in range(256):
        await drive(levels(octet), round(10 * PER_BIT * (1.02 if octet & 16 else 0.98)))
    await drive(levels(0x55, stop=0), 10 * PER_BIT)
    assert heard == list(range(256))


@cocotb.test()
async def sends_every_byte(dut):
    await start_clock(dut)
    await cycle(dut, rst=1, valid=0)
    for octet in range(256):
        assert (known(dut.ready), known(dut.tx)) == (1, 1)
        await cycle(dut, rst=0, valid=1, data=octet)
        for level in levels(octet):
            for _ in range(PER_BIT):
                assert (known(dut.ready), known(dut.tx)) == (0, level)
                await cycle(dut, data=0)


def test_uart(folder):
    for top, test in (("stuckat_uart_rx", "receives"), ("stuckat_uart_tx", "sends")):
        sources, parameters = [HDL / "board" / f"{top}.v"], {"CLOCKS_PER_BIT": PER_BIT}
        assert len(run_bench(sources, top, "test_uart", folder, parameters=parameters, test_filter=test)) == 1
