"""What the outputs mean is settled from the graph and the targets, and data in other units stops a command."""

import json
from pathlib import Path

import numpy as np
import pytest

from onnx_files import by_runtime, saved
from stuckat import Dataset, InputError, load_network, predict, quantize, settle_decision

RNG = np.random.default_rng(3)
X = RNG.normal(size=(80, 5)).astype(np.float32)
BARE, SIGMOID, RELU, SOFTMAX = "Identity", "Sigmoid", "Relu", "Softmax"


def model(outputs, ending=BARE, gain=1.0, bias=0.0):
    rng = np.random.default_rng(outputs)
    weights = {"v": rng.normal(size=(5, 7)), "w": rng.normal(size=(7, outputs)) * gain}
    body = f"h = MatMul(x, v) r = Tanh(h) s = Gemm(r, w, b) y = {ending}(s)"
    return str(saved(Path("m.onnx"), body, inputs="float[N, 5] x", b=np.full(outputs, bias), **weights))


def classes(scores):
    return scores.argmax(axis=1)


def as_is(outputs):
    return outputs


@pytest.mark.parametrize(
    ("outputs", "ending", "targets", "decision"),
    [
        (2, BARE, as_is, "none"),
        (3, RELU, as_is, "none"),
        (1, SIGMOID, as_is, "none"),
        (2, SIGMOID, as_is, "none"),
        (1, BARE, lambda y: np.rint(3 * y), "none"),
        (1, BARE, lambda y: y > 0, "sign"),
        (1, BARE, lambda y: np.where(y > 0, 1, -1), "sign"),
        (1, BARE, lambda y: np.where(y[:, 0] > 0, "yes", "no"), "sign"),
        (3, BARE, lambda y: y > 0, "sign"),
        (3, BARE, classes, "argmax"),
        (3, BARE, lambda y: np.eye(3)[classes(y)], "argmax"),
        (5, BARE, lambda y: np.eye(5)[classes(y)], "argmax"),
    ],
)
def test_the_targets_settle_what_a_graph_leaves_open(cli, outputs, ending, targets, decision):
    path = model(outputs, ending)
    np.savez("d.npz", x=X, y=targets(by_runtime(path, X)))
    assert cli("import", path, "-o", "float.json", "--json").json["decision_is_guess"]
    for net in (path, "float.json"):
        assert cli("quantize", net, "d.npz", "-o", "fixed.json").status == 0
        document = json.loads(Path("fixed.json").read_text())
        assert (document["decision"], "decision_is_guess" in document) == (decision, False)
        assert cli("faults", net, "d.npz", "--json").json["decision"] == decision


@pytest.mark.parametrize(
    ("arguments", "targets"),
    [
        ((2, BARE), lambda y: y[:, 0]),
        ((3, BARE), lambda y: np.exp(y) / np.exp(y).sum(axis=1, keepdims=True)),
        ((3, SOFTMAX), lambda y: 10 * y),
        ((5, BARE), classes),
        ((5, BARE), lambda y: np.array(["ash", "elm", "oak"])[classes(y) % 3]),
        ((1, BARE, 0.2, 0.5), lambda y: y > 0.5),
        ((1, BARE, 0.08, 0.3), lambda y: y > 0.5),
        ((3, SIGMOID, 1.0, 3.0), classes),
    ],
)
def test_a_conflict_asks_for_the_decision(cli, arguments, targets):
    path = model(*arguments)
    np.savez("d.npz", x=X, y=targets(by_runtime(path, X)))
    result = cli("predict", path, "d.npz")
    assert (result.status, "give --decision" in result.err.splitlines()[-1]) == (2, True)
    assert cli("predict", path, "d.npz", "--decision", "none").status == 0


def test_a_guess_stays_one_until_it_is_settled(cli):
    path = model(2)
    np.savez("bare.npz", x=X)
    np.savez("d.npz", x=X, y=by_runtime(path, X))
    assert cli("quantize", path, "bare.npz", "-o", "n.json").status == 0
    assert "argmax is a guess" in cli("faults", "n.json", "bare.npz", "--json").json["warnings"][0]
    assert cli("faults", "n.json", "d.npz", "--json").json["decision"] == "none"
    assert cli("import", "n.json", "--decision", "argmax", "-o", "n.json").status == 0
    assert not load_network("n.json").decision_is_guess


def test_what_no_targets_could_mean_is_refused(cli):
    assert cli("import", model(1), "-o", "n.json", "--decision", "argmax").refused("always 0")
    assert "give --decision too" in cli("import", model(1), "-o", "n.json", "--labels", "a,b").err


def test_a_class_column_that_is_called_y_does_not_make_the_others_inputs(cli):
    np.savetxt("d.csv", np.hstack([X[:, :2], np.eye(3)[classes(X[:, :3])]]), "%g", ",", header="a,b,y,y2,y3")
    assert cli("train", "d.csv", "-o", "n.json").refused("3 columns mark one class")


