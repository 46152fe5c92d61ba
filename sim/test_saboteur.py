import random

import cocotb
import numpy as np
import pytest

from benches import cycle, packed, parameter, start_clock
from stuckat.design.effects import Masks, sabotage
from stuckat.testbench.monitor import known


@cocotb.test()
async def corrupts_only_the_armed_words(dut):
    bits, lanes, slots = (parameter(dut, name) for name in ("BITS", "LANES", "SLOTS"))
    await start_clock(dut)
    await cycle(dut, disarm=1, arm=0)
    armed = {}
    for _ in range(1500):
        slot, row, lane = random.randrange(slots + 1), random.randrange(2), random.randrange(lanes)
        negation = Masks(0, (1 << random.randint(2, bits)) - 1, True)
        masks = (
            negation if random.random() < 0.3 else Masks(random.getrandbits(bits), random.getrandbits(bits))
        )
        disarm = random.random() < 0.1
        await cycle(
            dut,
            disarm=disarm,
            arm=not disarm,
            arm_slot=slot,
            arm_row=row,
            arm_lane=lane,
            arm_clear=masks.clear,
            arm_flip=masks.flip,
            arm_negate=masks.negate,
        )
        armed = {} if disarm else armed | {slot: (row, lane, masks)}
        row, words = random.randrange(3), [random.getrandbits(bits) for _ in range(lanes)]
        await cycle(dut, disarm=0, arm=0, row=row, stored=packed(words, bits))
        for slot, (faulty_row, lane, masks) in sorted(armed.items()):
            if faulty_row == row and slot < slots:
                words[lane] = sabotage(np.array(words[lane]), masks)
        assert known(dut.read) == packed(words, bits)


@pytest.mark.parametrize(("bits", "lanes", "slots"), [(3, 1, 1), (4, 3, 4), (16, 2, 2), (8, 2, 0)])
def test_saboteur(bench, bits, lanes, slots):
    assert bench("stuckat_saboteur", BITS=bits, LANES=lanes, SLOTS=slots) == ["corrupts_only_the_armed_words"]
