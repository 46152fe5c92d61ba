from itertools import product

import cocotb
import numpy as np

from benches import cycle, start_clock
from stuckat.spec.fixedpoint.rounding import SCALE_ROUNDINGS, shift_right
from stuckat.testbench.pins import known


@cocotb.test()
async def rounds_on_and_beside_each_tie(dut):
    """Double rounding has a second tie, 2**30 to either side."""
    await start_clock(dut)
    for rounding, shift, whole in product(SCALE_ROUNDINGS, (0, 1, 2, 30, 31, 32, 33, 60), (-2, -1, 0, 1)):
        for far, near in product((-1 << 30, 0, 1 << 30), (-1, 0, 1)):
            value = (whole << shift) + (1 << shift >> 1) + far + near
            await cycle(dut, valid=1, value=value, shift=shift, rounding=rounding.number)
            assert known(dut.result) == int(shift_right(np.array(value), shift, rounding)) % (1 << 64)
    held = known(dut.result)
    await cycle(dut, valid=0, value=77, shift=3)
    assert known(dut.result) == held


def test_round(bench):
    assert bench("stuckat_round", BITS=64) == ["rounds_on_and_beside_each_tie"]
