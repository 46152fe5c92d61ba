"""Self-check: the RTL's alarm is the golden model's, and it never rises without a fault."""

from contextlib import suppress
from itertools import count, islice

import cocotb
import numpy as np
import pytest
from cocotb.triggers import Timer

from benches import SEED, checked, mutant
from cases import conformance, deployed_network, random_network
from stuckat import Design, FixedLayer, FixedNetwork, Format, Icarus, InputError, Redundancy
from stuckat.campaign.drill.run import run_drill
from stuckat.faults.kinds import KINDS
from stuckat.faults.names import resolve
from stuckat.golden.model import run_design
from stuckat.link.identity import write_board_design
from stuckat.redundancy.codes import ALARM
from stuckat.testbench import Layout
from test_lint import lint
from test_sites import fault_sets

CODES = ({}, {"ecc": True}, {"ecc_row": True}, {"triplicate": (2,)})


def designs(seed):
    for n in count():
        network, x = (deployed_network if n % 3 else random_network)(1000 * seed + n)
        with suppress(InputError):
            scheme = Redundancy(self_check=True, **CODES[n % len(CODES)])
            yield Design(network, scheme, lanes=n % 5 + 1), network.encode(x[:3])


def seeded(n, seed=SEED):
    return next(islice(designs(seed), n, None))


@pytest.mark.parametrize("n", range(4))
def test_the_alarm_is_the_models_under_every_kind_of_fault(n):
    design, x = seeded(n)
    sets = fault_sets(design, np.random.default_rng(SEED), KINDS)
    alarms = np.hstack([run_design(design, x, faults).flags & ALARM for faults in sets])
    assert alarms.any() and not alarms.all()
    assert checked(design, Icarus(), x, sets).mismatch is None


@pytest.mark.parametrize("n", range(4))
def test_it_is_clean_under_verilator(folder, n):
    assert lint(folder, "stuckat_board", write_board_design(Layout(seeded(n)[0], slots=n), folder, 104)) == []


def test_stalls_gaps_resets_and_writes_raise_no_alarm():
    design = Design(conformance("one-one-one")[0], Redundancy(self_check=True, ecc=True), lanes=1)
    drill = run_drill(design, Icarus(), SEED)
    assert drill.mismatches == 0
    assert all(drill.counts[name] for name in ("alarms", "resets", "writes", "gap_cycles", "stall_cycles"))


@pytest.mark.parametrize(
    ("module", "line", "buggy_line"),
    [
        ("core", "wrong_sum || (", "1'b0 || ("),
        ("core", "trace_valid && result != lent_result", "1'b0"),
        ("residue_lanes", " && !both_zero", ""),
        ("alarm", "failed || differed", "differed"),
    ],
)
def test_a_broken_checker_is_caught(folder, module, line, buggy_line):
    """Unit 0's sum is 31 times an input, and no later sum shows a fault in unit 1."""
    word = Format(8, 4)
    formats = {"weight_format": word, "bias_format": word, "output_format": word}
    layers = [
        FixedLayer(np.array([[31, 0], [3, -2]]), np.array([2, 3]), "relu", **formats),
        FixedLayer(np.array([[1, 0]]), np.array([-1]), "linear", **formats),
    ]
    design = Design(FixedNetwork(layers, "sign", input_format=word), Redundancy(self_check=True), lanes=2)
    sets = [resolve(design, [f"layer0.{place}.bit0=flip"]) for place in ("weight[0,1]", "node[1]")]
    hdl, x = mutant(folder, f"stuckat_{module}.v", line, buggy_line), np.array([[5, 7]])
    assert checked(design, Icarus(hdl=hdl), x, [[], *sets]).mismatch.difference.quantity == "flag word"


@cocotb.test()
async def residues(dut):
    bits, is_signed = len(dut.number), int(dut.SIGNED.value)
    drawn = np.random.default_rng(SEED).integers(1 << bits, size=300, dtype=np.uint64).tolist()
    for word in (*drawn, 0, (1 << bits) - 1, 1 << bits - 1, (1 << bits - 1) - 1):
        dut.number.value = word
        await Timer(1, "ns")
        assert int(dut.residue.value) % 31 == (word - is_signed * (word >> bits - 1 << bits)) % 31


@pytest.mark.parametrize(("bits", "is_signed"), [(1, 1), (8, 0), (10, 1), (63, 1)])
def test_residues(bench, bits, is_signed):
    assert bench("stuckat_residue", BITS=bits, SIGNED=is_signed)
