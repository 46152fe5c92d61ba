import cocotb
import numpy as np
import pytest

from benches import parameter, signed_range, streamed
from stuckat.spec.fixedpoint.stages import Narrowing


@cocotb.test()
async def clamps_every_accumulator_in_two_cycles(dut):
    floor, ceiling, leak, bits = (parameter(dut, name) for name in ("FLOOR", "CEILING", "LEAK", "BITS"))
    due = Narrowing(0, 8, floor=floor, ceiling=ceiling, leak=leak).clamped(np.array(signed_range(7)))
    given = await streamed(dut, 2, [{"acc": acc} for acc in signed_range(7)], "result")
    assert given == [(value % (1 << bits),) for value in due.tolist()]


@pytest.mark.parametrize(
    ("leak", "floor", "ceiling", "bits"),
    [(65536, -9, 20, 7), (19661, -999, 999, 7), (0, -5, 5, 7), (65536, 200, 300, 64)],
)
def test_clamp(bench, leak, floor, ceiling, bits):
    passed = bench("stuckat_clamp", ACC_BITS=7, BITS=bits, LEAK=leak, FLOOR=floor, CEILING=ceiling)
    assert passed == ["clamps_every_accumulator_in_two_cycles"]
