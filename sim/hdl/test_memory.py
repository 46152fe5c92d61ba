import random

import cocotb
import pytest

from benches import cycle, neighbours, packed, parameter, start_clock
from stuckat.testbench.pins import known

ROW_BITS = 12


@cocotb.test()
async def keeps_what_is_written(dut):
    bits, lanes, depth = (parameter(dut, name) for name in ("BITS", "LANES", "DEPTH"))
    rows = [[row + 1] + [0] * (lanes - 1) for row in range(depth)]  # the image
    used = max((depth - 1).bit_length(), 1)

    def address(row):
        """The bits above the depth are ignored."""
        return row | random.getrandbits(ROW_BITS - used) << used

    async def write(row, lane, enabled=1, **read):
        data = random.getrandbits(bits)
        await cycle(dut, wr_en=enabled, wr_row=address(row), wr_lane=lane, wr_data=data, **read)
        if enabled and lane < lanes:
            rows[row][lane] = data

    await start_clock(dut)
    await cycle(dut, wr_en=0, rd_en=1, rd_row=0)
    assert known(dut.rd_data) == (held := packed(rows[0], bits))
    for n, lane in enumerate([*neighbours(0, 16), *(n % lanes for n in range(depth))]):
        await write(n % depth, lane, rd_en=0, rd_row=address(n % depth))
        assert known(dut.rd_data) == held
    for row in 2 * random.sample(range(depth), depth):
        other = random.randrange(depth)
        enabled = other != row and random.random() < 0.5
        await write(other, random.randrange(lanes), enabled, rd_en=1, rd_row=address(row))
        assert known(dut.rd_data) == packed(rows[row], bits), row


@pytest.mark.parametrize(("bits", "lanes", "depth"), [(8, 1, 1), (7, 3, 2), (11, 9, 600)])
@pytest.mark.ci
def test_memory(bench, folder, bits, lanes, depth):
    (folder / "image.hex").write_text("".join(f"{row + 1:x}\n" for row in range(depth)))
    passed = bench(
        "stuckat_memory", BITS=bits, LANES=lanes, DEPTH=depth, ROW_BITS=ROW_BITS, FILE='"image.hex"'
    )
    assert passed == ["keeps_what_is_written"]
