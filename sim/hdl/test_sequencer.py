import random

import cocotb
import pytest
from cocotb.triggers import RisingEdge

from benches import cycle, parameter, per_layer, start_clock
from stuckat.testbench.pins import known

# Per layer: the values that it reads, its units, and the pause before it.
LAYERS = (
    (range(3), range(19), 0),
    (range(3, 22), range(19, 20), 0),
    (range(22, 23), range(20, 29), 8),
    (range(32), range(29, 31), 1),
    (range(32, 34), range(31, 35), 6),
    (range(34, 38), range(35, 46), 3),
)


def schedule(lanes):
    """Each step of an inference, and the outputs that go with it."""
    row = 0
    for layer, (sources, units, pause) in enumerate(LAYERS):
        yield from [("pause", {})] * pause
        for start in range(0, len(units), lanes):
            for n, source in enumerate(sources):
                step = "input" if layer == start == 0 else "fetch"
                yield step, {"layer": layer, "row": row + n, "source": source, "first": n == 0}
            for lane, unit in enumerate(units[start : start + lanes]):
                yield (
                    "send" if layer == len(LAYERS) - 1 else "drain",
                    {"layer": layer, "lane": lane, "unit": unit},
                )
            row += len(sources)
    yield from [("finished", {})] * 20


@cocotb.test()
async def visits_every_weight_and_unit_on_time(dut):
    """Only the input stream and two units that are not yet taken hold it up. It can restart at any step."""
    steps = list(schedule(parameter(dut, "LANES")))
    in_a_pause, in_flight_at_most = steps.index(("pause", {})) + 2, len(steps) - 21
    await start_clock(dut)
    for length, eagerness in ((None, 1), (in_a_pause, 0.5), (in_flight_at_most, 0.2), (2, 0.3), (None, 0.4)):
        await cycle(dut, restart=1, taken=0)
        await cycle(dut)
        in_flight = 0
        for step, outputs in steps[:length]:
            goes = False
            while not goes:
                valid, taken = random.random() < eagerness, in_flight > 0 and random.random() < eagerness
                dut.restart.value, dut.in_valid.value, dut.taken.value = 0, valid, taken
                await RisingEdge(dut.clk)
                goes = {"input": valid, "send": in_flight < 2}.get(step, True)
                assert known(dut.in_ready) == (step == "input")
                assert known(dut.fetch) == (goes and step in ("input", "fetch"))
                assert known(dut.drain) == (goes and step in ("drain", "send"))
                in_flight += (goes and step == "send") - taken
            assert {name: known(dut[name]) for name in outputs} == outputs


@pytest.mark.parametrize("lanes", [1, 2, 9])
def test_sequencer(bench, lanes):
    sources, units, pauses = zip(*LAYERS, strict=True)
    vectors = per_layer(
        FIRST_SOURCE=[s[0] for s in sources],
        LAST_SOURCE=[s[-1] for s in sources],
        LAST_UNIT=[u[-1] for u in units],
        PAUSES=pauses,
    )
    widths = {"LAYER_BITS": 3, "LANE_BITS": max((lanes - 1).bit_length(), 1), "ROW_BITS": 8, "UNIT_BITS": 6}
    passed = bench("stuckat_sequencer", LAYERS=len(LAYERS), LANES=lanes, **widths, **vectors)
    assert passed == ["visits_every_weight_and_unit_on_time"]
