"""A PASS covers the protection and the wrappers: the drill makes each act, and the verdict says what it left out."""

import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import planted_bugs
from benches import SEED, drill_bench, mutant, touched
from cases import deployed_network, random_network
from mutation.networks import CASES
from stuckat import TMR, Design, Icarus, InputError, Redundancy, export, save_network
from stuckat.testbench.drill.run import run_drill
from user_designs import edit, patterns, small_network

GROUPS = [
    (planted_bugs.CODE, ["--ecc"]),
    (planted_bugs.TRIPLICATED, ["--triplicate", 2]),
    (planted_bugs.ROW_CODE, ["--ecc-row"]),
    (planted_bugs.SELF_CHECK, ["--self-check"]),
    (planted_bugs.TMR, ["--tmr"]),
    (planted_bugs.AXI, []),
    (planted_bugs.LINK, []),
]
BUGS = {name: (bug, options) for group, options in GROUPS for name, bug in group.items()}
SCHEMES = [
    Redundancy(ecc=True),
    Redundancy(self_check=True, ecc_row=True),
    Redundancy(3, vote=True, triplicate=(2,)),
    Redundancy(self_check=True),
    Redundancy(5, vote=True),
    Redundancy(2, ecc_row=True),
    TMR,
]


@pytest.fixture
def cosim(cli):
    save_network(small_network(), "net.json")
    np.savez("data.npz", x=patterns(1))
    return lambda *options: cli("cosim", "net.json", "data.npz", "--lanes", 2, "--sample", 1, *options)


def planted(folder, name):
    module, old, new = BUGS[name][0]
    return mutant(folder, planted_bugs.file_of(module), old, new)


@pytest.mark.parametrize("name", planted_bugs.GUARDS)
@pytest.mark.long
def test_a_bug_in_a_guarded_memory_fails_its_bench(tmp_path, name):
    module, old, new = planted_bugs.GUARDS[name]
    design = Design(CASES["int8"][0], Redundancy(ecc=True), lanes=2)
    hdl = mutant(tmp_path, planted_bugs.file_of(module), old, new)
    assert "the flag word" in drill_bench("guarded memories", design, hdl).problem


@pytest.mark.parametrize("name", BUGS)
@pytest.mark.long
def test_a_planted_bug_fails_cosim(cosim, tmp_path, name):
    result = cosim("--hdl", planted(tmp_path, name), "-j", 1, *BUGS[name][1])
    assert result.status == 1
    assert "First mismatch" in result.out or "the RTL" in result.err  # and not that it failed to compile


@pytest.mark.parametrize("n", range(14))
@pytest.mark.long
def test_sound_exports_of_random_networks_pass_every_bench(tmp_path, n):
    network, _ = (deployed_network if n % 2 else random_network)(100 * SEED + n)
    scheme, lanes = SCHEMES[n % len(SCHEMES)], n % 4 + 1
    try:
        design = Design(network, scheme, lanes=lanes)
    except InputError:  # its sums are not exact, which self-check needs
        design = Design(network, TMR, lanes=lanes)
    export(network, tmp_path, redundancy=design.redundancy, lanes=lanes, slots=n % 3, axi=True, vectors=1)
    drill = run_drill(design, Icarus(hdl=tmp_path), SEED, jobs=1)
    assert (drill.problem, [bench.result.missing for bench in drill.benches if bench.result.missing]) == (
        None,
        [],
    )


@pytest.mark.long
def test_a_failed_bench_is_named_and_replays_with_its_waveform(cli, cosim, tmp_path):
    hdl = planted(tmp_path, "a frame takes the next one's flags")
    result = cosim("--hdl", hdl, "--json", "--junit", "junit.xml")
    first = result.json["first_mismatch"]
    assert (result.status, result.json["mismatches"], first["drill"]) == (1, 1, "bench of the AXI wrapper")
    failed = [case.get("name") for case in ElementTree.parse("junit.xml").iterfind(".//testcase[failure]")]
    assert failed == ["drill of the AXI wrapper", "verdict"]
    assert cli(*shlex.split(first["replay"])[1:], "--json").json["first_mismatch"] == first
    assert "s_axil_awaddr" in Path("replay.vcd").read_text()


