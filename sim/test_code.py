import itertools
import random

import cocotb
import numpy as np
import pytest
from cocotb.triggers import Timer

from benches import packed, parameter
from stuckat import Redundancy
from stuckat.fixedpoint.rounding import signed
from stuckat.testbench.monitor import known

LANES, SPARE = 3, 2  # each lane is wider than its word and its value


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
        words = twin.encode(np.array([random.getrandbits(bits) for _ in range(LANES)]))
        words[random.randrange(LANES)] = encoded ^ error
        padded = (int(word) | random.getrandbits(SPARE) << stored for word in words)
        dut.plain.value, dut.words.value = plain, packed(padded, stored + SPARE)
        await Timer(1, "ns")
        assert known(dut.encoded) == encoded
        assert known(dut.decoded) == packed(signed(twin.decode(words), bits), bits + SPARE)
        assert known(dut.corrected) + 2 * known(dut.uncorrectable) == twin.flags(encoded ^ error)


@pytest.mark.parametrize(
    ("bits", "number"),
    [*((bits, -1) for bits in (2, 4, 5, 11, 12, 16, 26, 27, 32)), (3, 0), (3, 3), (4, 1), (16, 5)],
)
def test_code(bench, bits, number):
    stored = bits + code(bits, number).check_bits
    row = {"LANES": LANES, "WORD_BITS": stored + SPARE, "VALUE_BITS": bits + SPARE}
    assert bench("stuckat_code", BITS=bits, CODE=number, STORED_BITS=stored, **row) == ["encodes_and_decodes"]
