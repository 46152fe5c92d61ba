"""An exported folder checks itself under Icarus: with no Python, and with cocotb under `make`."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benches import mutant
from cases import CODED, CONFORMANCE, SCHEMES, conformance
from stuckat import Design, FaultList, Layer, Network, export, load_data, predict, quantize
from stuckat.hardware.tools.cocotb import read_results
from stuckat.rtl.sources import HDL
from user_designs import edit


def self_check(folder):
    command = re.search(r"iverilog .*", (folder / "README.md").read_text())[0]
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, check=False)
    assert ("PASS" in done.stdout) == (done.returncode == 0), done.stdout + done.stderr
    return done.returncode == 0


@pytest.mark.parametrize(("n", "name"), list(enumerate(CONFORMANCE)))
def test_it_stands_alone(tmp_path, n, name):
    network, x = conformance(name)
    export(
        network,
        tmp_path / "a",
        x if n % 2 else None,
        redundancy=(*SCHEMES[:4], *CODED)[n],
        lanes=n + 1,
        slots=n % 3,
    )
    assert self_check(Path(shutil.move(tmp_path / "a", tmp_path / "moved away")))


@pytest.mark.parametrize("stem", ["weights", "biases", "tables", "output_table", "stimulus", "expected"])
@pytest.mark.parametrize("harm", ["edit", "remove"])
def test_its_bench_can_fail(tmp_path, stem, harm):
    export(conformance("sigmoid-sign")[0], tmp_path, lanes=1)
    path = tmp_path / f"{stem}.hex"
    path.write_text("\n".join(path.read_text().split()[::-1]))
    if harm == "remove":
        path.unlink()
    assert not self_check(tmp_path)


def test_vendor_images_hold_the_same_rows(tmp_path):
    network = conformance("sigmoid-sign")[0]
    export(network, tmp_path, lanes=1)
    rows = (tmp_path / "weights.hex").read_text().split()
    assert [int(row, 16) for row in rows[:20]] == (network.layers[0].weights.ravel() % 128).tolist()
    assert (tmp_path / "weights.coe").read_text().endswith("vector=\n" + ",\n".join(rows) + ";\n")
    mif = (tmp_path / "weights.mif").read_text()
    assert re.findall(r"(\d+) : (\w+);", mif) == [(str(n), row) for n, row in enumerate(rows)]
    assert mif.startswith("DEPTH = 28;\nWIDTH = 8;")


def test_the_stated_coverage_is_what_the_vectors_expose(cli, case_files):
    result = cli(
        "export", *case_files("sigmoid-sign"), "-o", "out", "--compact", "--vectors", 3, "--json"
    ).json
    network, x = conformance("sigmoid-sign")[0], load_data("out/stimulus.npz").x

    def exposed(rows):
        healthy = predict(network, rows).accumulators
        return sum(
            (predict(network, rows, faults=[f]).accumulators != healthy).any()
            for f in FaultList(Design(network))
        )

    assert (len(x), result["active"], result["exposed"]) == (3, 252, exposed(x))
    assert result["exposed"] > exposed(np.array(CONFORMANCE["sigmoid-sign"]["inputs"][:3]))
    assert self_check(Path("out"))


def test_it_overwrites_only_an_earlier_export(cli, case_files):
    net, _ = case_files("one-one-one")
    Path("README.md").write_text("mine")
    assert cli("export", net, "-o", ".").refused("README.md would be overwritten")
    assert [cli("export", net, "-o", "out").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("stuckat_control.v", "sent = out_valid && out_ready;", "sent = out_valid;"),
        ("stuckat_control.v", "(busy && !sent)", "(busy && !out_valid)"),
        ("stuckat_sequencer.v", "draining && !in_flight[1];", "draining;"),
        (
            "stuckat_sequencer.v",
            "fetching && (!in_ready || in_valid);",
            "fetching && (!in_ready || in_valid || !first);",
        ),
    ],
    ids=["withdraws an output", "overwrites an output", "overruns a copy", "reads through a gap"],
)
def test_its_bench_catches_rtl_that_ignores_a_handshake(tmp_path, file, old, new):
    network = four_outputs()
    export(network, tmp_path / "good")
    export(network, tmp_path / "bad", hdl=mutant(tmp_path, file, old, new))
    assert self_check(tmp_path / "good") and not self_check(tmp_path / "bad")


def four_outputs():
    rng = np.random.default_rng(0)
    layer = Layer(rng.normal(size=(4, 3)), rng.normal(size=4))
    return quantize(Network([layer], "argmax"), rng.uniform(-1, 1, (8, 3))).network


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.suffix != ".npz"}


def append_comment(path):
    path.write_text(f"{path.read_text()}// mine\n")


def test_hdl_names_the_verilog_to_export(cli, case_files):
    net, _ = case_files("sigmoid-sign")
    own = Path(shutil.copytree(HDL, "own"))
    for name in ("stuckat_core.v", "axi/stuckat_axi_frames.v"):
        append_comment(own / name)
    assert cli("export", net, "-o", "out", "--hdl", own, "--axi").status == 0
    modules = {path.name: path.read_bytes() for path in (*own.glob("*.v"), *own.glob("axi/*.v"))}
    assert modules.items() <= contents("out").items()
    assert self_check(Path("out"))


def test_an_edited_export_is_exported_as_it_is(cli, case_files):
    net, _ = case_files("sigmoid-sign")
    assert cli("export", net, "-o", "own", "--lanes", 2, "--slots", 1, "--axi").status == 0
    for name in ("top", "core", "axi_top", "axi_registers"):
        append_comment(Path(f"own/stuckat_{name}.v"))
    assert cli("export", net, "-o", "out", "--hdl", "own", "--axi").status == 0
    assert contents("out") == contents("own")


def test_a_renamed_image_goes_along(tmp_path):
    network, own = conformance("sigmoid-sign")[0], tmp_path / "own"
    export(network, own)
    top = own / "stuckat_top.v"
    top.write_text(top.read_text().replace("weights.hex", "mine.hex"))
    (own / "weights.hex").rename(own / "mine.hex")
    assert "mine.hex" in export(network, tmp_path / "out", hdl=own).files
    assert self_check(tmp_path / "out")


@pytest.mark.parametrize("first", [[], ["--axi"]], ids=["new wrapper", "own wrapper"])
def test_the_two_tops_cannot_differ(cli, case_files, first):
    net, _ = case_files("sigmoid-sign")
    assert cli("export", net, "-o", "own", *first).status == 0
    assert cli("export", net, "-o", "same", "--hdl", "own", "--axi").status == 0
    top = Path("own/stuckat_top.v")
    top.write_text(top.read_text().replace(".WRAP(0)", ".WRAP(1)"))
    assert cli("export", net, "-o", "out", "--hdl", "own", "--axi").refused("their WRAP differs")


def test_the_wrapper_is_added_on_request_and_changes_nothing_else(cli, case_files):
    net, _ = case_files("sigmoid-sign")
    assert cli("export", net, "-o", "plain").status == cli("export", net, "-o", "axi", "--axi").status == 0
    changed = {name for name, _ in contents("plain").items() ^ contents("axi").items()}
    wrapper = {f"stuckat_axi_{name}.v" for name in ("top", "frames", "registers", "check")}
    assert changed == {"README.md", "files.f", *wrapper}


@pytest.mark.parametrize(("options", "slots"), [([], 4), (["--slots", 1], 1), (["--slots", 0], 0)])
def test_it_says_when_the_saboteurs_are_in(cli, case_files, options, slots):
    command = ("export", case_files("one-one-one")[0], "-o", "out", *options)
    for text in (cli(*command).out, Path("out/README.md").read_text()):
        assert ("The saboteurs are in" in text) == (slots > 0)
    assert cli(*command, "--json").json["slots"] == slots


def make(folder):
    """As from a shell that has not activated the environment. Gives the status, and cocotb's tests."""
    env = {"PATH": os.defpath + os.pathsep + str(Path(shutil.which("iverilog")).parent)}
    done = subprocess.run(["make"], cwd=folder, env=env, capture_output=True, text=True, check=False)
    print(done.stdout, done.stderr)
    tests = {test.name: test.failure is None for test in read_results(Path(folder), done.stdout)}
    return done.returncode, tests


