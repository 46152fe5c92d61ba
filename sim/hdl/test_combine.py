import itertools
import random

import cocotb
import numpy as np
import pytest
from cocotb.types import LogicArray

from benches import cycle, neighbours, packed, parameter, random_signed, signed_range, start_clock
from stuckat import Redundancy
from stuckat.spec.fixedpoint.rounding import signed
from stuckat.testbench.pins import known


async def combine(dut, values, compare=1):
    dut["values"].value = values
    await cycle(dut, compare=compare)
    return known(dut.combined), known(dut.disagree)


async def masks_a_minority(dut, copies, bits):
    """Whether it is unknown, or changes after the comparison."""
    for size in range(1, copies // 2 + 1):
        for bad in itertools.combinations(range(copies), size):
            good, flags = random.getrandbits(bits), sum(1 << c for c in bad)
            unknown = "".join("X" * bits if c in bad else f"{good:0{bits}b}" for c in reversed(range(copies)))
            changed = packed([~good if c in bad else good for c in range(copies)], bits)
            assert await combine(dut, packed([good] * copies, bits)) == (good, 0)
            assert await combine(dut, changed, compare=0) == (good, 0)
            assert await combine(dut, LogicArray(unknown)) == (good, flags)


@cocotb.test()
async def combines(dut):
    copies, bits, vote = (parameter(dut, name) for name in ("COPIES", "BITS", "VOTE"))
    if copies * bits <= 10:
        cases = list(itertools.product(signed_range(bits), repeat=copies))
    else:
        cases = [[random_signed(bits) for _ in range(copies)] for _ in range(300)]
        close = signed(np.array(neighbours(random.getrandbits(bits), bits)), bits).tolist()
        cases += [random.choices(close[n : n + 3], k=copies) for n in range(bits)]
    combined, disagree = Redundancy(copies, bool(vote)).combine(np.array(cases).T)
    await start_clock(dut)
    for values, result, flags in zip(cases, combined.tolist(), disagree.tolist(), strict=True):
        assert await combine(dut, packed(values, bits)) == (result % (1 << bits), flags), values
    if vote:
        await masks_a_minority(dut, copies, bits)


@pytest.mark.parametrize(
    ("copies", "vote", "bits"),
    [(1, 0, 4), (2, 0, 4), (7, 0, 50), (1, 1, 3), (3, 1, 3), (5, 1, 2), (7, 1, 63)],
)
@pytest.mark.first(3)
def test_combine(bench, copies, vote, bits):
    assert bench("stuckat_combine", COPIES=copies, VOTE=vote, BITS=bits) == ["combines"]
