"""The Verilog is clean under Verilator's -Wall: each module alone, and whole designs behind the board top."""

import pytest

from cases import CODED, CONFORMANCE, SCHEMES, conformance, deployed_network, random_network
from hdl.test_imported_arithmetic import SEEDS
from stuckat import Design
from stuckat.hardware.link.identity import write_board_design
from stuckat.hardware.tools.process import run_tool
from stuckat.testbench import Layout, module_files


def lint(folder, top, sources, *flags):
    output = run_tool(
        ["verilator", "--lint-only", "-Wall", *flags, "--top-module", top, *sources], folder, timeout=120
    )
    return [line for line in output.splitlines() if line.startswith("%")]


@pytest.mark.parametrize("module", [path.stem for path in module_files()])
def test_modules(folder, module):
    assert lint(folder, module, module_files()) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_deployed_designs(folder, seed):
    layout = Layout(
        Design(deployed_network(seed)[0], (*SCHEMES, *CODED)[seed % 8]), lanes=seed % 3 + 1, slots=seed % 4
    )
    assert lint(folder, "stuckat_board", write_board_design(layout, folder, 104)) == []


@pytest.mark.parametrize("n", range(20))
def test_designs(folder, n):
    network, _ = conformance(list(CONFORMANCE)[n]) if n < len(CONFORMANCE) else random_network(n)
    layout = Layout(Design(network, (*SCHEMES, *CODED)[n % 8]), lanes=n % 3 + 1, slots=n % 4)
    assert lint(folder, "stuckat_board", write_board_design(layout, folder, 104)) == []