def test_python_refuses_a_guess_that_the_targets_deny(cli):
    network = load_network(path := model(1))
    data = Dataset(X, by_runtime(path, X) > 0)
    with pytest.raises(InputError, match="the targets ask for sign"):
        quantize(network, data)
    assert predict(settle_decision(network, data), data).accuracy == 1


def test_a_class_chosen_after_a_relu_needs_no_further_layer(cli):
    path = model(3, RELU, bias=-1.0)
    theirs, network = by_runtime(path, X), load_network(path)
    assert 5 < (theirs == 0).all(axis=1).sum() < 75  # ties, which go to the first class
    assert cli("import", path, "-o", "n.json").status == 0
    for each in (network, load_network("n.json"), quantize(network, X, bits=20, table_size=65536).network):
        assert len(each.layers) == 2
        assert (predict(each, X).decisions[:, 0] == classes(theirs)).all()


QUANTIZED = (
    "q = QuantizeLinear(x, s, z) i = DequantizeLinear(q, s, z) v = DequantizeLinear(w, s) y = MatMul(i, v)"
)


def quantized(body=QUANTIZED):
    words = np.random.default_rng(0).integers(-99, 99, (5, 3)).astype(np.int8)
    return str(saved(Path("q.onnx"), body, inputs="float[N, 5] x", w=words, s=0.03, z=np.int8(-9)))


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (np.rint(X / 0.03 - 9).clip(-128, 127).astype(np.int8), "quantised already"),
        (X * 255, "lack their scaling"),
        (np.where(X > 1, X * 255, 0), "lack their scaling"),
    ],
    ids=["raw", "unscaled", "sparse"],
)
@pytest.mark.parametrize("command", [["faults"], ["predict"], ["export", "-o", "out"]], ids=str)
def test_data_that_mostly_saturates_stops_a_command(cli, x, cause, command):
    np.save("x.npy", x)
    words = [command[0], quantized(), *command[1:], "x.npy"]
    result = cli(*words)
    assert (result.status, cause in result.err, "--allow-saturation" in result.err) == (2, True, True)
    assert cli(*words, "--allow-saturation").status == 0


def test_a_few_values_may_saturate(cli):
    np.save("x.npy", X * 2)
    assert "saturate in" in cli("predict", quantized(), "x.npy", "--json").json["warnings"][-1]


def test_quantize_refuses_an_input_format_that_is_far_too_narrow(cli):
    np.save("x.npy", X)
    assert cli("quantize", model(3), "x.npy", "--format", "input=s8/12", "-o", "n.json").status == 2
    assert not Path("n.json").exists()


def test_one_value_past_a_format_that_stuckat_chose_stops_and_the_advice_works(cli):
    path = quantized(
        "v = DequantizeLinear(w, s) m = MatMul(x, v) q = QuantizeLinear(m, s) y = DequantizeLinear(q, s)"
    )
    np.save("x.npy", x := np.vstack([X, [600, -590, 1, 0, 0]]).astype(np.float32))
    result = cli("predict", path, "x.npy")
    assert (result.status, "--input-format s32/21" in result.err) == (2, True)
    network = load_network(path, input_format="s32/21")
    assert network.real_outputs(predict(network, x).outputs) == pytest.approx(by_runtime(path, x), abs=1e-5)


@pytest.mark.parametrize("name", ["labels", "Label", "target", "Y"])
def test_an_npz_file_names_its_labels_as_a_table_does(cli, name):
    path = model(3)
    np.savez("d.npz", x=X, weights=X[:, 0], **{name: classes(by_runtime(path, X))})
    result = cli("predict", path, "d.npz", "--json").json
    assert (result["accuracy"], "d.npz: not used: weights" in result["warnings"]) == (1, True)


def test_two_arrays_that_may_be_the_labels_are_refused(cli):
    np.savez("d.npz", x=X, label=X[:, 0] > 0, target=X[:, 1])
    assert cli("train", "d.npz", "-o", "n.json").refused("label and target each look like the labels")


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("spell", [int, float, bool])
@pytest.mark.parametrize("order", [1, -1], ids=["last", "first"])
def test_a_column_for_each_class_is_not_taken_for_inputs(cli, count, spell, order):
    marks = np.eye(count)[classes(X[:, :count])]
    lines = [
        ",".join(map(str, [*row, *map(spell, marked)][::order])) for row, marked in zip(X, marks, strict=True)
    ]
    Path("d.csv").write_text("\n".join([",".join("abcdefghi"[: 5 + count]), *lines]))
    options = [f"--label={n + (6 if order == 1 else 1)}" for n in range(count)]
    assert cli("train", "d.csv", "-o", "n.json").refused(f"give {' '.join(options)},")
    assert cli("train", "d.csv", "-o", "n.json", "--epochs", 5, *options).status == 0
    assert load_network("n.json").inputs == 5
