import cocotb
import pytest
from cocotb.triggers import RisingEdge

from benches import cycle, parameter, random_signed, start_clock
from stuckat.testbench.monitor import known


@cocotb.test()
async def floors(dut):
    bits, divisor = parameter(dut, "BITS"), parameter(dut, "DIVISOR")
    await start_clock(dut)
    await cycle(dut, rst=1, start=0)
    for value in (
        range(-(1 << bits - 1), 1 << bits - 1) if bits <= 8 else [random_signed(bits) for _ in range(50)]
    ):
        dut.rst.value, dut.start.value, dut["value"].value = 0, 1, value
        for _ in range(bits + 1 if divisor & (divisor - 1) else 0):
            await RisingEdge(dut.clk)
            assert not known(dut.done)
            dut.start.value = 0
        await RisingEdge(dut.clk)
        assert (known(dut.done), known(dut.quotient)) == (1, value // divisor % (1 << bits)), value


@pytest.mark.parametrize(("bits", "divisor"), [(6, 1), (6, 4), (7, 3), (7, 6), (8, 63), (63, 7)])
def test_divide(bench, bits, divisor):
    assert bench("stuckat_divide", BITS=bits, DIVISOR=divisor) == ["floors"]
