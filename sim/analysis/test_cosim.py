"""Campaigns on the RTL, and every way in which one must not pass."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from benches import SEED, checked, mutant
from cases import CODED, CONFORMANCE, SCHEMES, conformance, random_faults, random_network, scheme
from stuckat import (
    PLAIN,
    TMR,
    CheckError,
    Design,
    FaultList,
    Icarus,
    Redundancy,
    cosim,
    load_network,
    quantize,
)
from stuckat.analysis.campaign.cosim import pick_covering
from stuckat.engine.changes import active_faults
from stuckat.faults.names import resolve
from stuckat.testbench import module_files, run_bench


@pytest.mark.parametrize("name", CONFORMANCE)
@pytest.mark.first(2)
def test_icarus_gives_every_conformance_run(name):
    network, x = conformance(name)
    runs = CONFORMANCE[name]["runs"]
    for lanes, options in enumerate(sorted({tuple(run["redundancy"]) for run in runs}), start=1):
        design = Design(network, scheme(list(options)))
        wanted = [run for run in runs if tuple(run["redundancy"]) == options]
        seen = Icarus(lanes=lanes).run(
            design, network.encode(x), [resolve(design, run["faults"]) for run in wanted]
        )
        for expected, observed in zip(wanted, seen, strict=True):
            for key in ("accumulators", "outputs", "decisions"):
                assert getattr(observed, key).tolist() == expected[key], (options, expected["faults"], key)


@pytest.mark.parametrize(("redundancy", "wrong"), [(PLAIN, 157), (Redundancy(2), 112), (TMR, 0)], ids=str)
@pytest.mark.long
def test_every_stuck_bit_of_a_small_network(redundancy, wrong):
    result = cosim(*conformance("sigmoid-sign"), exhaustive=True, redundancy=redundancy, on=Icarus(lanes=3))
    assert (result.faults, result.mismatches, result.wrong) == (504 * redundancy.copies, 0, wrong)


@pytest.mark.parametrize("n", range(32))
@pytest.mark.first(8)
def test_random_networks_under_combined_faults(n):
    network, x = random_network([SEED, n, 1])
    design, rng = (
        Design(network, (*SCHEMES, *CODED)[n % 8], lanes=n % 6 + 1),
        np.random.default_rng([SEED, n]),
    )
    fault_sets = [random_faults(rng, design, count) for count in (0, 1, 1, 1, 1, 2, 2, 3, 3, 6, 20)]
    tally = checked(design, Icarus(), network.encode(x), fault_sets)
    assert tally.mismatch is None
    assert tally.columns["visible"].any()


def test_the_default_pick_is_active_seeded_and_covers_everything(sonar, sonar_fixed):
    faults, x = FaultList(Design(sonar_fixed)), sonar_fixed.encode(sonar.x)
    first, again, other = (
        pick_covering(faults, x, 8, np.random.default_rng(seed), True) for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()
    assert active_faults(faults, first).all()
    assert len({(f.layer, f.part, f.effect.bit == 15) for f in (faults[n] for n in first)}) == 8


def test_the_default_pick_allows_for_the_decoders(sonar, sonar_fixed, monkeypatch):
    monkeypatch.setattr(sys.modules[cosim.__module__], "BUDGET_SECONDS", 0.5)
    plain, coded = (
        cosim(sonar_fixed, sonar, redundancy=scheme, drill=False) for scheme in (PLAIN, Redundancy(ecc=True))
    )
    assert (plain.mismatches, coded.mismatches, coded.visible) == (0, 0, coded.faults)
    assert 2 * coded.inferences < plain.inferences


@pytest.mark.long
def test_a_mismatch_is_named_and_replays_with_a_waveform(cli, case_files, tmp_path):
    hdl = mutant(tmp_path, "stuckat_saboteur.v", "(word & ~zeroed) ^ flip", "word")
    result = cli("cosim", *case_files("sigmoid-sign"), "--sample", 8, "--tmr", "--hdl", hdl, "--json")
    first = result.json["first_mismatch"]
    assert (result.status, first["layer"], first["quantity"]) == (1, 0, "accumulator")
    assert first["model"] != first["observed"]
    assert first["faults"][0] in result.err
    replay = cli(*shlex.split(first["replay"])[1:], "--json")
    assert (replay.status, replay.json["first_mismatch"]) == (1, first)
    assert "$enddefinitions" in Path("replay.vcd").read_text()
    # A dead saboteur must not pass for perfect tolerance.
    campaign = ("faults", "net.json", "data.npz", "--kind", "zero", "--on", "icarus")
    assert cli(*campaign, "--hdl", hdl).status == 1
    assert "0 mismatches between the model and icarus" in cli(*campaign).out


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("stuckat_decide.v", "is_positive ? ONE : ZERO", "is_positive ? ONE : 1'bx", "X or Z"),
        (
            "stuckat_result_stage.v",
            "trace_acc   <= activated ?",
            "trace_acc   <= activated ? 1'bx : activated ?",
            "X or Z",
        ),
        ("stuckat_control.v", "result_valid && !busy", "1'b0", "hung"),
        ("stuckat_control.v", "take ? result_last : out_last", "1'b1", "tlast"),
        ("stuckat_mlp.v", ", voted_trace_valid};", ", 1'b0};", "words of trace"),
        ("stuckat_mlp.v", "genvar c;", "genvar c; initial #900 $finish;", "stuckat_mlp.v:"),
        ("stuckat_mlp.v", "genvar c;", "genvar c d;", "iverilog failed"),
    ],
)
def test_broken_rtl_fails(cli, case_files, tmp_path, file, old, new, cause):
    result = cli(
        "cosim", *case_files("sigmoid-sign"), "--sample", 2, "--hdl", mutant(tmp_path, file, old, new)
    )
    assert (result.status, result.out) == (1, "")
    assert cause in result.err


@pytest.mark.parametrize(
    ("script", "cause"),
    [("exit 0", "without running a test"), ("kill -SEGV $$", "failed with status"), ("sleep 600", "hung")],
)
def test_a_broken_simulator_fails(cli, case_files, tmp_path, monkeypatch, script, cause):
    (tmp_path / "vvp").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "vvp").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    result = cli("cosim", *case_files("one-one-one"), "--timeout", 2)
    assert (result.status, result.out) == (1, "")
    assert cause in result.err


def test_a_missing_simulator_fails(cli, case_files, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert shutil.which("iverilog") is None
    result = cli("cosim", *case_files("one-one-one"))
    assert (result.status, result.out) == (2, "")
    assert "apt install iverilog" in result.err


@pytest.mark.parametrize(
    ("module", "settings", "cause"),
    [
        ("hdl.test_command", {"test_filter": "matches_nothing"}, "test"),
        ("no_such_module", {}, "without running a test"),
        ("hdl.test_command", {"parameters": {"PRAT": 1}}, "PRAT"),
    ],
)
def test_a_bench_that_runs_nothing_or_is_misconfigured_fails(folder, module, settings, cause):
    with pytest.raises(CheckError, match=cause):
        run_bench(module_files(), "stuckat_command", module, folder, **settings)


@pytest.mark.parametrize(("name", "patterns"), [("mnist-net_256x2", 1), ("three_layer_bn_keras", 10)])
def test_outside_models_co_simulate(outside, name, patterns):
    network = load_network(outside / "models" / f"{name}.onnx")
    x = np.random.default_rng(0).random((patterns, network.inputs))
    result = cosim(quantize(network, x).network, x, sample=12)
    assert (result.mismatches, result.visible > 5) == (0, True)
