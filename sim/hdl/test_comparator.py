from itertools import product

import cocotb

from benches import cycle, start_clock
from stuckat.testbench.pins import known

BITS = 3


@cocotb.test()
async def fails_on_a_difference_and_on_one_valid_alone(dut):
    await start_clock(dut)
    await cycle(dut, rst=1, valid=0)
    for ours, theirs, valid in product(range(1 << BITS), range(1 << BITS), range(4)):
        await cycle(dut, rst=0, valid=valid, design_word=ours, checker_word=theirs)
        due = {0b00: {0b00}, 0b11: {0b11 if ours != theirs else 0b00}}.get(valid, {0b01, 0b10})
        assert known(dut.fails) in due


@cocotb.test()
async def probes_each_bit_while_it_is_idle(dut):
    """It waits while words are compared, so that no rhythm of those can keep it from a bit."""
    await start_clock(dut)
    await cycle(dut, rst=1, valid=0, design_word=0, checker_word=0)
    for n in range(1, 3 * BITS):
        await cycle(dut, rst=0, valid=0)
        assert known(dut.left) == 1 << n % BITS
        await cycle(dut, valid=3)


def test_comparator(bench):
    assert len(bench("stuckat_comparator", BITS=BITS)) == 2
