"""An exported folder checks itself under Icarus, with no Python."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from cases import CODED, CONFORMANCE, SCHEMES, conformance
from stuckat import Design, FaultList, export, load_data, predict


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
