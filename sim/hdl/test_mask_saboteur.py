import random

import cocotb
import pytest

from benches import cycle, neighbours, packed, parameter, start_clock
from stuckat.rtl.commands import Command, Op
from stuckat.testbench.pins import known

PART, COPY = 5, 1


class Saboteur:
    """Drives the saboteur, and checks what it does to random words in every cycle."""

    def __init__(self, dut):
        self.dut = dut
        self.bits, self.lanes, self.slots = (parameter(dut, name) for name in ("BITS", "LANES", "SLOTS"))
        self.armed = {}

    def arming(self, slot, row, lane=0, copy=COPY, part=PART):
        clear, flip = random.getrandbits(self.bits), random.getrandbits(self.bits)
        return Command(copy, Op.ARM, part, slot, 0, lane, row, clear, flip)

    async def step(self, row, command, valid=1, rst=0):
        words = [random.getrandbits(self.bits) for _ in range(self.lanes)]
        inputs = {"rst": rst, "cfg_valid": valid, "cfg_command": int(command), "cfg_copy": COPY}
        await cycle(self.dut, row=row, fault_free=packed(words, self.bits), **inputs)
        if rst or (valid and command.op is Op.DISARM):
            self.armed.clear()
        elif valid and (command.copy, command.part) == (COPY, PART) and command.slot < self.slots:
            self.armed[command.slot] = command
        for _, fault in sorted(self.armed.items()):
            if fault.row == row and fault.lane < self.lanes:
                clear = -1 if parameter(self.dut, "WHOLE_WORDS") else fault.clear
                words[fault.lane] = words[fault.lane] & ~clear ^ fault.data
        assert known(self.dut.faulty) == packed(words, self.bits), row


@cocotb.test()
async def applies_its_own_slots_in_order(dut):
    saboteur = Saboteur(dut)
    last_lane = saboteur.lanes - 1
    absent_row = 1 << len(dut.row) | 3
    await start_clock(dut)
    for n in range(400):
        copy, part = random.choice([(COPY, PART)] * 6 + [(0, PART), (COPY, PART + 1)])
        lane = random.choice([0, last_lane, last_lane, last_lane, last_lane + 1, last_lane + 4])
        row = random.choice([0, 3, 3, 3, absent_row])
        arming = saboteur.arming(random.randrange(saboteur.slots + 1), row, lane, copy, part)
        await saboteur.step(random.choice([0, 3]), arming if n % 23 else Command(), rst=n % 57 == 0)


@cocotb.test()
async def every_bit_of_a_slot_number_and_of_a_row_counts(dut):
    saboteur = Saboteur(dut)
    row_bits = len(dut.row)
    rows = random.sample(range(1 << row_bits), 3)
    await start_clock(dut)
    await saboteur.step(0, Command())
    for slot in (*random.sample(range(saboteur.slots), saboteur.slots), *neighbours(0, 8), 0):
        row = random.choice(rows)
        await saboteur.step(row, saboteur.arming(slot, row))
        for other in [*rows, *neighbours(row, row_bits)] if slot < 9 else [row]:
            await saboteur.step(other, saboteur.arming(slot, other), valid=0)

    await saboteur.step(0, Command())
    if saboteur.slots:  # an upset that sets `armed` finds empty masks in an empty slot
        dut.g_present.armed.value = (1 << saboteur.slots) - 1
        for row in (*rows, 0):
            await saboteur.step(row, Command(), valid=0)


@pytest.mark.parametrize(
    ("bits", "lanes", "row_bits", "slots", "whole_words"),
    [(7, 3, 2, 0, 0), (7, 3, 2, 4, 0), (40, 1, 10, 1, 1), (40, 1, 10, 5, 1), (40, 1, 10, 130, 1)],
)
def test_mask_saboteur(bench, bits, lanes, row_bits, slots, whole_words):
    sizes = {"BITS": bits, "LANES": lanes, "ROW_BITS": row_bits, "SLOTS": slots}
    assert len(bench("stuckat_mask_saboteur", PART=PART, WHOLE_WORDS=whole_words, **sizes)) == 2
