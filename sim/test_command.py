import random

import cocotb
from cocotb.triggers import Timer

from stuckat.rtl.commands import Command, Op
from stuckat.testbench.monitor import known

FIELDS = {"slot": 8, "layer": 16, "lane": 16, "row": 24, "clear": 64, "data": 64}


@cocotb.test()
async def splits_a_command(dut):
    for _ in range(200):
        fields = {name: random.getrandbits(bits) for name, bits in FIELDS.items()}
        op, part, valid = random.choice(list(Op)), random.randrange(3), random.random() < 0.8
        dut.copy.value, copy = 5, random.choice([5, 5, 255, random.randrange(255)])
        dut.valid.value, dut.command.value = valid, int(Command(copy, op, part, **fields))
        is_mine = valid and part == 1 and copy in (5, 255)
        await Timer(1, "ns")
        assert {name: known(getattr(dut, name)) for name in FIELDS} == fields
        assert known(dut.disarm) == (valid and op == Op.DISARM)
        assert known(dut.write) == (is_mine and op == Op.WRITE)
        assert known(dut.arm) == (is_mine and op in (Op.ARM, Op.ARM_NEGATE))
        assert known(dut.any_write) == (op == Op.WRITE)
        assert known(dut.negate) == (op == Op.ARM_NEGATE)


def test_command(bench):
    assert bench("stuckat_command", PART=1) == ["splits_a_command"]
