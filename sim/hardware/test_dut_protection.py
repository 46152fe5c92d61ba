"""A user's design with state and protection: fetched weights, copies, an alarm, arrays and kept registers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import stuckat
from gate_oracle import differing_ports, icarus_ports
from stuckat.analysis.gates.run import run_prepared
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.hardware.gates.netlist import CellKind
from user_designs import DUTS, edit, lay_out, patterns, small_network

X = np.array([[1, 2], [5, -3], [-4, 6], [7, 1], [-2, -7]])
WORD = stuckat.Format(4, 0)
LAYER = stuckat.FixedLayer(
    [[2, -3], [-1, 3]], [-2, 1], weight_format=WORD, bias_format=WORD, output_format=stuckat.Format(10, 0)
)
NETWORK = stuckat.FixedNetwork([LAYER], "argmax", input_format=WORD, decides_on="outputs")
PORTS = """top = "guarded"
sources = ["guarded.v"]
clock = "clk"
reset = "rst"
parameters = {{ MODE = {mode} }}
[input]
data = "x"
valid = "x_valid"
[output]
data = "y"
valid = "y_valid"
{alarm}
[registers]
"layer0.weight" = {weights}
"layer0.bias" = {biases}
"""


@pytest.fixture
def run(cli):
    shutil.copy(DUTS / "guarded.v", ".")
    stuckat.save_network(NETWORK, "net.json")
    np.save("x.npy", X)

    def on_design(command, *options, mode=0, copies="first", alarm=False, bias="b[{unit}][3:0]"):
        def places(place):
            return json.dumps(
                f"{copies}.{place}" if isinstance(copies, str) else [f"{c}.{place}" for c in copies]
            )

        keys = {"weights": places("w[2 * {unit} + {input}]"), "biases": places(bias)}
        Path("d.toml").write_text(PORTS.format(mode=mode, alarm='alarm = "differs"' * alarm, **keys))
        return cli(command, "net.json", "x.npy", "--dut", "d.toml", *options)

    return on_design


def classes(result):
    return [result.json[name] for name in ("masked", "detected", "silent")]


@pytest.mark.parametrize("simulator", ["icarus", pytest.param("verilator", marks=pytest.mark.long)])
def test_weights_that_are_fetched_ahead_pass(run, simulator):
    result = run("cosim", "--exhaustive", "--on", simulator, "--json")
    assert (result.status, result.json["visible"]) == (0, 24) and result.json["drill"]["held_words"]


def test_a_word_in_the_low_bits_of_a_wider_one_gets_advice_that_works(run):
    assert "Select those, with [3:0] after the place" in run("cosim", bias="b[{unit}]").err


@pytest.mark.ci
def test_a_fault_in_each_copy_is_outvoted_unless_the_voter_is_broken(run):
    copies = ("first", "second", "third")
    voted = run("cosim", "--exhaustive", "--json", mode=1, copies=copies)
    assert (voted.status, classes(voted)) == (0, [3 * 48, 0, 0])
    unvoted = run("cosim", "--exhaustive", "--json", copies=copies)
    critical = stuckat.run_campaign(NETWORK, X).critical
    assert (unvoted.status, classes(unvoted)) == (1, [3 * 48 - critical, 0, critical])


@pytest.mark.ci
def test_an_alarm_makes_a_fault_detected(run):
    critical = stuckat.run_campaign(NETWORK, X).critical
    options = ("faults", "--on", "icarus", "--fail-above", 0, "--json")
    compared = run(*options, mode=2, copies=("first", "second"), alarm=True)
    assert (compared.status, classes(compared)) == (0, [2 * 48 - critical, critical, 0])
    dead = run(*options, alarm=True)
    assert (dead.status, dead.json["mismatches"], classes(dead)) == (1, 0, [48 - critical, 0, critical])
    gates = run("gates", "--json", mode=2, alarm=True).json
    assert gates["detected"] > gates["silent"] > 0

    edit("guarded.v", "a != b", "a == b")
    assert run("cosim", "--fault", "none", mode=2, alarm=True).status == 1


def test_a_protected_design_takes_one_faulty_word(run):
    faults = ("--fault", "layer0.bias[0].bit0=1", "--fault", "layer0.bias[1].bit0=0")
    assert run("cosim", *faults, mode=2, alarm=True).refused("one faulty word at a time")


def test_arrays_are_upset_and_kept_registers_stay_apart(run):
    def upsets():
        result = run("gates", "--upsets", 2000, "--json")
        return {
            row["register"]: row["silent"] + row["hung"] for row in result.json["by_register"]
        }, result.err

    harm, said = upsets()
    assert (
        harm["results"] > 0 == harm["valid_a"] == harm["valid_b"] == harm["valid_c"] and "valid_a" not in said
    )
    edit("guarded.v", "(* keep *)", "")
    harm, said = upsets()
    assert (
        "merged into others" in said and sum(number for name, number in harm.items() if "valid" in name) > 0
    )


@pytest.mark.ci
def test_upsets_of_memory_cells_equal_those_under_icarus(tmp_path):
    """In a ROM, and in a RAM that is written again."""
    lay_out(tmp_path)
    prepared, rows = prepare_gates(small_network(), patterns(2), dut=tmp_path / "serial.toml")
    campaign = run_prepared(prepared, rows, upsets=3000)
    in_memory = np.array([prepared.netlist.cells[n].kind is CellKind.READ for n in campaign.tried.cell])
    groups = [
        np.intersect1d(faults, np.flatnonzero(in_memory)) for faults in campaign.groups("register").values()
    ]
    groups = [faults for faults in groups if len(faults)]
    harmful = [faults[campaign.dangerous[faults]][:3] for faults in groups]
    faults = campaign.tried.take(np.concatenate([*harmful, *(faults[:3] for faults in groups)]))
    assert list(map(len, harmful)) == [3, 3]
    assert differing_ports(prepared, faults, icarus_ports(prepared, faults)) == 0
