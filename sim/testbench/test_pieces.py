"""The commands rest on the four public pieces, so a bug in any of them shows. Each runs in a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stuckat
from benches import mutant
from stuckat.rtl.sources import HDL
from user_designs import edit, lay_out

BUGS = {
    "driver": ("np.atleast_2d(x)", "np.atleast_2d(x)[:, ::-1]"),
    "monitor": ("return received.run", "received.run.outputs[-1, -1] += 1\n        return received.run"),
    "injector": ("await self.bfm.inject(resolved)", "await self.bfm.inject(resolved[1:])"),
    "scoreboard": ("run_design(self.design, raw, resolved)", "run_design(self.design, raw)"),
}
DRILL = ("cosim", "net.json", "data.npz", "--fault", "none", "--drill")


@pytest.fixture
def with_bug(tmp_path):
    """Plants a bug in a piece, and gives what runs a command on that copy."""

    def plant(piece, old, new):
        package = shutil.copytree(Path(stuckat.__file__).parent, tmp_path / "copy" / "stuckat")
        shutil.copytree(HDL, package / "hdl", dirs_exist_ok=True)
        edit(package / "testbench" / f"{piece}.py", old, new)
        lay_out(tmp_path)

        def run(*words):
            command = [sys.executable, "-m", "stuckat", *map(str, words), "--json"]
            env = os.environ | {"PYTHONPATH": str(package.parent)}
            done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
            return done.returncode, json.loads(done.stdout)

        return run

    return plant


@pytest.mark.parametrize("piece", BUGS)
@pytest.mark.parametrize(
    "design",
    [["--dut", "pipeline.toml"], pytest.param(["--lanes", 1], marks=pytest.mark.long)],
    ids=["dut", "stuckat_top"],
)
def test_a_bug_in_a_piece_fails_cosim(with_bug, piece, design):
    status, result = with_bug(piece, *BUGS[piece])(*DRILL, *design)
    assert (status, result["mismatches"]) == (1, result["drill"]["mismatches"])


@pytest.mark.parametrize("piece", BUGS)
@pytest.mark.long
def test_a_bug_in_a_piece_fails_the_demo(with_bug, piece):
    status, result = with_bug(piece, *BUGS[piece])("demo", "--sample", 1, "--on", "icarus")
    assert status == 1
    assert not any(test["passed"] for test in result["cocotb"])


@pytest.mark.long
def test_only_the_scoreboard_judges_the_drill(with_bug, cli, tmp_path):
    """So one that is blind lets a bug in the RTL pass, and fails each test that plants one."""
    blind = with_bug("scoreboard", "if mismatch:", "if False:")
    hdl = mutant(tmp_path, "stuckat_decide.v", "acc > best", "acc > best || (last && acc == best)")
    assert (cli(*DRILL, "--hdl", hdl).status, blind(*DRILL, "--hdl", hdl)[0]) == (1, 0)


@pytest.mark.parametrize(
    "command",
    [
        ["predict", "--on", "icarus"],
        ["faults", "--on", "icarus", "--part", "bias", "--bit", 7, "--dut", "pipeline.toml", "-j", 1],
        ["cosim", "--sample", 2, "--self-check", "--lanes", 1, "-j", 1],
    ],
    ids=lambda command: command[0],
)
def test_every_start_of_icarus_runs_a_cocotb_test(cli, tmp_path, monkeypatch, command):
    lay_out(".")
    (tmp_path / "vvp").write_text(
        f'#!/bin/sh\n"{shutil.which("vvp")}" "$@"\ngrep -c "<testcase " results.xml >> "{tmp_path}/tests"\n'
    )
    (tmp_path / "vvp").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("COCOTB_TEST_FILTER", "left in the shell")
    assert cli(command[0], "net.json", "data.npz", *command[1:]).status == 0
    assert min(map(int, Path("tests").read_text().split())) >= 1
