import random

import cocotb
import numpy as np

from benches import packed, per_layer, signed_range, streamed
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.spec.fixedpoint.stages import Rescaling

#: Each is a layer of one unit.
STAGES = [
    Rescaling(Scale([5], [3], [-7], "half_even"), -3, (-20, 17)),
    Rescaling(Scale([-(1 << 31) + 1], [33], [9], "double"), 9, (0, 21)),
    Rescaling(Scale([-3], [0], [4], "half_up"), 0, (-128, 127)),
]


@cocotb.test()
async def scales_every_accumulator_in_six_cycles(dut):
    work = [{"acc": acc, "layer": k, "unit": k} for acc in signed_range(7) for k in range(3)]
    random.shuffle(work)
    due = [(int(STAGES[step["layer"]](np.array([step["acc"]]))[0]) % (1 << 32),) for step in work]
    assert await streamed(dut, 6, work, "result") == due


def test_scale(bench, folder):
    scales = [stage.scale for stage in STAGES]
    rows = (packed(s.multiplier, 32) | packed(s.shift, 6) << 32 | packed(s.offset, 5) << 38 for s in scales)
    (folder / "rom.hex").write_text("".join(f"{row:x}\n" for row in rows))
    lows, highs = (f"192'h{packed(ends, 64):x}" for ends in zip(*(s.bounds for s in STAGES), strict=True))
    widths = {"ACC_BITS": 7, "MULTIPLIER_BITS": 32, "OFFSET_BITS": 5, "SUM_BITS": 39, "LAYER_BITS": 2}
    each = per_layer(ROUNDING=[s.rounding.number for s in scales], ZERO=[stage.zero for stage in STAGES])
    passed = bench(
        "stuckat_scale", LAYERS=3, UNITS=3, LOW=lows, HIGH=highs, FILE='"rom.hex"', **widths, **each
    )
    assert passed == ["scales_every_accumulator_in_six_cycles"]
