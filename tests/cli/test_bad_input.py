"""Bad input gets one line that names the cause, exit status 2, and no half-written file."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest

from cases import CONFORMANCE
from stuckat.files import atomic_file

VALID_NETWORK = CONFORMANCE["sigmoid-sign"]["network"]


@pytest.fixture
def files(case_files):
    net, data = case_files("sigmoid-sign")
    np.savez(data, x=np.zeros((2, 5)))
    return net, data


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (["stuckat"], 4, "unknown format version 4"),
        (["roundng"], "floor", "roundng: unknown key"),
        (["rounding"], "up", "unknown rounding 'up'"),
        (["decision"], None, "decision"),
        (["input_format"], None, "no input_format"),
        (["layers"], [], "1 to 1024 layers"),
        (["labels"], ["a", "b", "c"], "3 labels"),
        (["layers", 0, "weights", 1, 2], 64, "layer 0: weights[1, 2] is 64, outside s7/4"),
        (["layers", 0, "weights", 1, 2], 1.5, "weights[1, 2] is 1.5"),
        (["layers", 0, "weights", 1, 2], 10**400, "weights.1.2"),
        (["layers", 0, "weights", 1, 2], True, "weights.1.2"),
        (["layers", 0, "weights", 1, 2], float("nan"), "weights[1, 2] is NaN"),
        (["layers", 0, "weights", 1], [1], "rows differ in length"),
        (["layers", 1, "weights"], [[1], [1]], "layer 1 has 1 weights per unit but reads 4"),
        (["layers", 1, "bias"], [1], "2 units need 2 biases"),
        (["layers", 1, "bias_format"], "s8/30", "more fraction bits"),
        (["layers", 1, "bias_format"], None, "needs bias_format"),
        (["layers", 1, "table"], None, "needs a table"),
        (["layers", 1, "table", "values"], [0, 1, 2], "power of two"),
        (["layers", 1, "table", "values", 3], 999, "table values[3] is 999"),
        (["layers", 1, "activation"], "mish", "unknown activation 'mish'"),
        (["layers", 1, "weight_format"], "s32/60", "past the limit of 63"),
    ],
)
def test_bad_network(cli, files, place, value, cause):
    document = holder = copy.deepcopy(VALID_NETWORK)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    Path(files[0]).write_text(json.dumps(document))
    assert cli("predict", *files).refused(cause)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "not JSON"),
        (b"\xff\x00\x81", "not JSON"),
        (b"[1]", "not a network file"),
        (b'{"stuckat": 1, "stuckat": 1}', "twice"),
    ],
)
def test_not_a_network(cli, files, text, cause):
    Path(files[0]).write_bytes(text)
    assert cli("predict", *files).refused(cause)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": np.zeros((3, 4))}, "5 inputs but the data has 4"),
        ({"x": [[0, 0, 0, 0, 0], [0, 0, np.nan, 0, 0]]}, "x[1, 2] is NaN"),
        ({"x": np.full((1, 5), np.inf)}, "infinite"),
        ({"x": np.zeros((0, 5))}, "empty"),
        ({"x": np.zeros((2, 5), complex)}, "real numbers"),
        ({"x": np.zeros((2, 5)), "y": [1]}, "y has shape"),
        ({"inputs": np.zeros((2, 5))}, "array called x"),
        ({"x": np.array([{}], dtype=object)}, "Python objects"),
    ],
)
def test_bad_data(cli, files, arrays, cause):
    np.savez(files[1], **arrays)
    assert cli("predict", *files).refused(cause)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict --fault layer2.bias[0]=+W", "layer must be from 0 to 1"),
        ("predict --fault layer0.bias[4]=+W", "unit must be from 0 to 3"),
        ("predict --fault layer0.weight[0,5]=0", "input must be from 0 to 4"),
        ("predict --fault layer0.weight[0,0].bit7=1", "bit must be from 0 to 6"),
        ("predict --fault copy1.layer0.bias[0]=0", "copy must be from 0 to 0"),
        ("predict --fault layer0.weight[0]=0", "weight[unit,input]"),
        ("predict --fault layer0.bias[0].bit0=2", "one of 0, 1, flip"),
        ("predict --fault stuck", "not a fault name"),
        ("predict --nmr 4", "odd"),
        ("predict --tmr --replicate 2", "choose one"),
        ("predict --replicate 0", "1 to 1024"),
        ("predict --w nan", "from 0 to"),
        ("predict --waves w.vcd", "no effect"),
        ("predict --on nowhere", "nowhere"),
        ("faults --sample 0", "at least 1"),
        ("faults --seed -1", "--seed"),
        ("cosim --on model", "cannot be the model"),
        ("cosim --lanes 0", "--lanes"),
        ("cosim --pattern 2", "patterns 0 to 1"),
        ("cosim --sample 3 --exhaustive", "choose one"),
        ("quantize -o out.json", "fixed-point already"),
        ("quantize -o missing/out.json", "no folder"),
    ],
)
def test_bad_options(cli, files, command, cause):
    verb, *options = command.split()
    assert cli(verb, *files, *options).refused(cause)


def test_summing_copies_counts_toward_63_bits(cli, case_files):
    assert cli("predict", *case_files("wide-extremes"), "--replicate", 1000).refused(
        "summed over 1000 copies"
    )


def test_reals_that_would_overflow_a_float_network_are_refused(cli):
    cli("train", "xor", "--epochs", 1, "-o", "float.json")
    np.savez("huge.npz", x=[[1e308, -1e308]])
    assert cli("predict", "float.json", "huge.npz").refused("past the limit")


def test_a_refusal_leaves_the_earlier_output_alone(cli):
    assert cli("train", "sonar", "--epochs", 1, "-o", "float.json").status == 0
    Path("fixed.json").write_text("earlier")
    assert cli("quantize", "float.json", "sonar", "--bits", 32, "-o", "fixed.json").refused("limit of 63")
    assert cli("faults", "float.json", "sonar", "--kind", "stuck-bit").refused("quantize it first")
    assert cli("train", "sonar", "--hidden", 10**7, "-o", "fixed.json").refused("past the limit")
    assert {path.name for path in Path().iterdir()} == {"float.json", "fixed.json"}
    assert Path("fixed.json").read_text() == "earlier"


@pytest.mark.parametrize(
    "command",
    ["faults net.json d.csv -o d.csv", "faults net.json d.csv --report net.json", "train d.csv -o ./d.csv"],
)
def test_an_input_is_never_overwritten_by_another_kind_of_file(cli, files, command):
    Path("d.csv").write_text("0,0,0,0,0,1\n1,1,1,1,1,0\n")
    assert cli(*command.split()).refused("is an input")


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(OSError, match="full"), atomic_file(tmp_path / "out") as scratch:
        scratch.write_text("half")
        raise OSError("disk full")
    assert not list(tmp_path.iterdir())


def test_a_malformed_bit_is_refused_before_any_tool_runs(cli, case_files, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert cli("bitstream", *case_files("cascade"), "--fault", "X1/Y2").refused("has no bit 'X1/Y2'")
