"""Score default `cosim`, and the regression, on a seeded sample of mutants. It fails if one escapes both."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, product
from pathlib import Path

import click

from benches import SEED
from mutation.generate import all_mutants
from mutation.networks import CASES
from stuckat import CheckError, Design, Execution, Icarus, cosim
from stuckat.hardware.tools.icarus import compile_icarus

ROOT = Path(__file__).parents[2]
EQUIVALENT = {
    entry["name"]
    for entry in tomllib.loads(Path(__file__).with_name("equivalent.toml").read_text())["mutant"]
}
WHOLE_DESIGN = ("core", "parameters", "axi", "tmr", "self_check", "mlp")
LEAST_SHARE = 0.9


def compiles(mutant):
    with tempfile.TemporaryDirectory() as name:
        hdl = mutant.write(Path(name))
        try:
            for network, _, scheme, lanes in CASES.values():
                build = Icarus(lanes=lanes, hdl=hdl).device(Design(network, scheme)).write(Path(name))
                compile_icarus(build, "stuckat_dut", {}, waves=False)
        except CheckError:
            return False
    return True


def cosim_catches(hdl):
    """The fault-free run and the drill are part of the default run, and quick, so they go first."""
    for part, (network, x, scheme, lanes) in product(({"faults": [], "drill": True}, {}), CASES.values()):
        on, rest = Icarus(lanes=lanes, hdl=hdl, timeout=20), part or {"drill": False}
        try:
            if cosim(network, x, redundancy=scheme, on=on, execution=Execution(jobs=1), **rest).mismatches:
                return True
        except CheckError:
            return True
    return False


def regression_files(root, module):
    names = dict.fromkeys([module, *WHOLE_DESIGN])
    return [path for name in names for path in root.glob(f"sim/*/test_{name}.py")]


def regression_catches(folder, module):
    """The module's own bench, and then those of the whole design, in a checkout that has the mutant's hdl/.

    The tests of `cosim` itself are left out. Both scores share the drill's benches of the votes and of row ECC.
    """
    for name in ("model", "tests", "conftest.py", "pyproject.toml"):
        (folder / name).symlink_to(ROOT / name)
    shutil.copytree(ROOT / "sim", folder / "sim")
    files = regression_files(folder, module)
    command = [sys.executable, "-m", "pytest", "-xq", *files]
    environment = os.environ | {"PYTHONPATH": str(folder / "model")}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, start_new_session=True
    ) as pytest:
        try:
            status = pytest.wait(1800)
        finally:
            if pytest.poll() is None:
                os.killpg(pytest.pid, signal.SIGKILL)
    assert status in (0, 1), f"pytest ended with status {status}"
    return status == 1


def score(mutant):
    """Whether `cosim` and the regression each catch it. None stands for the RTL as it is."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hdl = mutant.write(folder) if mutant else shutil.copytree(ROOT / "hdl", folder / "hdl")
        module = mutant.file.removeprefix("stuckat_").removesuffix(".v") if mutant else "mlp"
        return cosim_catches(hdl), str(mutant) not in EQUIVALENT and regression_catches(folder, module)


@click.command()
@click.option("--count", default=200, help="How many mutants that compile.")
@click.option("--only", default="", help="Score just those of them whose name holds this text.")
def main(count, only):
    # By name, so that an edit elsewhere leaves the sample as it is.
    mutants = sorted(all_mutants(), key=lambda mutant: hashlib.sha256(f"{SEED} {mutant}".encode()).digest())
    chosen = [mutant for mutant in islice(filter(compiles, mutants), count) if only in str(mutant)]
    print(f"{len(chosen)} of {len(mutants)} mutants, on the networks {', '.join(CASES)}", flush=True)
    scores = {}
    with ProcessPoolExecutor() as pool:
        results = pool.map(score, [None, *chosen])
        assert next(results) == (False, False), "the RTL fails without any mutation"
        for mutant, caught in zip(chosen, results, strict=True):
            assert not (str(mutant) in EQUIVALENT and any(caught)), f"not equivalent after all: {mutant}"
            by = [name for name, did in zip(("cosim", "regression"), caught, strict=True) if did]
            verdict = "equivalent" if str(mutant) in EQUIVALENT else " and ".join(by) or "SURVIVED"
            print(f"{verdict:21}{mutant}", flush=True)
            if str(mutant) not in EQUIVALENT:
                scores[mutant] = caught
    by_cosim, by_regression = (sum(column) for column in zip(*scores.values(), strict=True))
    survivors = sum(not any(caught) for caught in scores.values())
    print(f"\n{len(chosen) - len(scores)} are equivalent. Of the other {len(scores)}:")
    for name, n in (
        ("cosim catches", by_cosim),
        ("the regression catches", by_regression),
        ("surviving", survivors),
    ):
        print(f"  {name} {n} ({n / len(scores):.1%})")
    sys.exit(survivors > 0 or by_cosim < LEAST_SHARE * len(scores))


if __name__ == "__main__":
    main()
