import cocotb

from benches import cycle, packed, signed_range, start_clock
from stuckat.testbench.pins import known

ZEROS = [(-8, 7), (0, 3), (5, -1)]


@cocotb.test()
async def takes_each_pass_s_zero_points(dut):
    await start_clock(dut)
    for passes in (2, 3):
        await cycle(dut, restart=1, next_pass=0, layer=0, valid=0)
        await cycle(dut, restart=0, next_pass=1)
        for n, (first, second) in enumerate(ZEROS[:passes]):
            for weight in signed_range(4):
                row = packed([weight, ~weight], 4)
                await cycle(dut, valid=1, weights=row, next_pass=weight == 7 and n + 1 < passes)
                assert known(dut.centred) == packed([weight - first, ~weight - second], 5)


def test_centre(bench, folder):
    (folder / "rom.hex").write_text("".join(f"{packed(row, 4):x}\n" for row in ZEROS))
    passed = bench("stuckat_centre", PASSES=3, WEIGHT_BITS=4, BITS=5, ZERO_BITS=4, FILE='"rom.hex"')
    assert passed == ["takes_each_pass_s_zero_points"]
