"""The RTL under Verilator."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest

from benches import SEED, checked, mutant
from cases import CODED, CONFORMANCE, conformance, random_faults, random_network, scheme
from stuckat import Design, Verilator, run_campaign
from stuckat.hardware.tools import verilator
from stuckat.hardware.tools.process import run_tool, write_program


@pytest.mark.parametrize("name", [name for name, case in CONFORMANCE.items() if case["campaigns"]])
@pytest.mark.long
def test_every_conformance_campaign(name):
    for expected in CONFORMANCE[name]["campaigns"]:
        settings = {"kind": expected["kind"], "redundancy": scheme(expected["redundancy"])}
        campaign = run_campaign(*conformance(name), on=Verilator(lanes=2), **settings)
        assert campaign.mismatches == 0
        for key in ("faults", "patterns", "wrong", "critical"):
            assert getattr(campaign, key) == expected[key], (expected, key)


@pytest.mark.parametrize("lanes", [1, 70])
@pytest.mark.long
def test_random_networks_under_combined_faults(lanes):
    network, x = random_network([SEED, lanes, 2])
    design = Design(network, CODED[0] if lanes > 1 else CODED[2], lanes=lanes)
    rng = np.random.default_rng(SEED)
    fault_sets = [random_faults(rng, design, n % 5) for n in range(200)]
    assert checked(design, Verilator(), network.encode(x), fault_sets).mismatch is None


@pytest.mark.long
def test_builds_are_cached_notice_edits_and_work_among_spaces(cli, case_files, tmp_path, monkeypatch):
    (spaced := tmp_path / "with spaces").mkdir()
    monkeypatch.chdir(spaced)
    monkeypatch.setenv("STUCKAT_CACHE", str(spaced))
    monkeypatch.setattr(tempfile, "tempdir", str(spaced))
    command = ("cosim", *case_files("one-one-one"), "--on", "verilator", "--lanes", 1)
    first, second = cli(*command), cli(*command)
    assert (first.status, "building" in first.err) == (0, True)
    assert (second.status, "building" in second.err) == (0, False)
    hdl = mutant(spaced, "stuckat_decide.v", "!acc[BITS-1] && |acc", "acc[BITS-1]")
    edited = cli(*command, "--hdl", hdl, "--fault", "none", "--waves", "w.vcd")
    assert (edited.status, "the decision is" in edited.out) == (1, True)
    assert "m_axis_acc" in (spaced / "w.vcd").read_text()


def test_an_exports_images_need_no_final_newline(cli, case_files):
    files = case_files("one-one-one")
    assert cli("export", files[0], "-o", "rtl", "--lanes", 1).status == 0
    for image in Path("rtl").glob("*.hex"):
        image.write_text(image.read_text().rstrip())
    assert cli("cosim", *files, "--on", "verilator", "--hdl", "rtl", "--fault", "none").status == 0


@pytest.mark.ci
def test_hung_rtl_fails(cli, case_files, tmp_path):
    hdl = mutant(tmp_path, "stuckat_control.v", "result_valid && !busy", "1'b0")
    result = cli("cosim", *case_files("one-one-one"), "--on", "verilator", "--hdl", hdl)
    assert (result.status, "hung" in result.err) == (1, True)


@pytest.mark.long
def test_a_damaged_or_unwritable_cache_costs_a_build(cli, case_files, tmp_path, monkeypatch):
    command = ("cosim", *case_files("one-one-one"), "--on", "verilator", "--lanes", 2, "--fault", "none")
    monkeypatch.setenv("STUCKAT_CACHE", str(tmp_path / "cache"))
    assert cli(*command).status == 0
    (program,) = Path("cache/verilator").iterdir()
    program.write_bytes(program.read_bytes()[:5000])
    verilator._last_built.clear()
    rebuilt = cli(*command)
    assert (rebuilt.status, "building" in rebuilt.err) == (0, True)
    monkeypatch.setenv("STUCKAT_CACHE", "net.json/cache")
    assert cli(*command).status == 0


def test_no_tool_starts_while_a_program_is_being_written(tmp_path):
    """The child would hold the program open, and starting that would then fail with "Text file busy"."""
    os.mkfifo(slow := tmp_path / "harness")
    with ThreadPoolExecutor(2) as pool:
        pool.submit(write_program, slow, bytes(1 << 20))
        with slow.open("rb") as reader:
            tool = pool.submit(run_tool, ["echo", "ran"], tmp_path, timeout=60)
            early = wait([tool], timeout=0.5).done
            reader.read()
        assert (early, tool.result()) == (set(), "ran\n")
