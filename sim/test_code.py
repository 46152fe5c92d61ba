import itertools
import random

import cocotb
import numpy as np
import pytest
from cocotb.triggers import Timer

from benches import parameter
from stuckat import Redundancy
from stuckat.testbench.monitor import known


def code(bits, number):
    return Redundancy(ecc=number < 0, triplicate=(max(number, 0),)).code(0, bits)


@cocotb.test()
async def encodes_and_decodes(dut):
    """Every word of a small code; for a wide one, every single and double error and some worse."""
    bits, stored = parameter(dut, "BITS"), parameter(dut, "STORED_BITS")
    twin = code(bits, parameter(dut, "CODE"))
    doubles = [1 << a | 1 << b for a, b in itertools.combinations_with_replacement(range(stored), 2)]
    for error in (
        range(1 << stored)
        if stored <= 10
        else [0, *doubles, *(random.getrandbits(stored) for _ in range(200))]
    ):
        plain = random.getrandbits(bits)
        encoded = twin.encode(np.array(plain))
        dut.plain.value, dut.word.value = plain, int(encoded ^ error)
        await Timer(1, "ns")
        assert (known(dut.encoded), known(dut.decoded)) == (
            encoded,
            twin.decode(encoded ^ error) % (1 << bits),
        )
        assert known(dut.corrected) + 2 * known(dut.uncorrectable) == twin.flags(encoded ^ error)


@pytest.mark.parametrize(
    ("bits", "number"),
    [*((bits, -1) for bits in (2, 4, 5, 11, 12, 16, 26, 27, 32)), (3, 0), (3, 3), (4, 1), (16, 5)],
)
def test_code(bench, bits, number):
    stored = bits + code(bits, number).check_bits
    assert bench("stuckat_code", BITS=bits, CODE=number, STORED_BITS=stored) == ["encodes_and_decodes"]
