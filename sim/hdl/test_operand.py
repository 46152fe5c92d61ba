import cocotb
import numpy as np
from cocotb.triggers import Timer

from benches import per_layer
from stuckat import Format
from stuckat.testbench.pins import known

FORMATS = [Format.parse(text) for text in ("s4/0 zero=-8", "u4/0 zero=15", "b1/0", "u4/0", "s4/0 zero=7")]


@cocotb.test()
async def centres_every_word(dut):
    for layer, format in enumerate(FORMATS):
        for word in range(1 << format.bits):
            dut.layer.value, dut.word.value = layer, word
            await Timer(1, "ns")
            assert known(dut.value) == (format.of_word(np.array(word)) - format.zero) % 32


def test_operand(bench):
    each = per_layer(ENCODING=[f.encoding.number for f in FORMATS], ZERO=[f.zero for f in FORMATS])
    assert bench("stuckat_operand", LAYERS=5, LAYER_BITS=3, WORD_BITS=4, BITS=5, **each) == [
        "centres_every_word"
    ]
