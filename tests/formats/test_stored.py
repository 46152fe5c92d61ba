"""Files that users stored with earlier releases still open, whole. stored/ has each format version."""

import json
from pathlib import Path

import pytest

from stuckat import InputError, load_network, predict
from stuckat.formats.network_file import network_from_dict, network_to_dict

STORED = Path(__file__).parent / "stored"
X = [[1.0, 10.0], [2.0, 30.0], [3.0, 20.0], [4.0, 40.0]]


@pytest.mark.parametrize("name", ["float-1", "fixed-1", "fixed-2", "float-3"])
def test_no_key_is_lost(name):
    path = STORED / f"{name}.json"
    stored = json.loads(path.read_text())
    assert network_to_dict(load_network(path)) == stored | {"stuckat": max(stored["stuckat"], 2)}


@pytest.mark.parametrize(
    "location",
    ["", "scaling", "redundancy", "layers.0", "layers.0.scale", "layers.0.table", "layers.1.thresholds"],
)
def test_an_unknown_key_is_refused_at_any_depth(location):
    document = holder = json.loads((STORED / "fixed-2.json").read_text())
    for key in filter(None, location.split(".")):
        holder = holder[int(key) if key.isdigit() else key]
    holder["misspelt"] = 1
    with pytest.raises(InputError, match=f"^{location}.?misspelt: unknown key"):
        network_from_dict(document)


def test_the_results_are_the_same():
    assert predict(load_network(STORED / "float-1.json"), X).decisions.tolist() == [
        [0, 0],
        [1, 0],
        [0, 1],
        [0, 0],
    ]
    assert predict(load_network(STORED / "fixed-1.json"), X).accumulators.tolist() == [
        [-121, -148],
        [92, -343],
        [-292, 103],
        [-121, -106],
    ]
    assert predict(load_network(STORED / "fixed-2.json"), X).outputs.tolist() == [
        [3, 2],
        [0, 0],
        [3, 2],
        [0, 1],
    ]
    assert predict(load_network(STORED / "float-3.json"), X).decisions.tolist() == [[0], [1], [0], [1]]
