"""Accumulator formats in `quantize` and `precision`, hls4ml's arithmetic, and fitting to each activation."""

import math
from fractions import Fraction

import numpy as np
import pytest

from stuckat import InputError, Layer, Network, load_network, predict, quantize, save_network
from stuckat.formats.network_file import network_to_dict

X = np.random.default_rng(1).normal(size=(60, 6))


def mlp(activation="relu"):
    rng = np.random.default_rng(0)
    hidden = Layer(rng.normal(size=(8, 6)), rng.normal(size=8), activation)
    return Network([hidden, Layer(rng.normal(size=(3, 8)), rng.normal(size=3))], "argmax")


@pytest.fixture
def files(cli):
    save_network(mlp(), "float.json")
    np.savez("x.npz", x=X)
    return "float.json", "x.npz"


def in_hls(network, row, bits, frac, rounding):
    """One pattern, assigning each value to the type as the C++ does."""
    whole = {"TRN": math.floor, "RND": lambda v: math.floor(v + Fraction(1, 2)), "RND_CONV": round}[rounding]
    half = 1 << (bits - 1)

    def cast(value):
        raw = whole(Fraction(value) * 2**frac)
        return Fraction((raw + half) % (2 * half) - half, 2**frac)

    values = [cast(value) for value in row]
    for layer in network.layers:
        sums = [cast(f"{bias:.{frac}f}") for bias in layer.bias]
        for (unit, n), weight in np.ndenumerate(layer.weights):
            sums[unit] = cast(sums[unit] + cast(values[n] * cast(f"{weight:.{frac}f}")))
        values = [max(value, 0) for value in sums] if layer.activation == "relu" else sums
    return [int(value * 2**frac) for value in values]


@pytest.mark.parametrize(
    ("bits", "frac", "rounding"), [(16, 10, "TRN"), (5, 2, "TRN"), (8, 5, "RND"), (6, 3, "RND_CONV")]
)
def test_hls4ml_arithmetic(bits, frac, rounding):
    result = quantize(mlp(), X, hls4ml=f"ap_fixed<{bits},{bits - frac},AP_{rounding}>")
    run, expected = (
        predict(result.network, X),
        np.array([in_hls(mlp(), row, bits, frac, rounding) for row in X]),
    )
    assert (run.outputs == expected).all()
    assert (run.decisions[:, 0] == expected.argmax(axis=1)).all()
    assert (result.accumulator_widths[0].wraps > 0) == (bits < 16)


def test_hls4ml_refusals(cli, files):
    for cause, options in {
        "AP_RND_INF is not": ["ap_fixed<16,6,AP_RND_INF>"],
        "AP_SAT_SYM is not": ["ap_fixed<16,6,AP_RND,AP_SAT_SYM>"],
        "AP_SAT is not": ["fixed<8,3,RND,SAT>"],
        "must be signed": ["ap_ufixed<16,6>"],
        "no hls4ml type": ["s16/10"],
        "--bits has no effect": ["ap_fixed<16,6>", "--bits", 16],
    }.items():
        assert cli("quantize", *files, "-o", "n.json", "--hls4ml", *options).refused(cause)
    with pytest.raises(InputError, match="layer 0 has tanh"):
        quantize(mlp("tanh"), X, hls4ml="ap_fixed<16,6>")


@pytest.mark.parametrize("name", ["weight", "input", "layer0.output", "accumulator"])
def test_an_hls_type_is_refused_as_a_format_since_its_modes_would_be_lost(cli, files, name):
    result = cli("quantize", *files, "-o", "n.json", "--format", f"{name}=ap_ufixed<12,4,AP_RND>")
    assert result.refused("--hls4ml gives hls4ml's arithmetic, and u12/8 is the same word")


@pytest.mark.parametrize("bits", [6, 12, 40])
def test_a_bare_width_gets_the_finest_point_that_never_wraps(bits):
    result = quantize(mlp(), X, formats={"accumulator": bits})
    assert [(w.bits, w.wraps) for w in result.accumulator_widths] == [(bits, 0)] * 2
    if result.network.product_shift(0):
        finer = {"layer0.accumulator": f"s{bits}/{result.network.accumulator_frac(0) + 1}"}
        assert quantize(mlp(), X, formats=finer).accumulator_widths[0].wraps > 0
    else:
        assert result.max_error == quantize(mlp(), X).max_error


def test_a_network_that_asks_for_no_accumulator_has_no_keys_for_one():
    document = network_to_dict(quantize(mlp(), X).network)
    assert "product_rounding" not in document
    assert not any("accumulator_format" in layer for layer in document["layers"])


def test_precision_names_the_narrowest_accumulators(cli, files):
    sweep = ("--bits", 8, "--rounding", "floor", "--max-loss", 5, "-j", 1)
    found = cli("precision", *files, *sweep, "-o", "full.json", "--json").json["narrowest"]
    asked = cli("quantize", *files, *found["quantize_options"], "-o", "n.json", "--json").json
    assert [w["bits"] for w in asked["accumulator_widths"]] == [
        w["needed"] for w in found["accumulator_widths"]
    ]
    full, narrow = (predict(load_network(name), X).accumulators for name in ("full.json", "n.json"))
    assert (full == narrow).all()
    width = found["accumulator_widths"][0]
    less = f"--format=layer0.accumulator=s{width['needed'] - 1}/{width['frac']}"
    short = cli("quantize", *files, *found["quantize_options"], less, "-o", "n.json", "--json").json
    assert short["accumulator_widths"][0]["wraps"] > 0


@pytest.mark.parametrize(
    "activation",
    ["relu6", "clip(-1,1)", "leaky_relu(0.2)", "gelu", "elu", "silu", "hard_sigmoid", "hard_swish"],
)
def test_default_formats_follow_clamped_leaky_and_gated_activations(activation):
    result = quantize(mlp(activation), X)
    assert result.rms_error < 0.015 * predict(mlp(activation), X).outputs.std()
    assert sum(result.saturated.values()) == 0


@pytest.mark.parametrize("activation", ["leaky_relu", "gelu"])
def test_precision_runs_on_leaky_and_gated_activations(activation, cli, files):
    save_network(mlp(activation), "float.json")
    sweep = ("--bits", 8, "--table-size", 256, "--rounding", "half_up", "--max-loss", 5, "-j", 1)
    assert cli("precision", *files, *sweep, "--json").json["narrowest"]["agreement"] > 0.9
