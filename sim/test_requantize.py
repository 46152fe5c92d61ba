import cocotb
import numpy as np
import pytest
from cocotb.triggers import Timer

from benches import parameter, random_signed
from stuckat.fixedpoint.rounding import Overflow, Rounding, requantize
from stuckat.testbench.monitor import known


@cocotb.test()
async def narrows(dut):
    """Every value of a small format, or random ones of a wide one."""
    wide, bits, shift = (parameter(dut, name) for name in ("IN_BITS", "OUT_BITS", "SHIFT"))
    values = (
        range(-(1 << wide - 1), 1 << wide - 1) if wide <= 8 else [random_signed(wide) for _ in range(300)]
    )
    modes = Rounding.names()[parameter(dut, "ROUNDING")], Overflow.names()[parameter(dut, "WRAP")]
    for value, expected in zip(
        values, requantize(np.array(values), shift, bits, *modes).tolist(), strict=True
    ):
        dut.value.value = value
        await Timer(1, "ns")
        assert known(dut.result) == expected % (1 << bits), value


@pytest.mark.parametrize("wrap", [0, 1])
@pytest.mark.parametrize("rounding", [0, 1, 2])
@pytest.mark.parametrize(
    ("wide", "bits", "shift"), [(8, 4, 2), (7, 5, 1), (6, 5, -2), (6, 1, 7), (63, 32, 29)]
)
def test_requantize(bench, wide, bits, shift, rounding, wrap):
    assert bench(
        "stuckat_requantize", IN_BITS=wide, OUT_BITS=bits, SHIFT=shift, ROUNDING=rounding, WRAP=wrap
    ) == ["narrows"]
