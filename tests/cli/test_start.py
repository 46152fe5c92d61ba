"""A start imports only what it uses, and the names and commands that are imported late are all there."""

import subprocess
import sys

import numpy as np
import pytest

import stuckat
from stuckat.analysis.targets import TARGETS, target_class

NOT_FOR_A_CAMPAIGN = """matplotlib cocotb pyarrow distributed onnx tflite jinja2 serial pyslang
stuckat.hardware.dut stuckat.hardware.gates stuckat.rtl stuckat.hardware.link
stuckat.hardware.fpga stuckat.analysis.training stuckat.analysis.bringup"""


def imported(code, names):
    script = f"import sys\n{code}\nprint([name for name in {names.split()} if name in sys.modules])"
    return subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]


def command(*words):
    return f"from stuckat.cli.main import run\nassert run({list(map(str, words))}) == 0"


@pytest.mark.parametrize("code", ["import stuckat", command("--version"), command("--help")], ids=range(3))
def test_a_bare_start_imports_not_even_numpy(code):
    assert imported(code, f"{NOT_FOR_A_CAMPAIGN} pydantic rich numpy numba importlib.metadata") == "[]"


def test_a_campaign_on_the_model_imports_no_hardware(case_files):
    assert imported(command("faults", *case_files("cascade")), NOT_FOR_A_CAMPAIGN) == "[]"


def test_a_prediction_imports_no_engine(case_files):
    assert imported(command("predict", *case_files("cascade")), "numba llvmlite matplotlib jinja2") == "[]"


def test_the_help_of_export_imports_no_numba():
    assert imported(command("export", "--help"), "numba llvmlite") == "[]"


def test_a_cosim_on_icarus_imports_no_numba(case_files):
    cosim = command("cosim", *case_files("one-one-one"), "--on", "icarus")
    assert imported(cosim, "numba llvmlite") == "[]"


def test_every_public_name_is_there():
    names = {}
    exec("from stuckat import *", names)
    assert {"run_campaign", "Verilator", "TMR"} < {*stuckat.__all__} <= names.keys() & {*dir(stuckat)}
    assert not any(isinstance(names[name], type(np)) for name in stuckat.__all__)  # hidden by a subpackage


def test_every_target_has_the_name_that_it_is_listed_by():
    assert [target_class(name).name for name in TARGETS] == list(TARGETS)
