import itertools
import random

import cocotb
import pytest
from cocotb.triggers import Timer
from cocotb.types import LogicArray

from benches import parameter


@cocotb.test()
async def gives_what_most_copies_have(dut):
    """Every mix of 0, 1 and X, in every bit. The result is unknown only if the unknown votes decide it."""
    copies, bits = parameter(dut, "COPIES"), parameter(dut, "BITS")

    def most(votes):
        least, greatest = (2 * count > copies for count in (votes.count("1"), copies - votes.count("0")))
        return "1" if least else "X" if greatest else "0"

    mixes = list(itertools.product("01X", repeat=copies))
    for columns in zip(*(random.sample(mixes, len(mixes)) for _ in range(bits)), strict=True):
        dut.votes.value = LogicArray("".join(column[c] for c in range(copies) for column in columns))
        await Timer(1, "ns")
        assert str(dut.result.value) == "".join(map(most, columns)), columns


@pytest.mark.parametrize(("copies", "bits"), [(1, 2), (2, 1), (3, 8), (4, 2), (7, 3)])
@pytest.mark.ci
def test_majority(bench, copies, bits):
    assert bench("stuckat_majority", COPIES=copies, BITS=bits) == ["gives_what_most_copies_have"]
