import random

import cocotb
import pytest
from cocotb.triggers import RisingEdge

from benches import cycle, packed, parameter, start_clock
from stuckat.testbench.monitor import known

SOURCES, UNITS = (range(3), range(3, 8), range(10)), (range(5), range(5, 7), range(7, 10))


@cocotb.test()
async def visits_every_weight_and_unit_in_order(dut):
    lanes, expected, row = parameter(dut, "LANES"), [], 0
    for layer, (sources, units) in enumerate(zip(SOURCES, UNITS, strict=True)):
        for start in range(0, len(units), lanes):
            expected += [("fetch", layer, row + n, source, n == 0) for n, source in enumerate(sources)]
            expected += [("drain", layer, unit) for unit in units[start : start + lanes]]
            row += len(sources)
    await start_clock(dut)
    await cycle(dut, rst=1)
    seen, taken = [], 0
    while len(seen) < 3 * len(expected):
        dut.rst.value, dut.in_valid.value, dut.draining.value = (
            0,
            random.getrandbits(1),
            random.getrandbits(1),
        )
        await RisingEdge(dut.clk)
        taken += known(dut.in_valid) & known(dut.in_ready)
        if known(dut.fetch):
            seen.append(("fetch", *map(known, (dut.layer, dut.row, dut.source, dut.first))))
        if known(dut.drain):
            seen.append(("drain", known(dut.layer), known(dut.unit)))
    assert (seen, taken) == (3 * expected, 9)


@pytest.mark.parametrize("lanes", [1, 2, 7])
def test_sequencer(bench, lanes):
    ends = {
        "FIRST_SOURCE": [s[0] for s in SOURCES],
        "LAST_SOURCE": [s[-1] for s in SOURCES],
        "LAST_UNIT": [u[-1] for u in UNITS],
    }
    vectors = {name: f"96'h{packed(values, 32):x}" for name, values in ends.items()}
    assert bench("stuckat_sequencer", LAYERS=3, LANES=lanes, **vectors) == [
        "visits_every_weight_and_unit_in_order"
    ]
