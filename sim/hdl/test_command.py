import itertools
import random

import cocotb
import pytest
from cocotb.triggers import Timer

from benches import neighbours
from stuckat.rtl.commands import EVERY_COPY, Command, Op
from stuckat.testbench.pins import known

FIELDS = {"slot": 8, "layer": 16, "lane": 16, "row": 24, "clear": 64, "data": 64}


@cocotb.test()
async def splits_a_command(dut):
    """Every op for every part, and then for the copies whose number is one bit off."""
    own_part = known(dut.PART)
    for own in (0x5A, 0xA5):
        copies = [own, EVERY_COPY, *neighbours(own, 8), *neighbours(EVERY_COPY, 8)]
        for valid, op, part, copy in (
            *itertools.product([1], range(16), range(16), [own]),
            *itertools.product([0, 1], Op, [own_part], copies),
        ):
            fields = {name: random.getrandbits(bits) for name, bits in FIELDS.items()}
            dut.valid.value, dut.copy.value = valid, own
            dut.command.value = int(Command(copy, op, part, **fields))
            is_mine = valid and part == own_part and copy in (own, EVERY_COPY)
            await Timer(1, "ns")
            assert {name: known(getattr(dut, name)) for name in FIELDS} == fields
            assert known(dut.disarm) == (valid and op == Op.DISARM)
            assert known(dut.write) == (is_mine and op == Op.WRITE)
            assert known(dut.read) == (is_mine and op == Op.READ)
            assert known(dut.arm) == (is_mine and op in (Op.ARM, Op.ARM_NEGATE))
            assert known(dut.any_write) == (op == Op.WRITE)
            assert known(dut.negate) == (op == Op.ARM_NEGATE)


@pytest.mark.parametrize("part", [1, 2])
def test_command(bench, part):
    assert bench("stuckat_command", PART=part) == ["splits_a_command"]
