"""Making a design's network from the design, and fitting its arithmetic."""

from pathlib import Path

import numpy as np
import pytest

import stuckat
from user_designs import edit, lay_out, small_network

FORMATS = ("--sizes", "4,5,3", "--format", "input=s8/4", "--format", "weight=s8/4")
LAYER0 = '"layer0.weight" = "w0[4 * {unit} + {input}]"\n"layer0.bias" = "b0[{unit}]"\n'
LAYER1 = '"layer1.weight" = "w1[5 * {unit} + {input}]"\n"layer1.bias" = "b1[{unit}]"\n'
IMAGES = ("--image", "layer1.weight=layer1_weights.hex", "--image", "layer1.bias=layer1_biases.hex")
#: The design's parameters, and the settings that must then be fitted.
ARITHMETIC = {
    "HALF = 8": set(),
    "HALF = 0": {"rounding"},
    "WRAPS = 1": {"overflow"},
    "SHIFT1 = 6": {"layer1.weight", "layer1.bias"},
    "BIAS_SHIFT = 1": {"layer0.bias"},
    "SUM_BITS = 13, SHIFT0 = 5": None,
    "GAIN = 37, SHIFT0 = 10": {"layer0.scale"},
    "HALF = 0, WRAPS = 1, WRAPS_FIRST = 1": None,
    "HALF = 0, WRAPS = 1, WRAPS_FIRST = 1, CUTS_PRODUCTS = 1": {"layer0.accumulator", "layer1.accumulator"},
    "HALF = 0, SHIFT0 = 6, SHIFT1 = 3, BIAS_SHIFT = 2": None,
}


def describe(parameters="", registers=LAYER0 + LAYER1, output='data = "y"'):
    Path("d.toml").write_text(
        f'top = "tunable"\nsources = ["tunable.v"]\nparameters = {{ {parameters} }}\n'
        f'[input]\ndata = "x"\n[output]\n{output}\n[registers]\n{registers}'
    )


@pytest.fixture
def extract(cli):
    lay_out(".", count=24)
    describe()
    return lambda *options: cli("extract", "d.toml", "data.npz", "-o", "made.json", *options)


def agrees_under_faults(cli):
    result = cli("cosim", "made.json", "data.npz", "--dut", "d.toml", "--sample", 60, "--no-drill", "--json")
    return result.status == 0 and result.json["visible"] > 10


def same_words(network, other):
    pairs = zip(network.layers, other.layers, strict=True)
    return all(np.array_equal(a.weights, b.weights) and np.array_equal(a.bias, b.bias) for a, b in pairs)


@pytest.mark.parametrize("parameters", ARITHMETIC)
@pytest.mark.first(1)
def test_the_fitted_network_is_the_design_under_faults_too(cli, extract, parameters):
    describe(parameters)
    result = extract(*FORMATS, "--json")
    assert (result.status, result.json["differing_rows"], result.json["differing_seeded"]) == (0, 0, 0), (
        result
    )
    assert ARITHMETIC[parameters] in (None, result.json["changes"].keys())
    assert same_words(stuckat.load_network("made.json"), small_network())
    assert agrees_under_faults(cli)


def test_decisions_alone_show_the_rounding(extract):
    describe("HALF = 0", output='decision = "best"')
    result = extract(*FORMATS, "--json")
    assert result.json["changes"] == {"rounding": "floor"}


@pytest.mark.ci
def test_later_verdicts_say_what_was_fitted(cli, extract):
    describe("HALF = 0")
    extract(*FORMATS)
    said = "and so not checked: its stored words; rounding floor."
    for command in (["cosim", "--fault", "none"], ["faults", "--on", "icarus", "--sample", 2]):
        assert said in cli(command[0], "made.json", "data.npz", "--dut", "d.toml", *command[1:]).out
    assert Path("made.json").read_text().startswith('{"stuckat": 3')


def test_a_given_network_keeps_its_words_and_they_are_checked(extract):
    describe("HALF = 0")
    result = extract("--network", "net.json")
    assert "and so not checked: rounding floor." in result.out
    Path("layer1_biases.hex").write_text("01\n02\n03\n")
    assert "differ from the network's" in extract("--network", "net.json").err


