import itertools

import cocotb
import numpy as np
import pytest

from benches import cycle, parameter, start_clock
from stuckat import Layer, Network
from stuckat.networks.network import Decision
from stuckat.testbench.monitor import known


@cocotb.test()
async def decides(dut):
    """Every triple of 3-bit accumulators, and so every kind of tie."""
    network = Network([Layer(np.ones((3, 1)), np.ones(3))], Decision.names()[parameter(dut, "DECISION")])
    await start_clock(dut)
    await cycle(dut, rst=1, valid=0)
    for accumulators in itertools.product(range(-4, 4), repeat=3):
        seen = []
        for n, acc in enumerate(accumulators):
            await cycle(dut, rst=0, valid=1, last=n == 2, acc=acc)
            await cycle(dut, valid=0, acc=3)
            seen.append(known(dut.decision))
        assert seen[-network.decisions_per_pattern :] == network.decide(np.array([accumulators]))[0].tolist()


@pytest.mark.parametrize("decision", [1, 2])
def test_decide(bench, decision):
    assert bench("stuckat_decide", BITS=3, INDEX_BITS=2, DECISION=decision) == ["decides"]
