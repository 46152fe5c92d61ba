"""Kernels are compiled once, kept, and then run without Numba."""

import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from stuckat.native.kernels import compiled

KERNEL = """
import sys
from stuckat.native.kernels import compiled

@compiled
def double(x):
    return 2 * x

print(double(21), "numba" in sys.modules)
"""


def python(*arguments, **env):
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | env
    done = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def script(tmp_path):
    (path := tmp_path / "kernel.py").write_text(KERNEL)
    return path


def test_damaged_or_outdated_code_is_compiled_again(script):
    assert [python(script) for _ in range(2)] == ["42 True\n", "42 False\n"]
    (kept,) = script.parent.glob("__pycache__/*.kernel")
    kept.write_bytes(kept.read_bytes()[:200] + b"damage" + kept.read_bytes()[206:])
    assert [python(script) for _ in range(2)] == ["42 True\n", "42 False\n"]
    script.write_text(KERNEL.replace("2 * x", "3 * x"))
    assert python(script) == "63 True\n"


def test_a_kernel_runs_with_nowhere_to_keep_it(script):
    (script.parent / "__pycache__").touch()
    assert [python(script) for _ in range(2)] == ["42 True\n"] * 2


def test_a_second_campaign_does_not_import_numba(case_files):
    code = "import sys, stuckat.cli.main as m; m.run(sys.argv[1:]); print('numba' in sys.modules)"
    runs = [python("-c", code, "faults", *case_files("sigmoid-sign"), "--json") for _ in range(2)]
    assert runs[1].endswith("}\nFalse\n")


class Scaled(NamedTuple):
    values: np.ndarray
    by: tuple[float, bool]


@compiled
def _weigh(given, out):
    if len(given.values) != len(out):
        raise ValueError
    for n in range(len(out)):
        out[n] = given.values[n, 1] * given.by[0] * (-1 if given.by[1] else 1)
    return len(out)


@pytest.mark.parametrize(
    "view", [np.asarray, np.asfortranarray, np.flip, lambda a: a.astype(np.float32)[::2]]
)
def test_arguments_arrive_whatever_their_layout(view):
    values = view(np.arange(12).reshape(4, 3))
    assert _weigh(Scaled(values, (0.5, True)), out := np.zeros(len(values))) == len(values)
    assert out.tolist() == (-0.5 * values[:, 1]).tolist()


def test_an_error_in_a_kernel_is_raised():
    with pytest.raises(RuntimeError, match="_weigh"):
        _weigh(Scaled(np.zeros((2, 2), np.int64), (1.0, False)), np.zeros(3))


@pytest.mark.long
@pytest.mark.parametrize("has_widest", [False, True])
def test_the_plainest_processor_gives_the_same_results(tmp_path, has_widest):
    """Without the host's wide vectors, LLVM makes other code of every vector operation, even of AVX-512's sizes."""
    cpu = {"x86_64": "x86-64"}.get(platform.machine(), "generic")
    code = f"""
import sys, llvmlite.binding as llvm
from stuckat.native import machine
machine.identity = lambda: (llvm.get_process_triple(), "{cpu}", "")
machine.has = lambda feature: {has_widest}
sys.path.insert(0, "{Path(__file__).parent}")
from test_engine import assert_equal_campaigns, extreme_network
print(sum(assert_equal_campaigns(*extreme_network(n), errors=n > 9, sample=300).critical for n in range(20)) > 0)
"""
    chosen = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert python("-c", code, **chosen) == "True\n"