@pytest.mark.long
def test_arithmetic_that_is_not_usual_fails_and_is_not_bent_to(extract):
    describe("HALF = 3")
    result = extract(*FORMATS, "--json")
    assert (result.status, result.json["fits"], result.json["changes"]) == (1, False, {})
    assert stuckat.load_network("made.json").fitted[1].endswith("of 256 patterns differed with no fault")
    Path("made.json").write_text("mine")
    assert "is left as it was" in extract(*FORMATS).out and Path("made.json").read_text() == "mine"


@pytest.mark.ci
def test_another_rule_for_ties_fails_though_every_row_fits(extract):
    edit("tunable.v", "> $signed(y[8*best", ">= $signed(y[8*best")
    describe(output='data = "y"\ndecision = "best"')
    result = extract(*FORMATS)
    assert (
        result.status == 1
        and "24 of 24 rows" in result.out
        and "a tie goes to the lowest class" in result.out
    )


@pytest.mark.ci
def test_a_layer_may_round_in_its_own_way(cli, extract):
    edit("tunable.v", "(HALF << SHIFT1 >> 4)", "0")
    assert extract(*FORMATS).status == 0 and agrees_under_faults(cli)


def test_nothing_is_fitted_to_a_dead_design(extract):
    describe("SHIFT1 = 20")
    result = extract(*FORMATS)
    assert result.status == 1 and "gave one result for all" in result.err
    assert not Path("made.json").exists()


def test_it_needs_no_data_and_repeats(cli, extract):
    describe("WRAPS = 1")
    results = [cli("extract", "d.toml", *FORMATS, "-o", "made.json", "--json").json for _ in range(2)]
    assert results[0]["network_sha256"] == results[1]["network_sha256"]
    assert (results[0]["rows"], results[0]["changes"]) == (0, {"overflow": "wrap"})


@pytest.mark.ci
def test_an_image_stands_in_for_registers_and_may_be_transposed(cli, extract):
    describe("BY_COLUMNS = 1", LAYER0)
    assert extract(*FORMATS, *IMAGES, "--json").json["changes"] == {"layer1.weights": "transposed"}
    assert agrees_under_faults(cli)


def test_a_table_is_read_and_its_index_fitted(cli, extract):
    entries = np.rint(16 / (1 + np.exp(-np.roll(np.arange(-32, 32), 32) / 8))).astype(int)
    Path("curve.mem").write_text("".join(f"{entry:08b}\n" for entry in entries))
    describe("SIGMOID = 1, SHIFT0 = 7")
    assert extract(*FORMATS, "--activation", "sigmoid").refused("--image layer0.table=FILE")
    result = extract(*FORMATS, "--activation", "sigmoid", "--image", "layer0.table=curve.mem", "--json")
    assert result.json["changes"] == {"layer0.table": "bins of 2^-1, from zero up"}
    assert agrees_under_faults(cli)


def test_a_memory_that_is_not_loaded_is_refused(extract):
    edit("tunable.v", '$readmemh("layer1_weights.hex", w1);', "")
    assert extract(*FORMATS).refused('registers."layer1.weight" is not loaded')


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "give --sizes"),
        (("--sizes", "4"), "such as 4,8,3"),
        (("--sizes", "4,99999,99999"), "past the limit"),
        (FORMATS[:4], "give the format of layer0.weight"),
        ((*FORMATS, "--format", "bias=8"), "needs its sign and its fraction"),
        ((*FORMATS, "--sizes", "4,5,3,2"), "layer2.weight is not under [registers]"),
        ((*FORMATS, "--image", "layer1.weights=w.hex"), "the nearest is layer1.weight"),
        ((*FORMATS, "--image", "layer1.weight=layer0_weights.hex"), "has 20 words, and layer1.weight has 15"),
        ((*FORMATS, "--image", "w.hex"), "--image takes NAME=FILE"),
        ((*FORMATS, *["--activation", "relu"] * 3), "one for each of 2 layers"),
        ((*FORMATS, "--network", "net.json"), "--sizes has no effect with --network"),
        ((*FORMATS, *IMAGES, "-o", "layer1_biases.hex"), "layer1_biases.hex"),
    ],
)
def test_bad_input_is_refused(extract, options, cause):
    result = extract(*options)
    assert result.status == 2 and cause in result.err.splitlines()[-1], result
    assert not Path("made.json").exists() and len(Path("layer1_biases.hex").read_text().split()) == 3
