"""Files that users stored with earlier releases still open, whole. stored/ has each format version."""

import json
from pathlib import Path

import pytest

from stuckat import load_network, predict
from stuckat.formats.network_file import network_to_dict

STORED = Path(__file__).parent / "stored"
X = [[1.0, 10.0], [2.0, 30.0], [3.0, 20.0], [4.0, 40.0]]


@pytest.mark.parametrize("name", ["float-1.json", "fixed-1.json"])
def test_no_key_is_lost(name):
    assert network_to_dict(load_network(STORED / name)) == json.loads((STORED / name).read_text())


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
