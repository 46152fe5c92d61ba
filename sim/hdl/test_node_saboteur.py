import random

import cocotb
import pytest
from cocotb.triggers import Timer

from benches import cycle, neighbours, parameter, start_clock
from stuckat.testbench.pins import known

BITS, UNIT_BITS = 40, 10
NO_UNIT = (1 << UNIT_BITS) - 1


@cocotb.test()
async def holds_only_the_armed_units(dut):
    slots, armed = parameter(dut, "SLOTS"), {}

    async def check(units):
        for unit in units:
            dut.unit.value, dut.computed.value = unit, (computed := random.getrandbits(BITS))
            await Timer(1, "ps")
            levels = [level for slot, (held, level) in sorted(armed.items()) if held == unit and slot < slots]
            assert known(dut.passed) == [computed, *levels][-1], unit

    async def command(slot, unit, arm=1, disarm=0):
        level = random.getrandbits(BITS)
        await cycle(dut, disarm=disarm, arm=arm, arm_slot=slot, arm_unit=unit, arm_level=level)
        if disarm:
            armed.clear()
        elif arm:
            armed[slot] = unit, level

    await start_clock(dut)
    await command(0, 0, disarm=1)
    for _ in range(4):
        units = random.sample(range(NO_UNIT), 3)
        for slot in (*random.sample(range(slots), slots), *neighbours(0, 8), *range(min(slots, 5))):
            await command(slot, unit := random.choice(units))
            await command(slot, random.choice(units), arm=0)
            await check([*units, *neighbours(unit, UNIT_BITS)] if slot < 9 else [unit])
        await command(0, units[0], arm=random.getrandbits(1), disarm=1)
        await check([*units, 0, NO_UNIT])
    if slots:  # an upset that sets `armed` finds no unit in an empty slot
        dut.g_present.armed.value = (1 << slots) - 1
        await check([*units, 0, *neighbours(NO_UNIT, UNIT_BITS)])


@pytest.mark.parametrize("slots", [0, 1, 5, 130])
def test_node_saboteur(bench, slots):
    passed = bench("stuckat_node_saboteur", BITS=BITS, UNIT_BITS=UNIT_BITS, SLOTS=slots)
    assert passed == ["holds_only_the_armed_units"]
