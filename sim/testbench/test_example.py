"""examples/blobs runs in each of its ways, and each fails on a bug that only a fault exposes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "blobs"
WAYS = {
    "command": "stuckat cosim network.json data.csv --dut blobs.toml --sample 8 --pattern 0,1,2 --no-drill -j 1",
    "axi": "stuckat cosim network.json data.csv --dut blobs_axi.toml --sample 8 --pattern 0,1,2 -j 1",
    "pytest": "pytest -q test_blobs.py",
    "make": "make",
}


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "blobs", ignore=shutil.ignore_patterns("build"))


def run(command, folder):
    env = {
        name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "PYTEST", "WAVES"))
    }
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    done = subprocess.run(command.split(), cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.ci
def test_it_passes_and_then_fails_on_a_planted_bug(way, copy):
    status, log = run(WAYS[way], copy)
    assert status == 0, log
    assert way != "make" or "TESTS=2 PASS=2" in log
    source = copy / "rtl" / "dense.sv"
    source.write_text(source.read_text().replace("signed [`WORD-1:0] weight =", "signed [6:0] weight ="))
    status, log = run(WAYS[way], copy)
    assert status == (2 if way == "make" else 1), log
    assert ".weight[" in log and "in the model and" in log
    assert "with no fault:" not in log


def test_its_draft_runs_once_the_images_are_named(copy, cli):
    sources, network, draft = (
        [copy / "rtl/blobs.sv", copy / "rtl/dense.sv"],
        copy / "network.json",
        copy / "draft.toml",
    )
    assert cli("describe", *sources, "--network", network, "-P", "SHIFT=6", "-o", draft).status == 0
    draft.write_text('files = ["mem/*.hex"]\n' + draft.read_text())
    result = cli(
        "cosim", network, copy / "data.csv", "--dut", draft, "--sample", 4, "--no-drill", "-j", 1, "-v"
    )
    assert result.status == 0
    assert "43 registers were read back" in result.out
