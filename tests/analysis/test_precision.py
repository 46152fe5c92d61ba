"""The fixed-versus-float study."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from stuckat import (
    Dataset,
    Layer,
    Network,
    load_data,
    load_network,
    predict,
    quantize,
    run_campaign,
    study_precision,
    train,
)
from stuckat.analysis.quantizing.names import formats_of
from stuckat.analysis.studies.rounding_errors import split_error
from stuckat.report.precision import precision_report


@pytest.fixture(scope="module")
def study(sonar, sonar_float):
    return study_precision(sonar_float, sonar, bits=[6, 16], table_sizes=[16, 256], max_loss=1)


def test_each_point_equals_a_run_of_its_own(study, sonar):
    assert [(p.bits, p.table_size, p.rounding) for p in study.points] == [
        (b, t, None) for b in (6, 16) for t in (16, 256)
    ]
    for point in study.points:
        assert point.quantized.accuracy == predict(point.quantized.network, sonar).accuracy
        assert point.critical == run_campaign(point.quantized.network, sonar).critical


def test_the_narrowest_formats_meet_the_goal_on_all_rows_and_on_those_held_out(study, sonar):
    widths = {name: format.bits for name, format in formats_of(study.narrowest.network).items()}
    assert predict(study.narrowest.network, sonar).accuracy == study.narrowest.accuracy >= 0.99
    assert widths.pop("layer1.output") == 16  # no decision depends on it
    assert max(widths.values()) < 12
    held_out = study.choice.held_out
    assert len(held_out.accumulators) == 208 // 3
    assert study.loss == 100 * (held_out.float_accuracy - held_out.accuracy) <= 1


@pytest.mark.parametrize("labelled", [True, False])
def test_the_budget_holds_on_rows_that_the_search_never_saw(labelled):
    """Ten overlapping classes, so that many patterns lie near a boundary."""
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=6000)
    data = Dataset(rng.normal(size=(10, 12))[y] + rng.normal(size=(6000, 12)), y)
    network = train(data.take(slice(1000)), 16, activation="relu", epochs=30, test=0).network
    unseen = data.take(slice(3000, None))
    in_float, losses = predict(network, unseen), []
    for start in range(1000, 3000, 200):
        rows = data.take(slice(start, start + 200))
        found = study_precision(
            network, rows if labelled else rows.x, bits=[8], roundings=["half_up"], max_loss=1
        )
        in_fixed = predict(found.narrowest.network, unseen)
        changed = (in_fixed.decisions != in_float.decisions).mean()
        losses.append(in_float.accuracy - in_fixed.accuracy if labelled else changed)
    assert max(losses) <= 0.01


def test_the_accuracy_plot_has_the_float_line(study):
    figure = Figure()
    precision_report(study).plots[0].draw(figure)
    (line,) = (line for line in figure.axes[0].lines if line.get_label() == "float")
    assert list(line.get_ydata()) == [100 * study.points[0].quantized.float_accuracy] * 2


def test_spare_integer_bits_make_faults_worse(study):
    critical = [point.critical for point in study.spare]
    assert critical == sorted(critical) and critical[-1] > 3 * critical[0]


@pytest.mark.parametrize(
    ("source", "settings"),
    [
        ("input", {"formats": {"input": 5}}),
        ("weight", {"formats": {"weight": 5, "bias": 5}}),
        ("table", {"table_size": 16}),
        ("activation", {"formats": {"output": 5}}),
    ],
)
def test_the_split_finds_the_one_coarse_source(sonar, sonar_float, source, settings):
    result = quantize(sonar_float, sonar, **{"bits": 24, "table_size": 65536, **settings})
    split = split_error(sonar_float, result.network, sonar.x)
    assert split.pop(source) == pytest.approx(result.rms_error, rel=0.05)
    assert max(split.values()) < result.rms_error / 20


def test_regression_and_rounding_modes():
    data = load_data("fn1")
    study = study_precision(train(data, 6, epochs=100).network, data, bits=[8], table_sizes=[64], max_loss=2)
    assert {point.rounding for point in study.points} == {"floor", "half_up", "half_even"}
    assert (study.loss <= 2, study.points[0].tolerance, study.points[0].fault_mse > 0) == (True, None, True)


def test_a_goal_that_cannot_be_met_gives_no_formats():
    x = np.random.default_rng(0).normal(size=(9, 1))
    assert study_precision(Network([Layer([[0.3]], [0.1])]), x, bits=[4], max_loss=0).narrowest is None


def test_the_command_writes_the_narrowest_network(cli):
    cli("train", "xor", "--hidden", 3, "-o", "float.json")
    result = cli("precision", "float.json", "xor", "--bits", "4,8", "-o", "narrow.json", "--json").json
    assert {name: str(f) for name, f in formats_of(load_network("narrow.json")).items()} == result[
        "narrowest"
    ]["formats"]
