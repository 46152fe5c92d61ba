import itertools
import random

import cocotb
import numpy as np
import pytest

from benches import cycle, parameter, random_signed, signed_range, start_clock
from stuckat.testbench.pins import known


@cocotb.test()
async def decides_in_two_cycles(dut):
    """Every triple of narrow accumulators, and so every kind of tie; or wide ones, with each the winner."""
    bits, kind = parameter(dut, "BITS"), parameter(dut, "DECISION")
    if bits <= 3:
        patterns = list(itertools.product(signed_range(bits), repeat=3))
    else:
        patterns = [[random_signed(bits) for _ in range(random.randint(1, 11))] for _ in range(40)]
        patterns += [[(n == bit % 11) << bit for n in range(11)] for bit in range(bits - 1)]
    await start_clock(dut)
    await cycle(dut, rst=1, valid=0)
    for count, accs in enumerate(patterns):
        if count % 10 == 5:  # a reset abandons a pattern
            for rst, valid in ((0, 1), (0, 0), (1, 1)):
                await cycle(dut, rst=rst, valid=valid, last=0)
        for n, acc in enumerate(accs):
            expected = (0, acc > 0, np.argmax(accs[: n + 1]))[kind]
            await cycle(dut, rst=0, valid=1, last=n == len(accs) - 1, acc=acc)
            await cycle(dut, valid=0)
            assert known(dut.decision) == expected, accs
            for _ in range(2 if random.random() < 0.1 else 0):
                await cycle(dut, acc=random_signed(bits), last=random.getrandbits(1))
                assert known(dut.decision) == expected, accs


@pytest.mark.parametrize(("decision", "bits"), [(0, 2), (1, 20), (2, 3), (2, 20)])
@pytest.mark.ci
def test_decide(bench, decision, bits):
    assert bench("stuckat_decide", BITS=bits, INDEX_BITS=4, DECISION=decision) == ["decides_in_two_cycles"]