def test_a_design_without_saboteurs_is_still_upset(tmp_path):
    design = Design(small_network(), Redundancy(ecc=True), lanes=2)
    hdl = planted(tmp_path, "a double error hides a correction")
    export(design.network, tmp_path / "out", redundancy=design.redundancy, lanes=2, slots=0, hdl=hdl)
    assert "the flag word is 3 in the model and 2" in drill_bench("code", design, tmp_path / "out").problem


@pytest.mark.long
def test_the_benches_run_beside_verilator_too(cosim, tmp_path):
    hdl = planted(tmp_path, "hidden outputs are not compared")
    assert "bench of the checker" in cosim("--hdl", hdl, "--self-check", "--on", "verilator").out


@pytest.mark.ci
def test_a_signal_that_an_edit_renamed_is_named_and_not_passed(cosim, tmp_path):
    hdl = touched(tmp_path, "stuckat_memory.v")
    edit(hdl / "stuckat_memory.v", "rows", "cells")
    result = cosim("--hdl", hdl, "--ecc-row", "--junit", "junit.xml")
    assert result.status == 0
    assert "Not exercised: writes to a row with a bad bit, bad stored values." in result.out
    assert "since the design has no mlp.g_copy[0].core.weight_store." in result.out
    assert ElementTree.parse("junit.xml").find(".//testcase[@name='drill of the code']/skipped") is not None


@pytest.mark.long
def test_the_verdict_names_each_edited_file_that_never_ran(cli, cosim, tmp_path):
    hdl = touched(tmp_path, "stuckat_core.v")
    for name in ("stuckat_alarm.v", "axi/stuckat_axi_check.v", "board/stuckat_uart_tx.v"):
        edit(hdl / name, "endmodule", "endmodule  // edited")
    (hdl / "mine.v").write_text("module mine; endmodule\n")
    windows = hdl / "stuckat_residue.v"
    windows.write_bytes(windows.read_bytes().replace(b"\n", b"\r\n"))

    wrappers = ["axi/stuckat_axi_check.v", "board/stuckat_uart_tx.v"]
    checked = cosim("--hdl", hdl, "--no-drill", "--self-check", "--json").json
    assert checked["edits_not_run"] == [*wrappers, "mine.v"]
    campaign = cli("faults", "net.json", "data.npz", "--on", "icarus", "--hdl", hdl, "--sample", 2)
    assert f"says nothing of: {', '.join(wrappers)}, mine.v, stuckat_alarm.v." in campaign.out
    (hdl / wrappers[1]).unlink()
    drilled = cosim("--hdl", hdl, "--json").json
    assert (drilled["edits_not_run"], drilled["drill"]["axi_frames"] > 0) == (
        ["mine.v", "stuckat_alarm.v"],
        True,
    )


def test_an_older_export_with_less_protection_is_refused(cli, cosim):
    assert cli("export", "net.json", "-o", "ip", "--lanes", 2, "--tmr").status == 0
    for name in ("stuckat_export.json", "stuckat_guarded_memory.v"):
        Path("ip", name).unlink()
    assert cosim("--hdl", "ip", "--tmr").refused("export it again")


@pytest.mark.ci
def test_an_older_exports_wrapper_is_named_and_not_passed(cli, cosim):
    assert cli("export", "net.json", "-o", "ip", "--lanes", 2, "--axi").status == 0
    Path("ip/stuckat_export.json").unlink()
    result = cosim("--hdl", "ip", "--json").json
    assert ("axi_frames" in result["drill"], "stuckat_axi_top.v" in result["edits_not_run"]) == (False, True)
