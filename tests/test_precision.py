"""The fixed-versus-float study."""

import numpy as np
import pytest

from stuckat import (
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
from stuckat.networks.quantize import formats_of
from stuckat.studies.rounding_errors import split_error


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


def test_the_narrowest_formats_meet_the_goal_and_none_can_lose_a_bit(study, sonar, sonar_float):
    widths = {name: format.bits for name, format in formats_of(study.narrowest.network).items()}
    assert predict(study.narrowest.network, sonar).accuracy >= 0.99
    assert widths.pop("layer1.output") == 16  # no decision depends on it
    for name, bits in widths.items():
        assert bits == 2 or quantize(sonar_float, sonar, formats=widths | {name: bits - 1}).accuracy < 0.99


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
