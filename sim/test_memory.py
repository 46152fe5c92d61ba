import random

import cocotb
import pytest

from benches import cycle, packed, parameter, start_clock
from stuckat.testbench.monitor import known


@cocotb.test()
async def keeps_what_is_written(dut):
    bits, lanes, depth = (parameter(dut, name) for name in ("BITS", "LANES", "DEPTH"))
    rows = [[row + 1] + [0] * (lanes - 1) for row in range(depth)]  # the image
    await start_clock(dut)
    for _ in range(200):
        row = random.randrange(depth)
        await cycle(dut, wr_en=0, rd_en=1, rd_row=row)
        assert known(dut.rd_data) == (held := packed(rows[row], bits))
        row, lane = random.randrange(depth), random.randrange(lanes)
        rows[row][lane] = random.getrandbits(bits)
        await cycle(dut, wr_en=1, wr_row=row, wr_lane=lane, wr_data=rows[row][lane], rd_en=0, rd_row=row)
        assert known(dut.rd_data) == held


@pytest.mark.parametrize(("bits", "lanes", "depth"), [(2, 1, 1), (7, 3, 11)])
def test_memory(bench, folder, bits, lanes, depth):
    (folder / "image.hex").write_text("".join(f"{row + 1:x}\n" for row in range(depth)))
    assert bench("stuckat_memory", BITS=bits, LANES=lanes, DEPTH=depth, FILE='"image.hex"') == [
        "keeps_what_is_written"
    ]
