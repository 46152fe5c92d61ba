"""An export's files for benches that are not Python."""

import csv
import subprocess
from pathlib import Path

import numpy as np
import pytest

from cases import deployed_network
from stuckat import FixedLayer, FixedNetwork, Format, InputError, Redundancy, export, predict

RNG, WORD = np.random.default_rng(0), Format(8, 0)
NETWORK = FixedNetwork(
    [
        FixedLayer(
            RNG.integers(-9, 9, shape),
            RNG.integers(-9, 9, shape[0]),
            activation,
            weight_format=WORD,
            bias_format=WORD,
            output_format=Format(bits, 0),
        )
        for shape, activation, bits in (((4, 3), "relu", 8), ((3, 4), "linear", 24))
    ],
    "argmax",
    input_format=WORD,
)
X = RNG.integers(-9, 9, (7, 3))


def words(path):
    return [int(word, 16) for word in path.read_text().split()]


def test_a_verilog_bench_reads_them(tmp_path):
    export(NETWORK, tmp_path, X, faults=40, redundancy=Redundancy(ecc=True))
    bench = Path(__file__).with_name("plain_bench.v")
    sizes = ["-Pplain_bench.PATTERNS=7", "-Pplain_bench.FAULTS=40"]
    subprocess.run(["iverilog", "-g2005", *sizes, bench], cwd=tmp_path, check=True)
    assert subprocess.check_output(["vvp", "a.out"], cwd=tmp_path, text=True) == "0 differences\n"
    (tmp_path / "fault_outputs.hex").write_text((tmp_path / "outputs.hex").read_text() * 40)
    assert int(subprocess.check_output(["vvp", "a.out"], cwd=tmp_path).split()[0]) > 40


@pytest.mark.parametrize("seed", range(12))
def test_they_hold_any_network(tmp_path, seed):
    network, x = deployed_network(seed)
    export(network, tmp_path, x)
    for k, layer in enumerate(network.layers):
        read = np.array(words(tmp_path / f"layer{k}_weights.hex"))
        assert layer.weight_format.of_word(read).tolist() == layer.weights.ravel().tolist()
        if layer.table:
            read = np.array(words(tmp_path / f"layer{k}_table.hex"))
            assert layer.output_format.of_word(read).tolist() == layer.table.values.tolist()
        if layer.thresholds:
            name = f"layer{k}_thresholds.hex"
            bits = int((tmp_path / "README.md").read_text().split(name)[1].split(" words of ")[1].split()[0])
            read = [word - (word >> bits - 1 << bits) for word in words(tmp_path / name)]
            assert read == layer.thresholds.values.ravel().tolist()
    rows = list(csv.DictReader((tmp_path / "faults.csv").read_text().splitlines()))
    expected = np.reshape(words(tmp_path / "fault_outputs.hex"), (len(rows), len(x), -1))
    for row, outputs in zip(rows, expected, strict=True):
        run = predict(network, x, faults=[row["name"]], on="golden")
        assert (network.layers[-1].output_format.of_word(outputs) == run.outputs).all()
        image = f"layer{row['layer']}_{'weights' if row['part'] == 'weight' else 'biases'}.hex"
        assert words(tmp_path / image)[int(row["address"])] ^ int(row["word"]) == 1 << int(row["bit"])


def test_no_stale_list_stays(tmp_path):
    assert export(NETWORK, tmp_path, X).faults == 16
    assert export(NETWORK, tmp_path).faults == 0
    assert not list(tmp_path.glob("fault*"))
    (tmp_path / "faults.csv").write_text("the user's own, since the last export lists none")
    export(NETWORK, tmp_path)
    assert (tmp_path / "faults.csv").exists()
    with pytest.raises(InputError, match="0 to 100,000 faults"):
        export(NETWORK, tmp_path, X, faults=-1)
