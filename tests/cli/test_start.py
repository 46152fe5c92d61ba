"""A start imports only what it uses, and the names and commands that are imported late are all there."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest

import stuckat
from stuckat.analysis.targets import TARGETS, target_class
from stuckat.cli import commands
from stuckat.cli.terminal import print_table
from stuckat.report.content import Table

HEAVY = """matplotlib cocotb pyarrow distributed onnx tflite jinja2 pydantic serial pyslang rich.console
stuckat.hardware.dut stuckat.hardware.gates stuckat.rtl stuckat.hardware.link
stuckat.hardware.fpga stuckat.analysis.training stuckat.analysis.bringup"""


def imported(code, names):
    script = f"import sys\n{code}\nprint([name for name in {names.split()} if name in sys.modules])"
    return subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]


def command(*words):
    return f"from stuckat.cli.main import run\nassert run({list(map(str, words))}) == 0"


@pytest.mark.parametrize("code", ["import stuckat", command("--version"), command("--help")], ids=range(3))
def test_a_bare_start_imports_not_even_numpy(code):
    assert imported(code, f"{HEAVY} numpy numba importlib.metadata") == "[]"


def test_a_campaign_on_the_model_imports_no_hardware(case_files):
    assert imported(command("faults", *case_files("cascade")), HEAVY) == "[]"


def test_a_prediction_imports_no_engine(case_files):
    assert imported(command("predict", *case_files("cascade")), "numba llvmlite matplotlib jinja2") == "[]"


def test_every_public_name_is_there():
    names = {}
    exec("from stuckat import *", names)
    assert {"run_campaign", "Verilator", "TMR"} < {*stuckat.__all__} <= names.keys() & {*dir(stuckat)}
    assert not any(isinstance(names[name], type(np)) for name in stuckat.__all__)  # hidden by a subpackage


def test_every_command_is_listed_and_loads(cli):
    modules = {path.stem.rstrip("_") for path in Path(commands.__file__).parent.glob("[!_]*.py")}
    assert modules == commands.SUMMARIES.keys()
    listing = cli("--help").out
    for name, summary in commands.SUMMARIES.items():
        assert f"  {name}  " in listing
        assert summary in " ".join(cli(name, "--help").out.split()).replace("- ", "-")
    assert cli("fault").refused("faults")


def test_every_target_has_the_name_that_it_is_listed_by():
    assert [target_class(name).name for name in TARGETS] == list(TARGETS)


def test_a_table_is_laid_out_alike_on_a_terminal_and_in_a_pipe(capsys, monkeypatch):
    table = Table("", ("class", "n", "note"), [("猫猫猫猫", 1200, "a"), ("dog", None, "longer")])
    print_table(table)
    piped = capsys.readouterr().out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(table)
    assert click.unstyle(capsys.readouterr().out) == piped
    assert piped.splitlines()[3] == "dog            -   longer"


def test_a_terminal_gets_a_progress_bar(case_files):
    ours, theirs = pty.openpty()
    words = [
        sys.executable,
        "-m",
        "stuckat",
        "faults",
        *case_files("cascade"),
        "--on",
        "golden",
        "--sample",
        "5",
    ]
    subprocess.run(
        words, stderr=theirs, stdout=subprocess.DEVNULL, check=True, env=os.environ | {"TERM": "xterm"}
    )
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as screen:
        assert b"left" in screen.read(4096)
