"""stuckat_residue against Python's remainder."""

import cocotb
import numpy as np
import pytest
from cocotb.triggers import Timer

from benches import SEED


@cocotb.test()
async def residues(dut):
    bits, is_signed = len(dut.number), int(dut.SIGNED.value)
    drawn = np.random.default_rng(SEED).integers(1 << bits, size=300, dtype=np.uint64).tolist()
    for word in (*drawn, 0, (1 << bits) - 1, 1 << bits - 1, (1 << bits - 1) - 1):
        dut.number.value = word
        await Timer(1, "ns")
        assert int(dut.residue.value) % 31 == (word - is_signed * (word >> bits - 1 << bits)) % 31


@pytest.mark.parametrize(("bits", "is_signed"), [(1, 1), (8, 0), (10, 1), (63, 1)])
@pytest.mark.ci
def test_residues(bench, bits, is_signed):
    assert bench("stuckat_residue", BITS=bits, SIGNED=is_signed)
