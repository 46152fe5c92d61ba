import random

import cocotb
import numpy as np
import pytest

from benches import cycle, neighbours, packed, parameter, random_signed, sabotage, start_clock
from stuckat.rtl.saboteurs import Masks
from stuckat.testbench.pins import known

ROW_BITS = 10


@cocotb.test()
async def corrupts_only_the_armed_words(dut):
    """A row goes in every cycle, and comes out SLOTS + 1 cycles later."""
    bits, lanes, slots = (parameter(dut, name) for name in ("BITS", "LANES", "SLOTS"))
    armed, due = {}, []
    *faulty_rows, fault_free_row = 0, *random.sample(range(1, 1 << ROW_BITS), 3)

    async def read(row, **inputs):
        words = [random_signed(random.choice([bits, 2])) % (1 << bits) for _ in range(lanes)]
        await cycle(dut, row=row, fault_free=packed(words, bits), **{"arm": 0, "disarm": 0} | inputs)
        for slot, (faulty_row, lane, masks) in sorted(armed.items()):
            if faulty_row == row and slot < slots:
                words[lane] = sabotage(np.array(words[lane]), masks)
        due.append(packed(words, bits))
        if len(due) > slots:
            assert known(dut.faulty) == due.pop(0)

    async def command(slot, lane, arm=1, disarm=0):
        for _ in range(slots):  # no faulty row is under way when a slot changes
            await read(fault_free_row)
        row, masks = random.choice(faulty_rows), Masks(random.getrandbits(bits), random.getrandbits(bits))
        if random.random() < 0.4:
            masks = Masks(0, (1 << random.choice([2, bits, random.randint(2, bits)])) - 1, True)
        fault = {f"arm_{name}": value for name, value in masks._asdict().items()}
        await read(fault_free_row, arm=arm, disarm=disarm, arm_slot=slot, arm_row=row, arm_lane=lane, **fault)
        if disarm:
            armed.clear()
        elif arm:
            armed[slot] = row, lane, masks
        return row

    await start_clock(dut)
    await cycle(dut, disarm=1, arm=0)
    for round_ in range(max(lanes, 6)):
        for slot in (*random.sample(range(slots), slots), *neighbours(0, 8), 0):
            lane = random.choice([round_ % lanes, random.randrange(lanes)])
            row = await command(slot, lane, arm=random.random() < 0.9)
            for wanted in (row, *faulty_rows, row, *random.sample(neighbours(row, ROW_BITS), 2)):
                await read(wanted)
        await command(0, 0, arm=random.getrandbits(1), disarm=1)
        if slots and round_ % 2:  # an upset that sets `armed` finds empty masks in an empty slot
            dut.g_present.armed.value = (1 << slots) - 1
        for row in faulty_rows:
            await read(row)


@pytest.mark.parametrize(("bits", "lanes", "slots"), [(3, 1, 1), (5, 9, 5), (38, 2, 2), (8, 2, 0)])
def test_saboteur(bench, bits, lanes, slots):
    passed = bench("stuckat_saboteur", BITS=bits, LANES=lanes, ROW_BITS=ROW_BITS, SLOTS=slots)
    assert passed == ["corrupts_only_the_armed_words"]
