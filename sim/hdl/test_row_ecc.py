"""The modules of row ECC. Each cocotb test is for the module that it is named after."""

import random
from itertools import combinations

import cocotb
import numpy as np
import pytest

from benches import SEED, WAVES, cycle, drill_bench, mutant, packed, parameter, start_clock
from cases import conformance
from stuckat import CheckError, Design, Redundancy
from stuckat.spec.redundancy.rows import RowCode
from stuckat.testbench import module_files, run_bench
from stuckat.testbench.pins import known

LANES, BITS, DEPTH = 3, 4, 2
CODE = RowCode(LANES, BITS)


def checks_of(words):
    return int(CODE.encode(np.array([words]))[0])


@cocotb.test()
async def decoder_equals_the_model(dut):
    """Under each single bad bit, and under pairs and triples."""
    width, check_bits = parameter(dut, "WIDTH"), parameter(dut, "CHECK_BITS")
    code, places = RowCode(width, 1), range(width + check_bits)
    some = random.sample(places, min(len(places), 8))
    await start_clock(dut)
    for bad in [(), *combinations(places, 1), *combinations(some, 2), *combinations(some, 3)]:
        bits = np.array([random.choices((0, 1), k=width)])
        error = sum(1 << bit for bit in bad)
        checks = code.encode(bits) ^ error >> width
        bits[0, [bit for bit in bad if bit < width]] ^= 1
        await cycle(dut, data=packed(bits[0], 1), checks=int(checks[0]))
        corrected, flags = code.decode(bits, checks)
        assert (known(dut.corrected), known(dut.flags)) == (packed(corrected[0], 1), flags[0]), bad


@cocotb.test()
async def memory_keeps_its_check_bits_right(dut):
    """With no idle cycle. A bad bit stays bad, and spreads to nothing, until its own word is written."""
    rows = [[0] * LANES for _ in range(DEPTH)]

    async def step(**inputs):
        await cycle(dut, **{"wr_en": 0, "wr_raw": 0, "wr_checks_en": 0, "rd_en": 0} | inputs)

    await start_clock(dut)
    for _ in range(60):
        bad_row, bad_lane = random.randrange(DEPTH), random.randrange(LANES + 1)
        errors = [[0] * (LANES + 1) for _ in rows]  # the last is that of the check bits
        errors[bad_row][bad_lane] = 1 << random.randrange(BITS if bad_lane < LANES else CODE.check_bits)
        for row, words in enumerate(rows):
            await step(wr_checks_en=1, wr_row=row, wr_checks=checks_of(words) ^ errors[row][-1])
            for lane, word in enumerate(words):
                await step(wr_en=1, wr_raw=1, wr_row=row, wr_lane=lane, wr_data=word ^ errors[row][lane])
        for _ in range(8):
            row, lane = random.randrange(DEPTH), random.randrange(LANES)
            if random.random() < 0.6:
                rows[row][lane], errors[row][lane] = random.getrandbits(BITS), 0
                await step(wr_en=1, wr_row=row, wr_lane=lane, wr_data=rows[row][lane])
            else:
                await step(rd_en=1, rd_row=row)
                assert known(dut.rd_data) == packed(rows[row], BITS) ^ packed(errors[row][:-1], BITS)
                assert known(dut.rd_checks) == checks_of(rows[row]) ^ errors[row][-1]


def run(folder, name, hdl=None, **parameters):
    settings = {"parameters": parameters, "test_filter": name, "seed": SEED, "waves": WAVES}
    return run_bench(module_files(hdl), f"stuckat_row_{name}", "hdl.test_row_ecc", folder, **settings)


def run_memory(folder, hdl=None):
    return run(folder, "memory", hdl, BITS=BITS, LANES=LANES, DEPTH=DEPTH, CHECK_BITS=CODE.check_bits)


@pytest.mark.parametrize("width", [1, 12, 121])
def test_decoder(folder, width):
    passed = run(folder, "decoder", WIDTH=width, CHECK_BITS=RowCode(width, 1).check_bits)
    assert passed == ["decoder_equals_the_model"]


def test_memory(folder):
    assert run_memory(folder) == ["memory_keeps_its_check_bits_right"]


def test_baking_a_bad_bit_in_is_caught(folder):
    with pytest.raises(CheckError, match="did not pass"):
        run_memory(folder, mutant(folder, "stuckat_row_memory.v", "rd_data ^ culprit ^", "rd_data ^"))


def test_the_whole_design_under_bad_rows_and_writes_to_them():
    run = drill_bench("code", Design(conformance("relu-argmax")[0], Redundancy(ecc_row=True), lanes=3))
    assert (run.problem, run.result.missing) == (None, [])
    assert min(run.result.counts[name] for name in ("lane_pairs", "bad_row_writes")) > 10
