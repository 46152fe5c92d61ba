"""Synthesis keeps what the design is for, and its netlist computes the same bits."""

import json
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from benches import checked, mutant
from cases import conformance, raw_values
from mutation.networks import CASES
from stuckat import PLAIN, TMR, CheckError, Design, Icarus, Layer, Network, Redundancy, quantize
from stuckat.faults.names import resolve
from stuckat.hardware.fpga.ice40 import Ice40
from stuckat.hardware.fpga.synthesis import count_cells
from stuckat.hardware.tools.process import run_tool
from stuckat.hardware.tools.yosys import map_design
from stuckat.rtl.sources import HDL
from stuckat.testbench import Layout, write_design


def cells(folder, layout):
    """The mapping refuses latches."""
    map_design(write_design(layout, folder), "stuckat_top", folder, Ice40().synth_command("up5k"))
    return count_cells(Ice40(), folder, layout.cycles)


@pytest.mark.long
def test_every_copy_survives_with_its_block_rams(folder, sonar_fixed):
    one = cells(folder, Layout(Design(sonar_fixed, PLAIN), lanes=1, slots=1))
    assert one.core_block_rams >= 8 and one.core_flip_flops > 200
    for scheme in (Redundancy(2), TMR):
        many = cells(folder, Layout(Design(sonar_fixed, scheme), lanes=1, slots=1))
        assert (many.dsps, many.core_block_rams) == (scheme.copies, scheme.copies * one.core_block_rams)
        assert many.core_flip_flops >= scheme.copies * one.core_flip_flops


@pytest.mark.long
def test_no_slots_means_no_saboteur(folder):
    design = Design(conformance("sigmoid-sign")[0])
    none, one, two = (cells(folder, Layout(design, 1, slots)).flip_flops for slots in range(3))
    assert one - none >= two - one > 0


@dataclass(frozen=True, kw_only=True)
class Netlist(Icarus):
    """The iCE40 cells that Yosys maps the design to, in place of the Verilog."""

    least: int = 2  # block RAMs and DSPs

    def simulate(self, session):
        folder = session.build.home
        *design, adapter, player = session.build.sources
        map_design(design, "stuckat_top", folder, Ice40().synth_command("up5k"))
        mapped = count_cells(Ice40(), folder, 0)
        assert min(mapped.core_block_rams, mapped.dsps) >= self.least
        for image in re.findall(r'"(\w+\.hex)"', design[-1].read_text()):
            (folder / image).unlink()  # the netlist must hold its own contents
        (folder / "defines.v").write_text("`define NO_ICE40_DEFAULT_ASSIGNMENTS\n")
        models = (
            Path(shutil.which("yosys")).resolve().parents[1] / "share" / "yosys" / "ice40" / "cells_sim.v"
        )
        sources = [folder / "defines.v", models, folder / "netlist.v", adapter, player]
        return super().simulate(replace(session, build=replace(session.build, sources=sources), timeout=600))


@pytest.mark.parametrize(
    "formats",
    [{}, {"input": 9, "layer0.weight": 12, "layer1.weight": 7, "output": 10}, {"weight": 20}],
    ids=str,
)
@pytest.mark.long
def test_the_netlist_is_bit_exact_with_and_without_a_fault(formats):
    rng = np.random.default_rng(0)
    hidden, last = (
        Layer(2 * rng.normal(size=(9, 8)), rng.normal(size=9), "sigmoid"),
        Layer(rng.normal(size=(2, 9)), [0.1, -0.2], "tanh"),
    )
    x = rng.uniform(-1, 1, (4, 8))
    design = Design(
        quantize(Network([hidden, last], "argmax"), x, formats=formats).network,
        Redundancy(ecc="input" in formats, triplicate=(0, 3) if "weight" in formats else ()),
    )
    fault_sets = [(), resolve(design, ["layer0.weight[3,7]=neg", "layer1.bias[1].bit14=flip"])]
    tally = checked(design, Netlist(lanes=2), design.network.encode(x), fault_sets)
    assert (tally.mismatch, tally.columns["visible"].tolist()) == (None, [False, True])


@pytest.mark.long
def test_the_netlist_of_a_scale_is_bit_exact():
    network = CASES["int8"][0]
    raw = raw_values(np.random.default_rng(0), network.input_format, (6, network.inputs))
    assert checked(Design(network), Netlist(lanes=1, least=0), raw, [()]).mismatch is None


def test_a_netlist_with_undriven_logic_is_refused(folder):
    cell = {"type": "SB_LUT4", "connections": {"I0": ["x"], "O": [2]}}
    (folder / "netlist.json").write_text(
        json.dumps({"modules": {"m": {"attributes": {"top": 1}, "cells": {"c": cell}}}})
    )
    with pytest.raises(CheckError, match="cannot be trusted"):
        count_cells(Ice40(), folder, 0)


def prove_median(folder, hdl):
    # Without -verify, a failed proof would exit with 0.
    script = "prep -flatten -top median_proof; sat -seq 2 -prove-skip 1 -prove ok 1 -verify"
    proof = Path(__file__).parent / "formal" / "median_proof.v"
    sources = [hdl / "stuckat_combine.v", hdl / "stuckat_majority.v", proof]
    return run_tool(["yosys", "-f", "verilog -formal", "-p", script, *sources], folder, timeout=600)


def test_the_voter_is_proved_to_give_the_median(folder):
    assert "no model found: SUCCESS" in prove_median(folder, HDL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("is_less[BITS-1] = a[BITS-1];", ""),
        ("= !most_are_less && !most_are_greater;", "= !most_are_less && !most_are_greater && c != 2;"),
    ],
    ids=["unsigned", "ignores a copy"],
)
def test_the_proof_fails_on_a_planted_bug(folder, old, new):
    with pytest.raises(CheckError, match="proof did fail"):
        prove_median(folder, mutant(folder, "stuckat_combine.v", old, new))
