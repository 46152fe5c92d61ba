import itertools
import random

import cocotb
import pytest

from benches import cycle, packed, parameter, random_signed, start_clock
from stuckat.testbench.monitor import known


@cocotb.test()
async def sums_products(dut):
    lanes, wb, vb, acc = (parameter(dut, name) for name in ("LANES", "WEIGHT_BITS", "VALUE_BITS", "ACC_BITS"))
    passes = [
        [([random_signed(wb) for _ in range(lanes)], random_signed(vb)) for _ in range(n % 5 + 1)]
        for n in range(60)
    ]
    passes.append([([-(1 << wb - 1)] * lanes, -(1 << vb - 1))] * 5)
    if wb + vb <= 8:
        every = itertools.product(range(-(1 << wb - 1), 1 << wb - 1), range(-(1 << vb - 1), 1 << vb - 1))
        passes += [[([weight] * lanes, value)] for weight, value in every]
    await start_clock(dut)
    for terms in passes:
        for n, (weights, value) in enumerate(terms):
            await cycle(dut, shift=0, valid=1, first=n == 0, weights=packed(weights, wb), value=value)
            if random.random() < 0.3:
                await cycle(dut, valid=0, value=random_signed(vb))
        await cycle(dut, valid=0)
        for lane in range(lanes):
            assert known(dut.head) == sum(weights[lane] * value for weights, value in terms) % (1 << acc)
            await cycle(dut, shift=1)


@pytest.mark.parametrize(("lanes", "weight", "value", "acc"), [(1, 4, 3, 9), (3, 2, 2, 6), (4, 30, 30, 62)])
def test_mac_array(bench, lanes, weight, value, acc):
    assert bench("stuckat_mac_array", LANES=lanes, WEIGHT_BITS=weight, VALUE_BITS=value, ACC_BITS=acc) == [
        "sums_products"
    ]
