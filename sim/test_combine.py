import itertools

import cocotb
import numpy as np
import pytest
from cocotb.triggers import Timer

from benches import packed, parameter, random_signed
from stuckat import Redundancy
from stuckat.testbench.monitor import known


@cocotb.test()
async def combines(dut):
    copies, bits = parameter(dut, "COPIES"), parameter(dut, "BITS")
    if copies * bits <= 12:
        cases = list(itertools.product(range(-(1 << bits - 1), 1 << bits - 1), repeat=copies))
    else:
        cases = [[random_signed(bits) for _ in range(copies)] for _ in range(500)]
    combined, disagree = Redundancy(copies, bool(parameter(dut, "VOTE"))).combine(np.array(cases).T)
    for values, result, flags in zip(cases, combined.tolist(), disagree.tolist(), strict=True):
        dut["values"].value = packed(values, bits)
        await Timer(1, "ns")
        assert (known(dut.combined), known(dut.disagree)) == (result % (1 << bits), flags), values


@pytest.mark.parametrize(
    ("copies", "vote", "bits"),
    [(1, 0, 4), (3, 0, 4), (7, 0, 50), (1, 1, 3), (3, 1, 4), (5, 1, 2), (7, 1, 63)],
)
def test_combine(bench, copies, vote, bits):
    assert bench("stuckat_combine", COPIES=copies, VOTE=vote, BITS=bits) == ["combines"]
