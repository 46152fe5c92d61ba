import random

import cocotb
import numpy as np
from cocotb.triggers import Timer

from benches import packed
from stuckat.spec.redundancy.scheme import vote_on_words
from stuckat.testbench.pins import known

WIDTHS = {"handshakes": 3, "words": 2, "beats": 5, "outvoted": 5}


@cocotb.test()
async def gives_the_majority_of_each_bit(dut):
    for _ in range(300):
        votes = {}
        for name, bits in WIDTHS.items():
            of_each_path = [random.getrandbits(bits) for _ in range(3)]
            dut[f"path_{name}"].value = packed(of_each_path, bits)
            votes[name] = vote_on_words(np.array(of_each_path))
        await Timer(1, "ns")
        word, outvoted_paths = votes["words"]
        assert (known(dut.handshakes), known(dut.beat)) == (votes["handshakes"][0], votes["beats"][0])
        assert (known(dut.word), known(dut.disagree)) == (word, votes["outvoted"][0] | outvoted_paths)


def test_voter(bench):
    assert bench("stuckat_voter", COPIES=5, WORD_BITS=2, BEAT_BITS=5) == ["gives_the_majority_of_each_bit"]
