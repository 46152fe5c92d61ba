"""Quantisation, and the network file that holds its result."""

import numpy as np
import pytest

from cases import random_float_network, random_network
from stuckat import Format, InputError, Layer, Network, load_network, predict, quantize, save_network
from stuckat.analysis.quantizing.names import formats_of
from stuckat.formats.network_file import network_to_dict


@pytest.mark.parametrize("seed", range(60))
def test_default_formats_never_saturate(seed):
    network, x = random_float_network(seed)
    bits, rounding = (4, 8, 16)[seed % 3], ("floor", "half_up", "half_even")[seed // 3 % 3]
    saturating, wrapping = (
        quantize(network, x, bits=bits, rounding=rounding, overflow=mode) for mode in ("saturate", "wrap")
    )
    assert sum(saturating.saturated.values()) == 0
    ours, theirs = predict(saturating.network, x), predict(wrapping.network, x)
    assert (ours.outputs == theirs.outputs).all()
    assert (ours.copies[0].hidden == theirs.copies[0].hidden).all()


@pytest.mark.parametrize("seed", range(20))
def test_wide_formats_approach_float(seed):
    network, x = random_float_network(seed)
    fixed = quantize(network, x, bits=24, table_size=65536).network
    assert fixed.real_outputs(predict(fixed, x).outputs) == pytest.approx(
        predict(network, x).outputs, abs=0.03
    )


def test_tables_are_sampled_at_bin_centres():
    layer = quantize(Network([Layer([[1.0]], [0], "sigmoid")]), [[1]]).network.layers[0]
    centres = (np.arange(256) - 127.5) / 2**layer.table.frac
    assert layer.table.values.tolist() == layer.output_format.raw(1 / (1 + np.exp(-centres))).tolist()


def test_explicit_formats_are_kept_and_their_saturation_is_counted(sonar, sonar_float):
    result = quantize(sonar_float, sonar, formats={"weight": "Q1.7", "layer1.weight": 12, "input": "Q2.8"})
    formats = formats_of(result.network)
    assert (formats["layer0.weight"], formats["layer1.weight"].bits, formats["input"]) == (
        Format(8, 7),
        12,
        Format(10, 8),
    )
    rounded = np.rint(sonar_float.layers[0].weights * 128)
    assert result.saturated["layer0.weight"] == ((rounded > 127) | (rounded < -128)).sum() > 0
    with pytest.raises(InputError, match=r"layer2\.weight"):
        quantize(sonar_float, sonar, formats={"layer2.weight": 8})


@pytest.mark.parametrize("make", [random_network, random_float_network])
@pytest.mark.parametrize("seed", range(5))
def test_a_saved_network_comes_back_whole(make, seed, tmp_path):
    network, x = make(seed)
    save_network(network, tmp_path / "net.json")
    loaded = load_network(tmp_path / "net.json")
    assert network_to_dict(loaded) == network_to_dict(network)
    assert (predict(loaded, x).accumulators == predict(network, x).accumulators).all()


def test_scaling_and_labels_travel_with_the_network(cli):
    trained = cli("train", "sonar", "--test", 0, "--epochs", 5, "-o", "float.json", "--json").json
    assert (trained["patterns"], trained["inputs"]) == (208, 60)
    assert cli("predict", "float.json", "sonar", "--json").json["accuracy"] == trained["accuracy"]
    assert "decided as in float" in cli("quantize", "float.json", "sonar", "-o", "fixed.json").out
    before, after = load_network("float.json"), load_network("fixed.json")
    assert after.labels == ("M", "R")
    assert (after.scaling.scale == before.scaling.scale).all()
    layer = after.layers[0]
    assert (layer.weights == layer.weight_format.raw(before.layers[0].weights)).all()
