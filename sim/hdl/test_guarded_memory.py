"""Each layer's words go in, have bits flipped by the saboteur, and come back as the model reads them."""

import random
from itertools import combinations

import cocotb
import numpy as np
import pytest

from benches import cycle, parameter, per_layer, start_clock
from stuckat import Format
from stuckat.rtl.commands import Command, Op
from stuckat.rtl.saboteurs import Part
from stuckat.spec.memories import LayerWords
from stuckat.spec.redundancy.codes import Secded
from stuckat.spec.words import Effect, FixedRegisters
from stuckat.testbench.pins import known

FORMATS = [Format.parse(text) for text in ("s4/0", "u5/0", "b1/0", "s4/0", "s2/0")]
RAW_BITS, WIDEST_WORD = 6, 10


@cocotb.test()
async def reads_each_word_as_the_model_does(dut):
    is_guarded = parameter(dut, "GUARDED")
    await start_clock(dut)
    await cycle(dut, rst=1, cfg_valid=0, cfg_copy=0, wr_en=0, rd_en=0)
    for k, format in enumerate(FORMATS):
        words = LayerWords(FixedRegisters(format, Secded(format.bits) if is_guarded else None), (1,))
        stored_bits = range(words.registers.bits)
        padding = range(words.registers.bits, WIDEST_WORD)
        for bad_bits in [(), *combinations(stored_bits, 1), *combinations(stored_bits, 2)]:
            word, row = random.getrandbits(RAW_BITS), random.randrange(8)
            flips = sum(1 << bit for bit in (*bad_bits, *padding))
            arming = Command(op=Op.ARM, part=Part.VALUES, row=row + 8, data=flips)
            await cycle(dut, rst=0, cfg_valid=1, cfg_command=int(arming))
            await cycle(dut, cfg_valid=0, wr_en=1, wr_row=row, wr_layer=k, wr_data=word)
            await cycle(dut, wr_en=0, rd_en=1, rd_row=row, rd_name=row + 8, rd_layer=k)
            raw, flags = words.read(format.of_word(np.array(word)), [Effect("flip", bit) for bit in bad_bits])
            for cycles in range(1, 4):
                if cycles > is_guarded:
                    assert (known(dut.rd_data), known(dut.rd_flags)) == (raw % (1 << RAW_BITS), flags)
                await cycle(dut, rd_en=0, rd_row=7 - row, rd_name=0)


@pytest.mark.parametrize("guarded", [0, 1])
def test_guarded_memory(bench, guarded):
    each = per_layer(DATA_BITS=[f.bits for f in FORMATS], ENCODING=[f.encoding.number for f in FORMATS])
    sizes = {"LAYERS": len(FORMATS), "LAYER_BITS": 3, "DEPTH": 8, "ROW_BITS": 3, "NAME_BITS": 4}
    passed = bench("stuckat_guarded_memory", RAW_BITS=RAW_BITS, GUARDED=guarded, SLOTS=1, **sizes, **each)
    assert passed == ["reads_each_word_as_the_model_does"]
