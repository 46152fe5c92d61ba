"""Formats and rounding, against fxpmath and against exact fractions."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from fxpmath import Fxp
from hypothesis import given, settings
from hypothesis import strategies as st

from cases import conformance, deployed_network
from stuckat import Format, InputError, predict, to_fxp
from stuckat.faults.lists import FaultList
from stuckat.formats.load import load_network
from stuckat.formats.network_file import save_network
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.constants import Scale, Thresholds
from stuckat.spec.fixedpoint.formats import NO_BIAS
from stuckat.spec.fixedpoint.rounding import SHIFT_ROUNDINGS, Overflow, effective_shift, requantize
from stuckat.spec.networks.fixed import MODES, FixedLayer, FixedNetwork
from stuckat.spec.networks.network import DecidesOn

FXPMATH = {"floor": "floor", "half_up": "nearest_posinf", "half_even": "around"}
modes = {"rounding": st.sampled_from(SHIFT_ROUNDINGS), "overflow": st.sampled_from(Overflow.names())}


@settings(max_examples=500)
@given(
    st.integers(-(2**38), 2**38),
    st.integers(-6, 24),
    st.integers(2, 32),
    st.booleans(),
    modes["rounding"],
    modes["overflow"],
)
def test_narrowing_equals_fxpmath(value, shift, bits, tie, rounding, overflow):
    if tie and shift > 0:
        value = (value >> shift << shift) + (1 << (shift - 1))
    # fxpmath is wrong from 55 bits, so the values stay well below that.
    theirs = Fxp(value * 2.0**-shift, True, bits, 0, rounding=FXPMATH[rounding], overflow=overflow)
    assert requantize(np.array([value]), effective_shift(shift), bits, rounding, overflow).tolist() == [
        int(theirs.val)
    ]


@settings(max_examples=1000)
@given(
    st.integers(-(2**62), 2**62 - 1),
    st.integers(-80, 80),
    st.integers(1, 32),
    modes["rounding"],
    modes["overflow"],
)
def test_narrowing_is_exact_at_any_width_and_shift(value, shift, bits, rounding, overflow):
    real, half = value / Fraction(2) ** shift, 1 << (bits - 1)
    whole = {
        "floor": math.floor(real),
        "half_up": math.floor(real + Fraction(1, 2)),
        "half_even": round(real),
    }[rounding]
    expected = (whole + half) % (2 * half) - half if overflow == "wrap" else max(-half, min(whole, half - 1))
    assert requantize(np.array([value]), effective_shift(shift), bits, rounding, overflow).tolist() == [
        expected
    ]


@settings(max_examples=300)
@given(st.integers(-(2**20), 2**20), st.integers(2, 32), st.integers(-4, 20))
def test_conversion_equals_fxpmath(sixteenths, bits, frac):
    value = sixteenths / 16 * 2.0**-frac
    assert (
        Format(bits, frac).raw(value)
        == Fxp(value, True, bits, frac, rounding="around", overflow="saturate").val
    )


@given(st.lists(st.floats(-1e9, 1e9).filter(lambda v: abs(v) > 1e-9), min_size=1), st.integers(2, 32))
def test_a_fitted_format_is_the_tightest_that_does_not_saturate(values, bits):
    fitted = Format.fit(bits, values)
    assert fitted.count_saturated(values) == 0
    assert Format(bits, fitted.frac + 1).count_saturated(values) > 0


@pytest.mark.parametrize("text", ["s16/12", "Q4.12", "ap_fixed<16,4>", " ap_fixed<16, 4> ", "q4.12"])
def test_spellings(text):
    assert Format.parse(text) == Format(16, 12)


@pytest.mark.parametrize(
    "text",
    [
        "s1/0",
        "s33/4",
        "u32/4",
        "b2/0",
        "s8/0 zero=128",
        "s8/0 scale=0",
        "ap_fixed<8,2,AP_UP>",
        "16",
        "s8/999",
        "",
    ],
)
def test_bad_formats(text):
    with pytest.raises(InputError):
        Format.parse(text)


def test_fxp_goes_in_and_comes_out():
    network, x = conformance("regression")
    raw = network.encode(x)
    run = predict(network, to_fxp(raw, network.input_format))
    assert run.outputs.tolist() == predict(network, x).outputs.tolist()
    outputs = run.outputs_fxp()
    assert (outputs.n_word, outputs.n_frac) == (16, 13)
    assert outputs.get_val().tolist() == (run.outputs / 2**13).tolist()


def test_saturated_inputs_are_counted(caplog):
    network, _ = conformance("one-one-one")
    assert network.encode([[9.0], [0.3], [-2.0], [-2.2]]).ravel().tolist() == [7, 1, -8, -8]
    assert "2 of 4 input values saturate" in caplog.text


def gemmlowp(acc, multiplier, right):
    """A saturating rounding doubling high multiply, and then a rounding division by a power of two."""
    product = acc * multiplier
    nudged = product + (1 << 30 if product >= 0 else 1 - (1 << 30))
    high, mask = abs(nudged) // (1 << 31) * (1 if nudged >= 0 else -1), (1 << right) - 1
    return (high >> right) + ((high & mask) > (mask >> 1) + (high < 0))


@given(
    st.integers(-(2**31), 2**31 - 1) | st.integers(-99, 99),
    st.integers(4, 7),
    st.integers(0, 2),
    st.integers(0, 9),
)
def test_a_scale_rounds_as_exact_fractions_do(acc, top, rest, right):
    multiplier = top << 28 | rest
    exact = Fraction(acc * multiplier, 1 << 31 + right)
    expected = {
        "floor": math.floor(exact),
        "half_up": math.floor(exact + Fraction(1, 2)),
        "half_even": round(exact),
        "double": gemmlowp(acc, multiplier, right),
    }
    for rounding, value in expected.items():
        assert Scale([multiplier], [31 + right], rounding=rounding)(np.array([acc])).tolist() == [value]


def one_layer(x, source, weights, bias=(0,), activation="linear", **keys):
    modes = {name: keys.pop(name) for name in list(keys) if name in MODES}
    formats = {"weight_format": "s8/0", "bias_format": "s8/0", "output_format": "s8/0"} | keys
    formats = {
        name: Format.parse(value) if isinstance(value, str) else value for name, value in formats.items()
    }
    layer = FixedLayer(weights, bias, activation, **formats)
    return predict(FixedNetwork([layer], "argmax", input_format=Format.parse(source), **modes), x)


def test_zero_points_are_subtracted_before_and_added_after():
    keys = {"weight_format": "u8/0", "weight_zeros": [128, 100], "output_format": "s8/0 zero=-100"}
    run = one_layer(
        [[1.5, 2]], "u8/0 scale=0.5 zero=10", [[130, 127], [0, 255]], [1, 0], scale=Scale([3], [1]), **keys
    )
    assert (run.accumulators.tolist(), run.outputs.tolist()) == ([[3, 320]], [[-96, 127]])


def test_thresholds_count_and_may_fall():
    thresholds = Thresholds([[-1, 2], [-1, 2]], [False, True])
    run = one_layer(
        [[-2], [-1], [2]], "s4/0", [[1], [1]], [0, 0], output_format="s2/0 narrow", thresholds=thresholds
    )
    assert run.outputs.tolist() == [[-1, 1], [0, 0], [1, -1]]


def test_each_product_is_narrowed_and_the_sum_wraps():
    keys = {"weight_format": "s8/2", "accumulator_format": "s4/0"}
    assert one_layer([[1, 1, 1], [4, 4, 4]], "s8/0", [[3, 3, 3]], **keys).accumulators.tolist() == [[0], [-7]]
    assert one_layer([[1, 1, 1]], "s8/0", [[3, 3, 3]], product_rounding="half_up", **keys).accumulators == 3


def test_saturated_outputs_tie_where_accumulators_do_not():
    decisions = [
        one_layer([[100]], "s8/0", [[2], [3]], [0, 0], decides_on=on).decisions.item() for on in DecidesOn
    ]
    assert decisions == [1, 0]


@pytest.mark.parametrize(
    ("activation", "output", "expected"),
    [
        ("leaky_relu(0.25)", "s8/0", [-25, -1, 3, 100]),
        ("relu6", "s8/0", [0, 0, 3, 6]),
        ("linear", "u4/0", [0, 0, 3, 15]),
        ("linear", "s4/0 narrow", [-7, -4, 3, 7]),
    ],
)
def test_clamps_and_leaks(activation, output, expected):
    run = one_layer([[-100], [-4], [3], [100]], "s8/0", [[1]], [0], activation, output_format=output)
    assert run.outputs[:, 0].tolist() == expected


def test_a_stuck_bit_of_a_one_bit_weight_sets_its_sign():
    layer = FixedLayer(
        [[1, -1]], [0], weight_format=Format.parse("b1/0"), bias_format=NO_BIAS, output_format=Format(8, 0)
    )
    network = FixedNetwork([layer], input_format=Format(8, 0))
    faults = FaultList(Design(network))
    assert [predict(network, [[5, 3]], faults=[fault]).outputs.item() for fault in faults] == [-8, 2, 2, 8]
    for name, cause in (
        ("layer0.weight[0,0]=0", "cannot hold 0"),
        ("layer0.bias[0].bit0=1", "has no biases"),
    ):
        with pytest.raises(InputError, match=cause):
            predict(network, [[5, 3]], faults=[name])


@pytest.mark.parametrize("seed", range(40))
def test_a_deployed_network_survives_its_file(tmp_path, seed):
    network, x = deployed_network(seed)
    save_network(network, tmp_path / "net.json")
    again = load_network(tmp_path / "net.json")
    assert json.loads((tmp_path / "net.json").read_text())["stuckat"] == 2
    for ours, theirs in zip(*(vars(predict(n, x).copies[0]).values() for n in (network, again)), strict=True):
        assert ours.tolist() == theirs.tolist()
    run = predict(again, x)
    assert run.decisions.tolist() == predict(network, x).decisions.tolist()
    assert run.outputs_fxp().get_val() == pytest.approx(network.real_outputs(predict(network, x).outputs))
