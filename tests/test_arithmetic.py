"""Formats and rounding, against fxpmath and against exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from fxpmath import Fxp
from hypothesis import given, settings
from hypothesis import strategies as st

from cases import conformance
from stuckat import Format, InputError, predict, to_fxp
from stuckat.fixedpoint.rounding import Overflow, Rounding, requantize

FXPMATH = {"floor": "floor", "half_up": "nearest_posinf", "half_even": "around"}
modes = {"rounding": st.sampled_from(Rounding.names()), "overflow": st.sampled_from(Overflow.names())}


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
    assert requantize(np.array([value]), shift, bits, rounding, overflow).tolist() == [int(theirs.val)]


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
    assert requantize(np.array([value]), shift, bits, rounding, overflow).tolist() == [expected]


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
