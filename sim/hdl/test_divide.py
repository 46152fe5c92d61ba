import random

import cocotb
import pytest
from cocotb.triggers import RisingEdge

from benches import cycle, parameter, random_signed, signed_range, start_clock
from stuckat.testbench.pins import known


@cocotb.test()
async def floors(dut):
    bits, divisor = parameter(dut, "BITS"), parameter(dut, "DIVISOR")
    latency = bits + 1 if divisor & (divisor - 1) else 0
    await start_clock(dut)
    await cycle(dut, rst=1, start=0)
    for value in signed_range(bits) if bits <= 8 else [random_signed(bits) for _ in range(25)]:
        dut.rst.value, dut["value"].value = 0, value
        for now in range(latency + random.choice([1, 1, 3])):
            dut.start.value = now == 0
            await RisingEdge(dut.clk)
            assert known(dut.done) == (now == latency)
            assert now < latency or known(dut.quotient) == value // divisor % (1 << bits), value
    # A reset abandons a division, and nothing comes of it later.
    await cycle(dut, start=1)
    await cycle(dut, start=1)
    for now in range(4 * bits):
        await cycle(dut, rst=now == 0, start=0)
        assert not known(dut.done)


@pytest.mark.parametrize(("bits", "divisor"), [(6, 1), (6, 4), (6, 3), (7, 6), (8, 63), (15, 5), (63, 7)])
@pytest.mark.ci
def test_divide(bench, bits, divisor):
    assert bench("stuckat_divide", BITS=bits, DIVISOR=divisor) == ["floors"]
