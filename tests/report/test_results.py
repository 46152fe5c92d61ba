"""In Python, a result gives its table, its figures and its page, and says what its command does."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import stuckat
from cases import conformance
from stuckat.report import views

CASE = "relu-argmax"


def spoilt_outputs(network, x):
    return stuckat.predict(network, x, faults=["layer1.bias[0].bit5=flip"]).outputs


def float_network():
    return stuckat.train(stuckat.load_data("xor"), 3, test=0, epochs=50)


#: For each study: how to run it, a column of its table, and how many figures it has.
STUDIES = {
    "faults": (stuckat.run_campaign, "wrong", 2),
    "noise": (lambda network, x: stuckat.run_noise(network, x, kind="weight-noise", trials=3), "wrong", 1),
    "predict": (stuckat.predict, "output0", 0),
    "redundancy": (stuckat.study_replication, "tolerance", 1),
    "degrade": (lambda network, x: stuckat.degrade(network, x, rates=[0.05], trials=5), "agreement", 1),
    "harden": (lambda network, x: stuckat.harden(network, x, memories_only=True), "stored_bits", 1),
    "compare": (lambda network, x: stuckat.compare(network, x, spoilt_outputs(network, x)), "capture", 0),
    "diagnose": (lambda network, x: stuckat.diagnose(network, x, spoilt_outputs(network, x)), "matching", 0),
    "train": (lambda *_: float_network(), "epochs", 0),
    "quantize": (lambda *_: stuckat.quantize(float_network().network, np.eye(2)), "rms_error", 0),
    "precision": (
        lambda *_: stuckat.study_precision(float_network().network, np.eye(2), bits=[8]),
        "bits",
        3,
    ),
}


@pytest.mark.parametrize("study", STUDIES)
def test_a_result_gives_its_table_its_figures_and_its_page(study, tmp_path):
    run, column, figure_count = STUDIES[study]
    result = run(*conformance(CASE))
    frame, figures = result.to_frame(), result.figures()
    assert len(frame) and pd.api.types.is_numeric_dtype(frame[column])
    assert len(figures) == figure_count and all(isinstance(figure, Figure) for figure in figures.values())

    result.save_page(tmp_path / "page.html")
    page, cell = (tmp_path / "page.html").read_text(), result._repr_html_()
    assert (page.count("<img"), cell.count("<img")) == (figure_count, min(figure_count, 1))
    assert str(result).splitlines()[0] == result.to_dict()["summary"][0]
    assert "<body" not in cell and 'class="verdict' in cell


def test_it_says_and_holds_what_its_command_does(cli, case_files):
    for name, file in zip(("NET", "DATA.npz"), case_files(CASE), strict=True):
        Path(file).rename(name)
    campaign = stuckat.run_campaign(*conformance(CASE))
    printed = cli("faults", "NET", "DATA.npz", "-o", "rows.parquet").out
    assert printed.replace("DATA.npz", "DATA") == f"{campaign}\n"
    saved = pd.read_parquet("rows.parquet")
    assert campaign.to_frame().astype(str).equals(saved.astype(str))
    assert campaign.to_dict()["by_bit"] == cli("faults", "NET", "DATA.npz", "--json").json["by_bit"]


def test_a_label_stays_text_in_a_notebook():
    network, x = conformance(CASE)
    labels = tuple(f"<i>{n}</i>" for n in range(network.outputs))
    cell = stuckat.predict(replace(network, labels=labels), x)._repr_html_()
    assert "&lt;i&gt;" in cell and "<i>" not in cell


def test_a_table_without_pandas_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(stuckat.MissingToolError, match="'pandas' extra"):
        stuckat.predict(*conformance(CASE)).to_frame()


def test_every_kind_of_result_has_its_view():
    assert set(stuckat.Result.__subclasses__()) == views._VIEWS.keys()
