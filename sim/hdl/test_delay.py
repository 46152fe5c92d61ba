import random

import cocotb
import pytest

from benches import cycle, parameter, start_clock
from stuckat.testbench.pins import known


@cocotb.test()
async def gives_each_value_late(dut):
    values, edges = random.sample(range(256), 30), max(parameter(dut, "CYCLES"), 1)
    await start_clock(dut)
    for n, value in enumerate(values, 1):
        await cycle(dut, early=value)
        assert n < edges or known(dut.late) == values[n - edges]


@pytest.mark.parametrize("cycles", [0, 1, 5])
@pytest.mark.ci
def test_delay(bench, cycles):
    assert bench("stuckat_delay", CYCLES=cycles) == ["gives_each_value_late"]
