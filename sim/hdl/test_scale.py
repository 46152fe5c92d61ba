import random

import cocotb
import numpy as np

from benches import cycle, packed, per_layer, random_signed, signed_range, start_clock
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.spec.fixedpoint.stages import Rescaling
from stuckat.testbench.pins import known

#: Each is a layer's rounding, zero point and bounds.
LAYERS = [
    ("half_even", -3, (-20, 17)),
    ("double", 9, (0, 21)),
    ("half_up", 0, (-128, 127)),
    ("floor", 2, (-9, 9)),
]
LATENCY = 6


@cocotb.test()
async def scales_by_any_constants_in_six_cycles(dut):
    """Faulty ROMs can hold anything, so the constants span their words."""
    await start_clock(dut)
    constants, due = {}, []
    for acc in [*signed_range(7)] * 12:
        layer = random.randrange(len(LAYERS))
        rounding, zero, bounds = LAYERS[layer]
        await cycle(dut, valid=1, layer=layer, acc=acc, **constants)
        multiplier = random_signed(32) >> random.choice([0, 0, 28])
        shift = random.choice([random.randrange(64), max(multiplier.bit_length() + random.randrange(4), 0)])
        constants = {"multiplier": multiplier, "shift": shift, "offset": random_signed(5)}
        stage = Rescaling(Scale([multiplier], [shift], [constants["offset"]], rounding), zero, bounds)
        due.append(int(stage(np.array([acc]))[0]) % (1 << 32))
        if len(due) >= LATENCY:
            assert known(dut.result) == due[-LATENCY]
    assert len(set(due)) > 50


def test_scale(bench):
    roundings, zeros, bounds = zip(*LAYERS, strict=True)
    lows, highs = (f"256'h{packed(ends, 64):x}" for ends in zip(*bounds, strict=True))
    widths = {"ACC_BITS": 7, "MULTIPLIER_BITS": 32, "OFFSET_BITS": 5, "SUM_BITS": 40, "LAYER_BITS": 2}
    each = per_layer(
        ROUNDING=[Scale([1], [0], rounding=name).rounding.number for name in roundings], ZERO=zeros
    )
    passed = bench("stuckat_scale", LAYERS=len(LAYERS), LOW=lows, HIGH=highs, **widths, **each)
    assert passed == ["scales_by_any_constants_in_six_cycles"]
