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
        dut.valid.value, dut.command.value = valid, int(Command(op=op, part=part, **fields))
        await Timer(1, "ns")
        assert {name: known(getattr(dut, name)) for name in FIELDS} == fields
        assert known(dut.disarm) == (valid and op == Op.DISARM)
        assert known(dut.write) == (valid and part == 1 and op == Op.WRITE)
        assert known(dut.arm) == (valid and part == 1 and op in (Op.ARM, Op.ARM_NEGATE))
        assert known(dut.negate) == (op == Op.ARM_NEGATE)


def test_command(bench):
    assert bench("stuckat_command", PART=1) == ["splits_a_command"]
