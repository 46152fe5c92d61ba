"""A campaign's breakdowns and saved results, against pandas and single runs."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from pyarrow import csv, parquet

from cases import conformance
from stuckat import (
    Dataset,
    Filter,
    Layer,
    Network,
    Redundancy,
    breakdown,
    by_site,
    predict,
    run_campaign,
    save_campaign,
)
from stuckat.formats.network_file import network_hash
from stuckat.formats.results_file import save_batches
from stuckat.report.maps import heat_map


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_saved_results_name_each_fault_and_the_run(cli, case_files, suffix):
    summary = cli(
        "faults", *case_files("cascade"), "--replicate", 2, "--seed", 7, "-o", f"r.{suffix}", "--json"
    ).json
    frame = pd.read_parquet("r.parquet") if suffix == "parquet" else pd.read_csv("r.csv")
    provenance = frame.attrs or json.loads(Path("r.csv.json").read_text())
    network, x = conformance("cascade")
    assert (provenance["network_sha256"], provenance["seed"], provenance["redundancy"]) == (
        network_hash(network),
        7,
        ["--replicate", "2"],
    )
    assert list(frame.fault) == list(map(str, run_campaign(network, x, redundancy=Redundancy(2)).fault_list))
    assert frame.wrong.sum() == summary["wrong"]
    assert [(frame.outcome == name).sum() for name in ("critical", "inactive")] == [
        summary["critical"],
        len(frame) / 2,
    ]
    fault_free = predict(network, x).decisions
    for row in frame[::17].itertuples():
        assert (
            predict(network, x, faults=[row.fault], redundancy=Redundancy(2)).decisions != fault_free
        ).sum() == row.wrong


def test_batches_are_saved_as_one_table_with_dictionaries_as_text(tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=100)
    names = pa.DictionaryArray.from_arrays(codes, ['say "a"', "b,\nc", "", "猫"])
    columns = {
        "optional": pa.array(["x", None, "", "y"]).take(codes),
        "none": pa.nulls(len(codes), "int16"),
        "signed": codes - 2,
        "real": rng.normal(size=len(codes)) ** 9,
        "flag": codes > 1,
    }
    for suffix in ("csv", "parquet"):
        save_batches(
            iter([pa.record_batch({"name": names, **columns})] * 2), {}, tmp_path / f"saved.{suffix}"
        )
    expected = pa.concat_tables([pa.table({"name": names.dictionary_decode(), **columns})] * 2)
    csv.write_csv(expected, tmp_path / "expected.csv")
    assert (tmp_path / "saved.csv").read_bytes() == (tmp_path / "expected.csv").read_bytes()
    assert parquet.read_table(tmp_path / "saved.parquet").equals(expected)


@pytest.mark.parametrize(
    "settings", [{}, {"sample": 300}, {"sample": 2}, {"kind": "stuck-max"}, {"redundancy": Redundancy(2)}]
)
@pytest.mark.ci
def test_breakdowns_equal_a_group_by(tmp_path, settings):
    campaign = run_campaign(*conformance("relu-argmax"), **settings)
    save_campaign(campaign, tmp_path / "r.parquet")
    frame = pd.read_parquet(tmp_path / "r.parquet")
    for keys in (["layer"], ["part"], ["layer", "bit"]):
        subsets = breakdown(campaign, *keys)
        assert subsets.keys() == {key for key, _ in frame.groupby(keys)}
        for key, rows in frame.groupby(keys):
            share = subsets[key]
            assert (share.faults, share.critical, share.wrong) == (
                len(rows),
                (rows.wrong > 0).sum(),
                rows.wrong.sum(),
            )
            active = rows[rows.outcome != "inactive"]
            assert share.active == len(active)
            assert share.critical_share == (
                pytest.approx(np.average(active.wrong > 0, weights=active.get("weight")))
                if len(active)
                else None
            )
            assert share.tolerance == pytest.approx(
                1 - np.average(rows.wrong, weights=rows.get("weight")) / 12
            )
    worst = frame.query("layer == 1 and part == 'weight'").groupby(["unit", "input"]).wrong.max()
    sites = by_site(campaign, 1)
    assert {
        tuple(place): sites[tuple(place)] for place in np.argwhere(sites >= 0).tolist()
    } == worst.to_dict()


def test_the_worst_faults_replay_and_are_wrong_on_their_limiting_pattern(cli, case_files):
    files = case_files("relu-argmax")
    fault_free = np.array(cli("predict", *files, "--json").json["decisions"])
    worst = cli("faults", *files, "--replicate", 2, "--json").json["worst"]
    assert [w["wrong"] for w in worst] == sorted((w["wrong"] for w in worst), reverse=True) != []
    for entry in worst:
        wrong = cli(*shlex.split(entry["replay"])[1:], "--json").json["decisions"] != fault_free
        assert (wrong.sum(), wrong[entry["pattern"]].any()) == (entry["wrong"], True)


def test_errors_are_against_the_fault_free_outputs_and_mape_skips_zeros():
    campaign = run_campaign(
        Network([Layer([[2.0]], [-2.0])]), [[1], [2], [3]], kind="zero"
    )  # outputs 0, 2, 4
    assert campaign.columns["mse"].tolist() == pytest.approx([(4 + 16 + 36) / 3, 4])
    assert campaign.columns["mape"].tolist() == pytest.approx([(200 + 150) / 2, (100 + 50) / 2])
    assert (campaign.tolerance, campaign.complete) == (None, None)


@pytest.mark.parametrize(
    "last",
    [
        Layer([[1.0, -0.5]], [-34.0], "sigmoid"),
        Layer([[1.0, -0.5]], [-34.0], "silu"),
        Layer([[1e-17, -0.5e-17]], [0.0]),
        Layer([[1.0, -0.5]], [-0.695 + 1e-15]),  # the terms of the first pattern all but cancel
    ],
)
@pytest.mark.parametrize("size", [1, 1e-18])
def test_the_engine_s_errors_are_the_golden_model_s_where_outputs_are_tiny(last, size):
    network = Network([Layer([[0.9, 0.4], [-0.3, 0.5]], [0.0, 0.0]), last])
    x = size * np.array([[0.7, -0.2666666666666666], [2, 1], [-1, 3]])
    engine, golden = (run_campaign(network, x, kind="zero", on=on).columns for on in ("model", "golden"))
    assert golden["mape"].max() > 10
    for name in ("mape", "mse", "max_error"):
        assert engine[name] == pytest.approx(golden[name], rel=1e-3, abs=0)


def test_the_heat_map_shows_the_share_of_the_active_faults_as_the_verdict_does():
    network, x = conformance("relu-argmax")
    top = network.layers[-1].weight_format.bits - 1
    campaign = run_campaign(network, x, keep=Filter([network.last], ["weight"], [top]))
    figure = Figure()
    heat_map(campaign).draw(figure)
    assert campaign.critical > 0 and campaign.inactive > 0
    assert [text.get_text() for text in figure.axes[0].texts] == [
        f"{100 * campaign.critical / campaign.active:.0f}"
    ]


def test_accuracy_is_against_the_labels():
    campaign = run_campaign(
        Network([Layer([[2.0]], [-1.0])], "sign"), Dataset([[0], [1], [2]], [0, 1, 0]), kind="zero"
    )
    assert campaign.fault_free_accuracy == pytest.approx(2 / 3)
    assert campaign.columns["correct"].tolist() == [2, 2]