STUCK = ["no_fault", "stuck_weights", "stuck_biases", "stuck_sign_bits"]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--replicate", 2, "--ecc"], [*STUCK, "replication"]),
        (["--tmr", "--axi"], [*STUCK, "tmr_voter"]),
        (["--self-check", "--slots", 0], ["no_fault"]),
    ],
)
@pytest.mark.first(1)
def test_make_runs_its_regression(cli, case_files, options, names):
    assert cli("export", case_files("relu-argmax")[0], "-o", "out", "--vectors", 3, *options).status == 0
    assert make(shutil.move("out", "moved away")) == (0, dict.fromkeys(names, True))


@pytest.mark.ci
def test_make_fails_on_a_dead_saboteur_and_on_an_error_in_the_verilog(tmp_path):
    export(conformance("relu-argmax")[0], tmp_path, vectors=3)
    edit(tmp_path / "stuckat_saboteur.v", "(word & ~zeroed) ^ flip", "word")
    assert make(tmp_path) == (2, {name: name == "no_fault" for name in STUCK})
    export(conformance("relu-argmax")[0], tmp_path, vectors=3)
    edit(tmp_path / "stuckat_decide.v", "endmodule", 'initial $error("no");\nendmodule')
    assert make(tmp_path) == (2, dict.fromkeys(STUCK, True))


def test_make_fails_if_no_test_runs(tmp_path):
    export(conformance("one-one-one")[0], tmp_path, vectors=3)
    done = subprocess.run(["make", "COCOTB_TEST_FILTER=typo"], cwd=tmp_path, capture_output=True, check=False)
    assert (done.returncode, b"no test ran" in done.stderr) == (2, True)


def test_a_later_export_keeps_the_users_tests(cli, case_files):
    net, _ = case_files("one-one-one")
    assert cli("export", net, "-o", "out").status == 0
    test = Path("out/test_stuckat.py")
    test.write_text(
        test.read_text() + "\n\n@cocotb.test()\nasync def mine(dut):\n    await run_under(dut, [[]])\n"
    )
    assert "Left as found: Makefile, test_stuckat.py" in cli("export", net, "-o", "out", "--slots", 0).out
    assert make("out") == (0, {"no_fault": True, "mine": True})
