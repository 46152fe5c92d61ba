"""Synthesis keeps what the design is for."""

import json
from collections import Counter

import pytest

from cases import conformance
from stuckat import PLAIN, TMR, Design, Redundancy
from stuckat.rtl.tools import run_tool
from stuckat.testbench import Layout, write_design

# Latches are looked for before mapping, since an iCE40 has none and would hide them in LUTs.
SCRIPT = """hierarchy -top stuckat_top; proc; select -assert-none t:$dlatch t:$adlatch t:$dlatchsr;
synth_ice40 -dsp -top stuckat_top; check -assert; setattr -unset keep_hierarchy; flatten; write_json cells.json"""


def cells(folder, layout):
    run_tool(
        ["yosys", "-q", "-p", SCRIPT.replace("\n", " "), *write_design(layout, folder)],
        folder,
        timeout=600,
    )
    found = json.loads((folder / "cells.json").read_text())["modules"]["stuckat_top"]["cells"].values()
    return Counter("FF" if cell["type"].startswith("SB_DFF") else cell["type"] for cell in found)


@pytest.mark.parametrize("scheme", [Redundancy(2), TMR], ids=str)
def test_every_copy_survives_with_its_block_rams(folder, sonar_fixed, scheme):
    one, many = (cells(folder, Layout(Design(sonar_fixed, s), lanes=1, slots=1)) for s in (PLAIN, scheme))
    # The last layer's table and about 50 flip-flops come after the combiner, and are not copied.
    assert many["SB_MAC16"] == scheme.copies * one["SB_MAC16"] > 0
    assert many["SB_RAM40_4K"] - 1 == scheme.copies * (one["SB_RAM40_4K"] - 1) >= scheme.copies * 8
    assert many["FF"] >= scheme.copies * (one["FF"] - 60)


def test_no_slots_means_no_saboteur(folder):
    design = Design(conformance("sigmoid-sign")[0])
    none, one, two = (cells(folder, Layout(design, 1, slots))["FF"] for slots in range(3))
    assert one - none >= two - one > 0
