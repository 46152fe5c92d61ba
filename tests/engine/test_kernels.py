"""Kernels are compiled once and kept. No cache, however old or damaged, changes a result."""

import os
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stuckat

#: Its kernel holds a constant from another group, as the engine's do.
SCRIPT = """
import sys
import numba
import numpy as np
from stuckat.engine.kernels import kernel
from stuckat.spec.fixedpoint.stages import LEAK_BITS

@kernel
def scaled(values):
    return LEAK_BITS * values[0]

with numba.core.event.install_recorder("numba:compile") as compilations:
    print(scaled(np.array([2], sys.argv[1])), "compiled" if compilations.buffer else "loaded")
assert numba.config.CACHE_DIR == "", "the user's own setting was changed"
"""


def python(*arguments, **env):
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | env
    done = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def package(tmp_path):
    """A copy of stuckat, with no cache."""
    source = Path(stuckat.__file__).parent
    return shutil.copytree(source, tmp_path / "stuckat", ignore=shutil.ignore_patterns("kernels-*"))


@pytest.fixture
def run(package):
    script = package.with_name("script.py")
    script.write_text(SCRIPT)
    return lambda dtype="int64", **env: python(script, dtype, **env)


@pytest.mark.ci
def test_an_edit_anywhere_in_the_package_compiles_a_kernel_again(package, run):
    assert [run(), run()] == ["32 compiled", "32 loaded"]
    stages = package / "spec" / "fixedpoint" / "stages.py"
    stages.write_text(stages.read_text().replace("LEAK_BITS = 16", "LEAK_BITS = 100"))
    assert run() == "200 compiled"
    assert len(list(package.glob("engine/__pycache__/kernels-*"))) == 1


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.first(1)
def test_a_damaged_cache_is_replaced(package, run, suffix):
    run()
    (kept,) = package.rglob(f"*.{suffix}")
    kept.write_bytes(kept.read_bytes()[:100])
    assert [run(), run(), run()] == ["32 compiled", "32 compiled", "32 loaded"]


def test_a_kernel_runs_with_nowhere_to_keep_it(package, run):
    shutil.rmtree(package / "engine" / "__pycache__", ignore_errors=True)
    (blocked := package / "engine" / "__pycache__").touch()
    assert run(STUCKAT_CACHE=str(blocked)) == "32 compiled"
    assert not list(package.parent.rglob("*.nbi"))


@pytest.mark.ci
def test_processes_that_compile_at_once_each_keep_their_own_code(run):
    dtypes = ["int64", "float64"]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run, dtypes)) == ["32 compiled", "32.0 compiled"]
    assert list(map(run, dtypes)) == ["32 loaded", "32.0 loaded"]


@pytest.mark.long
@pytest.mark.parametrize("lanes", [16, 64])
def test_the_plainest_processor_gives_the_same_results(tmp_path, lanes):
    """Without the host's wide vectors, LLVM makes other code of every vector operation, even of AVX-512's sizes."""
    cpu = {"x86_64": "x86-64"}.get(platform.machine(), "generic")
    code = f"""
import sys
from stuckat.engine import vectors
vectors.WIDEST_LANES = {lanes}
sys.path.insert(0, "{Path(__file__).parents[1]}")
from engine.test_engine import assert_equal_campaigns, extreme_network
print(sum(assert_equal_campaigns(*extreme_network(n), errors=n > 9, sample=300).critical for n in range(20)) > 0)
"""
    chosen = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert python("-c", code, **chosen) == "True"
