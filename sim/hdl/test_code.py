import itertools
import random

import cocotb
import numpy as np
import pytest
from cocotb.triggers import Timer

from benches import code_numbered, cycle, packed, parameter, start_clock
from stuckat.spec.fixedpoint.rounding import signed
from stuckat.testbench.pins import known

LANES, SPARE = 9, 2  # each lane is wider than its word and its value


@cocotb.test()
async def encodes_and_decodes(dut):
    """Every error of a small code; for a wide one, every single and double error and some worse."""
    bits, stored, staged = (parameter(dut, name) for name in ("BITS", "STORED_BITS", "STAGED"))
    twin = code_numbered(parameter(dut, "CODE"), bits)
    doubles = [1 << a | 1 << b for a, b in itertools.combinations_with_replacement(range(stored), 2)]
    worse = [random.getrandbits(stored) for _ in range(200)]
    errors = list(range(1 << stored)) if stored <= 10 else [0, *doubles, *worse]
    plain = np.array([[random.getrandbits(bits) for _ in range(LANES)] for _ in errors])
    encoded = twin.encode(plain)
    rows = encoded.copy()
    for n, error in enumerate(errors):
        rows[n, n % LANES] ^= error
        if n % 11 == 10:  # the flags of two lanes add up
            rows[n, (n + 4) % LANES] ^= random.choice(doubles)
    values, flags = signed(twin.decode(rows), bits), np.bitwise_or.reduce(twin.flags(rows), axis=1)

    def outputs():
        return known(dut.decoded), known(dut.corrected) + 2 * known(dut.uncorrectable)

    await start_clock(dut)
    for n, row in enumerate(rows.tolist()):
        words = packed((word | random.getrandbits(SPARE) << stored for word in row), stored + SPARE)
        dut.plain.value, dut.words.value, dut.valid.value = int(plain[n, 0]), words, staged
        await (cycle(dut) if staged else Timer(1, "ns"))
        assert known(dut.encoded) == encoded[n, 0]
        assert outputs() == (expected := (packed(values[n], bits + SPARE), flags[n]))
        if staged and n % 16 == 0:
            await cycle(dut, valid=0, words=words >> 1)
            assert outputs() == expected


@pytest.mark.parametrize(
    ("bits", "number", "staged"),
    [
        *((bits, -1, 1) for bits in (2, 4, 5, 11, 12, 26, 27, 32)),
        *((3, 0, 0), (3, 0, 1), (3, 3, 1), (4, 1, 1), (16, 5, 1)),
    ],
)
@pytest.mark.first(4)
def test_code(bench, bits, number, staged):
    stored = bits + code_numbered(number, bits).check_bits
    row = {"LANES": LANES, "WORD_BITS": stored + SPARE, "RAW_BITS": bits + SPARE}
    passed = bench("stuckat_code", BITS=bits, CODE=number, STAGED=staged, STORED_BITS=stored, **row)
    assert passed == ["encodes_and_decodes"]
