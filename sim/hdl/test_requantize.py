import itertools
import random

import cocotb
import numpy as np
import pytest

from benches import cycle, parameter, random_signed, signed_range, start_clock
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding, requantize
from stuckat.testbench.pins import known


@cocotb.test()
async def narrows_in_one_cycle(dut):
    """Every value of a small format; of a wide one, random values of every size, and those around a tie."""
    wide, bits, shift = (parameter(dut, name) for name in ("IN_BITS", "OUT_BITS", "SHIFT"))
    if wide <= 8:
        values = list(signed_range(wide))
    else:
        values = [random_signed(size) for size in range(1, wide + 1) for _ in range(4)]
        ties = [(2 * random_signed(bits) + 1) << shift - 1 for _ in range(shift)]
        values += [tie + nudge for bit, tie in enumerate(ties) for nudge in (-1, 0, 1 << bit)]
    random.shuffle(values)
    modes = Rounding.names()[parameter(dut, "ROUNDING")], Overflow.names()[parameter(dut, "WRAP")]
    clamped = np.maximum(values, 0) if parameter(dut, "RELU") else np.array(values)
    await start_clock(dut)
    for value, expected in zip(values, requantize(clamped, shift, bits, *modes).tolist(), strict=True):
        for valid in (1, 0):
            await cycle(dut, valid=valid, value=value if valid else random_signed(wide))
            assert known(dut.result) == expected % (1 << bits), value


@pytest.mark.parametrize(
    ("wide", "bits", "shift", "rounding", "wrap", "relu"),
    [
        *((8, 4, 3, *modes, 0) for modes in itertools.product([0, 1, 2], [0, 1])),
        (8, 4, 2, 1, 0, 1),
        (8, 4, 2, 2, 1, 1),
        (7, 5, 1, 2, 0, 0),
        (6, 4, 0, 1, 0, 0),
        (4, 7, 0, 2, 0, 0),
        (6, 5, -2, 1, 0, 0),
        (6, 5, -1, 2, 1, 1),
        (4, 3, -5, 0, 0, 0),
        (7, 6, -3, 0, 0, 0),
        (6, 1, 3, 1, 0, 0),
        (6, 2, 7, 2, 0, 0),
        (63, 32, 29, 2, 0, 0),
        (63, 20, 40, 1, 1, 1),
    ],
)
@pytest.mark.first(5)
def test_requantize(bench, wide, bits, shift, rounding, wrap, relu):
    assert bench(
        "stuckat_requantize",
        IN_BITS=wide,
        OUT_BITS=bits,
        SHIFT=shift,
        ROUNDING=rounding,
        WRAP=wrap,
        RELU=relu,
    ) == ["narrows_in_one_cycle"]
