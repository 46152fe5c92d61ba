from itertools import product

import cocotb

from benches import packed, per_layer, signed_range, streamed

#: Each unit's layer and thresholds. Layer 1's are narrower and fewer, and the rest of its row must not be read.
UNITS = [(0, [-16, 0, 15]), (0, [-3, -3, 16]), (1, [-8, 7])]
ROWS = [[-16, 0, 15], [-3, -3, 16], [0b01_1000, 0b10_0111, -32]]


@cocotb.test()
async def counts_for_every_accumulator_in_three_cycles(dut):
    work = [{"acc": acc, "unit": n, "layer": UNITS[n][0]} for acc, n in product(signed_range(5), range(3))]
    due = [(sum(step["acc"] >= value for value in UNITS[step["unit"]][1]), 0) for step in work]
    assert await streamed(dut, 3, work, "count", "flags") == due


def test_threshold(bench, folder):
    (folder / "rom.hex").write_text("".join(f"{packed(row, 6):x}\n" for row in ROWS))
    each = per_layer(STEPS=[3, 2], BITS=[6, 4])
    passed = bench("stuckat_threshold", LAYERS=2, UNITS=3, ACC_BITS=5, FILE='"rom.hex"', **each)
    assert passed == ["counts_for_every_accumulator_in_three_cycles"]
