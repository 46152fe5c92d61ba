"""An exported AXI wrapper, under the drill's bench for it: cocotbext-axi, and the golden model."""

import numpy as np
import pytest

from benches import SEED, drill_bench
from cases import CODED, SCHEMES, random_network
from mutation.networks import CASES
from stuckat import PLAIN, TMR, Design, FixedLayer, FixedNetwork, Format, Redundancy, export
from stuckat.hardware.tools.process import run_tool
from user_designs import edit


def network_of(sizes, bits, decision):
    """`bits` are those of the values, and then of each layer's words. Outputs seldom saturate."""
    rng, values, layers = np.random.default_rng(SEED), Format(bits[0], bits[0] - 1), []
    for k, width in enumerate(bits[1:]):
        words, is_last = Format(width, width - 1), k == len(bits) - 2
        weights = rng.integers(words.min, words.max + 1, (sizes[k + 1], sizes[k] + 1))
        output = Format(bits[0] + 3, bits[0] - 1) if is_last else values
        formats = {"weight_format": words, "bias_format": words, "output_format": output}
        layers.append(FixedLayer(weights[:, 1:], weights[:, 0], "linear", **formats))
    return FixedNetwork(layers, decision, input_format=values)


ODD_WIDTHS = network_of((3, 4, 3), (7, 11, 9), "argmax")
#: A network, its protection, lanes and slots.
DESIGNS = {
    "plain": (ODD_WIDTHS, PLAIN, 3, 2),
    "tmr": (network_of((2, 4, 3), (13, 8, 8), "sign"), TMR, 1, 2),
    "tmr and ecc": (ODD_WIDTHS, Redundancy(3, vote=True, ecc=True), 2, 3),
    "row ecc and all sites": (ODD_WIDTHS, Redundancy(ecc_row=True), 3, 3),
    "self-check": (ODD_WIDTHS, Redundancy(self_check=True), 2, 2),
    "one output": (network_of((4, 1), (16, 24), "sign"), Redundancy(3), 1, 0),
    "one input": (network_of((1, 2, 1), (21, 32, 6), "sign"), Redundancy(triplicate=(3,)), 4, 0),
    "int8": (CASES["int8"][0], PLAIN, 2, 0),
    "low-bit": (CASES["low-bit"][0], Redundancy(ecc=True), 2, 0),
}


def sources(folder):
    return [folder / name for name in (folder / "files.f").read_text().split()]


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.first(1)
def test_the_wrapper(folder, name):
    network, scheme, lanes, slots = DESIGNS[name]
    all_sites = "all sites" in name
    export(
        network, folder, redundancy=scheme, lanes=lanes, slots=slots, all_sites=all_sites, axi=True, vectors=1
    )
    run = drill_bench("AXI wrapper", Design(network, scheme, lanes=lanes), folder)
    assert (run.problem, run.result.missing, len(run.tests)) == (None, [], 16)


@pytest.mark.long
def test_a_status_that_forgets_a_bad_constant_is_caught(folder):
    network, scheme, lanes, slots = DESIGNS["low-bit"]
    export(network, folder, redundancy=scheme, lanes=lanes, slots=slots, axi=True, vectors=1)
    edit(folder / "stuckat_axi_registers.v", "flagged <= flagged | flags;", "flagged <= flags;")
    run = drill_bench("AXI wrapper", Design(network, scheme, lanes=lanes), folder)
    assert run.problem.startswith("the_status_tells_of_a_bad_constant")


@pytest.mark.parametrize("n", range(8))
@pytest.mark.ci
def test_it_is_clean_under_verilator(folder, n):
    scheme = (*SCHEMES, *CODED)[n]
    export(random_network(n)[0], folder, redundancy=scheme, lanes=n % 3 + 1, slots=n % 4, axi=True, vectors=1)
    command = ["verilator", "--lint-only", "-Wall", "--top-module", "stuckat_axi_top", *sources(folder)]
    assert [
        line for line in run_tool(command, folder, timeout=120).splitlines() if line.startswith("%")
    ] == []


def test_yosys_elaborates_it_without_latches_or_loose_wires(folder):
    export(ODD_WIDTHS, folder, redundancy=CODED[2], lanes=2, slots=1, axi=True, vectors=1)
    script = "hierarchy -check -top stuckat_axi_top; proc; opt_clean; check -assert; select -assert-none t:$*latch*"
    log = run_tool(["yosys", "-p", script, *sources(folder)], folder, timeout=300)
    assert "Found and reported 0 problems" in log
