"""stuckat as a user installs it: from a wheel and from a git URL, away from the checkout."""

import json
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def call(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("form", ["wheel", "git"])
@pytest.mark.ci
def test_demo_and_assess_run_when_installed(form, tmp_path):
    source, venv = tmp_path / "source", tmp_path / "a venv"
    for name in ("model", "hdl"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    pip, python = (sys.executable, "-m", "pip"), venv / "bin" / "python"
    if form == "wheel":
        call(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        call("git", "init", cwd=source)
        call("git", "add", ".", cwd=source)
        call(
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "commit",
            "-m",
            "test",
            cwd=source,
        )
        requirement = f"git+{source.as_uri()}"
    # The dependencies are borrowed, which spares a download. A path in a .pth file brings no other
    # .pth file with it, so the checkout's own editable install stays out of sight.
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    call(
        python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", requirement
    )
    shutil.rmtree(source)

    assert str(venv) in call(python, "-c", "from stuckat.rtl.sources import HDL; print(HDL)", cwd=tmp_path)
    result = json.loads(call(venv / "bin" / "stuckat", "demo", "--sample", 2, "--json", cwd=tmp_path))
    assert (result["inferences"], result["mismatches"]) == (3 * 2 * 52, 0)
    names = ["stuck_weights", "stuck_biases", "stuck_sign_bits", "replication", "tmr_voter"]
    assert [(test["test"], test["passed"]) for test in result["cocotb"]] == [(name, True) for name in names]
    assert (tmp_path / "stuckat-demo" / "demo.png").read_bytes().startswith(b"\x89PNG")

    assess = (
        "assess",
        "stuckat-demo/sonar.json",
        "sonar",
        "--lanes",
        1,
        "--sample",
        500,
        "--report",
        "page.html",
    )
    account = json.loads(call(venv / "bin" / "stuckat", *assess, "--json", cwd=tmp_path))
    assert {part["kind"] for part in account["parts"]} == {"memory", "logic"} and account["silent"] > 0
    assert "silent or hung" in (tmp_path / "page.html").read_text()
