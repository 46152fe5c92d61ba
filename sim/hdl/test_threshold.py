from itertools import product

import cocotb
import numpy as np

from benches import packed, signed_range, streamed
from stuckat.spec.fixedpoint.constants import Thresholds

VALUES, FALLING = [[-16, 0, 15], [-3, -3, 16], [1, 2, 3]], [0, 1, 0]


@cocotb.test()
async def counts_for_every_accumulator_in_three_cycles(dut):
    work = [{"acc": acc, "unit": unit} for acc, unit in product(signed_range(5), range(3))]
    counts = Thresholds(VALUES)(np.tile(signed_range(5), (3, 1)).T)
    due = [pair for row in counts.tolist() for pair in zip(row, FALLING, strict=True)]
    assert await streamed(dut, 3, work, "count", "falling") == due


def test_threshold(bench, folder):
    rows = (packed([*values, falling], 6) for values, falling in zip(VALUES, FALLING, strict=True))
    (folder / "rom.hex").write_text("".join(f"{row:x}\n" for row in rows))
    passed = bench("stuckat_threshold", UNITS=3, ACC_BITS=5, FILE='"rom.hex"')
    assert passed == ["counts_for_every_accumulator_in_three_cycles"]
