import random

import cocotb
import pytest

from benches import cycle, packed, parameter, start_clock
from stuckat.rtl.commands import Command, Op
from stuckat.testbench.pins import known

PART, BITS, LANES, ROW_BITS, COPY = 5, 7, 3, 2, 1


@cocotb.test()
async def applies_its_own_slots_in_order(dut):
    slots, armed = parameter(dut, "SLOTS"), {}
    await start_clock(dut)
    for n in range(400):
        copy, part = random.choice([(COPY, PART)] * 6 + [(0, PART), (COPY, PART + 1)])
        lane, row = random.choice([0, 2, 2, 2, 3, 6]), random.choice([0, 3, 3, 3, 7])  # 3, 6 and 7 alias none
        op, masks = Op.ARM if n % 23 else Op.DISARM, (random.getrandbits(BITS), random.getrandbits(BITS))
        command = Command(copy, op, part, random.randrange(slots + 1), 0, lane, row, *masks)
        words, read, rst = (
            [random.getrandbits(BITS) for _ in range(LANES)],
            random.choice([0, 3]),
            n % 57 == 0,
        )
        await cycle(
            dut,
            rst=rst,
            cfg_valid=1,
            cfg_command=int(command),
            cfg_copy=COPY,
            row=read,
            sound=packed(words, BITS),
        )
        if rst or op is Op.DISARM:
            armed.clear()
        elif (copy, part) == (COPY, PART) and command.slot < slots:
            armed[command.slot] = command
        for _, fault in sorted(armed.items()):
            if fault.row == read and fault.lane < LANES:
                words[fault.lane] = words[fault.lane] & ~fault.clear ^ fault.data
        assert known(dut.passed) == packed(words, BITS)


@pytest.mark.parametrize("slots", [0, 4])
def test_mask_saboteur(bench, slots):
    passed = bench("stuckat_mask_saboteur", PART=PART, BITS=BITS, LANES=LANES, ROW_BITS=ROW_BITS, SLOTS=slots)
    assert passed == ["applies_its_own_slots_in_order"]
