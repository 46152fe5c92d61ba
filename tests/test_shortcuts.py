"""Each faster way outside the engine, against the plain way."""

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv, parquet

from stuckat import Design, FaultList, Layer, Network, predict, quantize
from stuckat.analysis.bringup.context import CaptureContext
from stuckat.analysis.bringup.fault_search import FaultSearch
from stuckat.analysis.quantizing.names import format_names
from stuckat.analysis.quantizing.quantize import Calibration
from stuckat.formats.captures.capture import Holds
from stuckat.formats.network_file import network_hash
from stuckat.formats.results import Piece, numbers, save_tables, texts
from stuckat.formats.tables import cells


def small_network(rng):
    shapes = ((3, 8, "relu"), (2, 3, "linear"))
    return Network([Layer(rng.normal(size=(n, m)), rng.normal(size=n), f) for n, m, f in shapes], "argmax")


def test_tables_are_written_as_arrow_would_write_them(tmp_path):
    rng, words = np.random.default_rng(0), ['say "a"', "b,\nc", "", "猫"]
    one, other = rng.integers(4, size=(2, 20_000))
    plain = {"count": one.astype(np.int32), "signed": one - 2, "real": rng.normal(size=len(one)) ** 9}
    plain["flag"] = one > other
    optional = pa.array(["x", None, "", "y"])
    rows = {
        "name": [Piece(texts(words), one), Piece(texts(words), other)],
        "optional": [Piece(optional.take(other))],
        "none": [Piece(numbers(np.zeros(4, np.int16), is_null=True), other)],
        **{name: [Piece(numbers(values))] for name, values in plain.items()},
    }
    names = [words[a] + words[b] for a, b in zip(one, other, strict=True)]
    table = pa.table(
        {"name": names, "optional": optional.take(other), "none": pa.nulls(len(one), "int16"), **plain}
    )
    table = pa.concat_tables([table, table])
    for suffix in ("csv", "parquet"):
        save_tables(iter([rows, rows]), {}, tmp_path / f"ours.{suffix}")
    csv.write_csv(table, tmp_path / "theirs.csv")
    assert (tmp_path / "ours.csv").read_bytes() == (tmp_path / "theirs.csv").read_bytes()
    assert parquet.read_table(tmp_path / "ours.parquet").equals(table)


def test_a_search_for_formats_gets_what_a_fresh_fit_gives():
    rng = np.random.default_rng(0)
    network, x = small_network(rng), rng.normal(size=(20, 8))
    rows, formats = Calibration.of(network, x), {}
    for _ in range(60):
        formats[str(rng.choice(format_names(network)))] = int(rng.integers(5, 8))
        settings = {"formats": formats, "rounding": str(rng.choice(["floor", "half_up"], p=[0.2, 0.8]))}
        kept, fresh = rows.quantize(**settings), quantize(network, x, **settings)
        assert (network_hash(kept.network), kept.saturated) == (network_hash(fresh.network), fresh.saturated)
        assert np.array_equal(kept.accumulators, fresh.accumulators)


@pytest.mark.parametrize("after_ranking", [False, True])
def test_the_sieves_of_a_diagnosis_lose_no_fault(after_ranking):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(12, 8)) * (rng.random((12, 8)) < 0.3)  # as sparse as an image
    network = quantize(small_network(rng), x, bits=6).network
    faults, scene = FaultList(Design(network)), CaptureContext(Design(network), x, Holds.OUTPUTS)
    gives = {fault: predict(network, x, faults=[fault]).outputs for fault in faults}
    shown = [values for values in gives.values() if not np.array_equal(values, scene.fault_free)]
    search = FaultSearch(scene, [faults], shown[0])
    assert not after_ranking or search.near()
    for values in shown[::8]:
        assert search.exact(values) == [fault for fault in gives if np.array_equal(gives[fault], values)]


@pytest.mark.parametrize("odd", ["1e5", "", "1e", "+-1", "1_0", "inf", "1,5", "true", "."])
def test_a_column_is_read_as_its_cells_are(odd):
    column = ["1", odd, "-.5"]
    np.testing.assert_array_equal(cells.numbers(column), list(map(cells.number, column)))
