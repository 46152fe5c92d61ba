import itertools
import random

import cocotb
import pytest

from benches import cycle, packed, parameter, random_signed, signed_range, start_clock
from stuckat.testbench.pins import known


@cocotb.test()
async def sums_products_in_two_cycles(dut):
    lanes, wb, vb, acc = (parameter(dut, name) for name in ("LANES", "WEIGHT_BITS", "VALUE_BITS", "ACC_BITS"))
    passes = [
        [([random_signed(wb) for _ in range(lanes)], random_signed(vb)) for _ in range(n % 5 + 1)]
        for n in range(60)
    ]
    passes.append([([-(1 << wb - 1)] * lanes, -(1 << vb - 1))] * 5)
    if wb + vb <= 8:
        every = itertools.product(signed_range(wb), signed_range(vb))
        passes += [[([weight] * lanes, value)] for weight, value in every]

    async def step(sums, lane, **inputs):
        await cycle(dut, lane=lane, **inputs)
        assert known(dut.sum) == sums[lane] % (1 << acc)

    await start_clock(dut)
    for terms in passes:
        sums = [0] * lanes
        for n, (weights, value) in enumerate(terms):
            lane = random.randrange(lanes)
            await step(sums, lane, valid=1, first=n == 0, weights=packed(weights, wb), value=value)
            sums = [total + weight * value for total, weight in zip(sums, weights, strict=True)]
            if random.random() < 0.3:
                await step(sums, lane, valid=0, first=0, value=random_signed(vb))
        for lane in range(lanes):
            await step(sums, lane, valid=0, first=0, value=random_signed(vb))


@pytest.mark.parametrize(
    ("lanes", "weight", "value", "acc"), [(1, 4, 3, 9), (2, 2, 2, 6), (9, 7, 12, 22), (4, 30, 30, 62)]
)
def test_mac_array(bench, lanes, weight, value, acc):
    widths = {"WEIGHT_BITS": weight, "VALUE_BITS": value, "ACC_BITS": acc}
    passed = bench("stuckat_mac_array", LANES=lanes, LANE_BITS=max((lanes - 1).bit_length(), 1), **widths)
    assert passed == ["sums_products_in_two_cycles"]
