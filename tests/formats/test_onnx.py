"""Imported networks against ONNX Runtime."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from stuckat import Dataset, InputError, load_data, load_network, predict, quantize, with_interface
from stuckat.analysis.training.gradients import softmax

EXPORTED = sorted(Path(__file__).parent.glob("exported/*.onnx"))
RNG = np.random.default_rng(0)
X = (RNG.normal(size=(60, 4)) * [1, 10, 100, 0.1] + 3).astype(np.float32)


def by_runtime(path):
    """Random patterns, and the runtime's first output for each."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    (port,) = session.get_inputs()
    batch = port.shape[0] if isinstance(port.shape[0], int) else 3
    batches = (
        np.random.default_rng(0).normal(size=(-(-20 // batch), batch, *port.shape[1:])).astype(np.float32)
    )
    results = [session.run(None, {port.name: x})[0].reshape(batch, -1) for x in batches]
    return batches.reshape(len(batches) * batch, -1)[:20], np.vstack(results)[:20]


def assert_like_the_runtime(path, decision):
    network, (x, theirs) = load_network(path), by_runtime(path)
    if network.inputs == network.outputs > 1:  # no classifier is assumed
        network = load_network(path, decision=decision)
    ours, operators = predict(network, x).outputs, {node.op_type for node in onnx.load(path).graph.node}
    ours = (
        np.log(softmax(ours))
        if "LogSoftmax" in operators
        else softmax(ours)
        if "Softmax" in operators
        else ours
    )
    assert network.decision == decision
    assert ours == pytest.approx(theirs, rel=1e-4, abs=1e-4)
    return network


def graph(tmp_path, body, output="float[N,2] y", opset=17):
    constants = (
        "<float[2,2] w = {1,2,-3,4}, float[2] b = {0.5,-2}, float[1] c = {3}, float[3,1] tall = {1,2,3}>"
    )
    header = f'<ir_version: 8, opset_import: ["" : {opset}, "mine" : 1]>'
    onnx.save(
        onnx.parser.parse_model(f"{header} g (float[N,2] x) => ({output}) {constants} {{ {body} }}"),
        tmp_path / "m.onnx",
    )
    return tmp_path / "m.onnx"


@pytest.mark.parametrize("path", EXPORTED, ids=lambda path: path.stem)
def test_pytorch(path):
    decision = {"scores": "argmax", "normed": "sign", "viewed": "argmax", "stacked": "none"}[
        path.stem.split("-")[-1]
    ]
    network = assert_like_the_runtime(path, decision)
    assert (network.scaling is not None) == path.stem.endswith(("normed", "viewed"))


@pytest.mark.filterwarnings("ignore")  # a few iterations are enough here
@pytest.mark.parametrize("scaler", [None, StandardScaler, MinMaxScaler])
@pytest.mark.parametrize(
    ("y", "activation", "zipmap"),
    [
        (np.where(X[:, 0] > 3, "yes", "no"), "logistic", True),
        (np.where(X[:, 0] > 3, 4, 2), "relu", False),
        (np.array(["a", "b", "c"])[np.arange(60) % 3], "tanh", False),
        (np.arange(60) % 4 * 5, "identity", True),
        ((X[:, :3] > 3).astype(int), "relu", False),
    ],
)
def test_scikit_learn_classifiers(tmp_path, y, activation, zipmap, scaler):
    classifier = MLPClassifier(
        (5, 4), activation=activation, max_iter=60, learning_rate_init=0.03, random_state=0
    )
    model = make_pipeline(*([scaler()] if scaler else []), classifier).fit(X, y)
    onnx.save(to_onnx(model, X[:1], options={id(classifier): {"zipmap": zipmap}}), tmp_path / "m.onnx")
    network = load_network(tmp_path / "m.onnx")
    theirs = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"X": X})[0]
    assert predict(network, Dataset(X, theirs)).accuracy == 1
    assert network.labels == (tuple(classifier.classes_) if y.ndim == 1 else None)
    assert network.layers[0].weights == pytest.approx(classifier.coefs_[0].T)  # the scaler is not folded in


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("outputs", [1, 3])
def test_scikit_learn_regressors(tmp_path, outputs):
    model = make_pipeline(
        StandardScaler(), MLPRegressor(hidden_layer_sizes=5, max_iter=5, random_state=0)
    ).fit(X, X[:, :outputs])
    onnx.save(to_onnx(model, X[:1]), tmp_path / "m.onnx")
    assert assert_like_the_runtime(tmp_path / "m.onnx", "none").outputs == outputs


@pytest.mark.parametrize(
    ("body", "decision"),
    [
        ("y = Gemm<alpha=0.5, beta=3.0, transB=1>(x, w, b)", "argmax"),
        ("v = Identity(w) t = Transpose(v) m = MatMul(x, t) a = Add(b, m) y = Sigmoid(a)", "sign"),
        ("m = MatMul(x, w) r = Relu(m) n = MatMul(r, w) y = Softmax(n)", "argmax"),
        ("s = Mul(x, b) a = Add(s, c) d = Sub(c, a) g = Gemm(d, w) t = Tanh(g) y = Div(t, c)", "argmax"),
        ("g = Gemm(x, w, b) t = Sigmoid(g) s = Mul(t, c) y = Sub(c, s)", "argmax"),
        ("g = Gemm(x, w, b) r = Relu(g) s = Mul(b, b) y = Mul(r, s)", "argmax"),
        ("g = Gemm(x, w, b) r = Relu(g) y = Sub(c, r)", "argmax"),
    ],
)
def test_other_forms(tmp_path, body, decision):
    network = assert_like_the_runtime(graph(tmp_path, body), decision)
    assert len(network.layers) == body.count("Gemm") + body.count("MatMul")


def test_weights_beside_the_model(tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(
        onnx.load(EXPORTED[1]), path, save_as_external_data=True, location="m.onnx.data", size_threshold=40
    )
    assert_like_the_runtime(path, "argmax")
    (tmp_path / "m.onnx.data").unlink()
    with pytest.raises(InputError, match=r"m\.onnx\.data"):
        load_network(path)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("m = MatMul(x, w) y = Softplus(m)", "operator Softplus"),
        ("m = MatMul(x, w) y = mine.Relu(m)", "operator mine.Relu"),
        ("m = MatMul(x, w) y = Add(m, x)", "Add .* no branches"),
        ("m = MatMul(x, w) y = Neg(m)", "Neg .* constants only"),
        ("r = Relu(x) y = MatMul(r, w)", "Relu .* does not follow a dense layer"),
        ("m = MatMul(x, w) s = Softmax(m) y = MatMul(s, w)", "MatMul .* follows the network's softmax"),
        ("m = MatMul(x, w) y = Softmax<axis=0>(m)", "Softmax"),
        ("m = MatMul(x, w) y = Cast<to=7>(m)", "Cast"),
        ("m = MatMul(x, w) y = Div(c, m)", "Div"),
        ("m = MatMul(x, w) y = Add(m, tall)", "does not fit"),
        ("y = MatMul(x, tall)", "no dense layer"),
        ("y = Identity(x)", "no dense layer"),
        ("g = Gemm(x, w) t = Tanh(g) y = Div(t, b)", "after its last activation"),
    ],
)
def test_what_is_not_an_mlp_is_refused_by_name(tmp_path, body, cause):
    with pytest.raises(InputError, match=cause):
        load_network(graph(tmp_path, body))


def test_import_says_what_it_assumed_and_can_be_overridden(cli):
    assert "argmax is a guess" in cli("import", EXPORTED[1], "-o", "net.json").err
    assert (
        cli("import", EXPORTED[1], "-o", "net.json", "--decision", "none", "--json").json["decision"]
        == "none"
    )
    cli("import", EXPORTED[3], "-o", "net.json", "--divide-by", 255, "--labels", "cat, dog,3")
    x, network = RNG.uniform(0, 255, (5, 6)), load_network("net.json")
    assert network.labels == ("cat", "dog", 3)
    assert predict(network, x).outputs == pytest.approx(predict(load_network(EXPORTED[3]), x / 255).outputs)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize("name", ["m.pt", "m.onnx", "m.json", "d.npy", "d.npz", "d.csv"])
def test_a_pickle_is_never_opened(cli, name):
    Path(name).write_bytes(pickle.dumps(Trap()))
    assert cli("predict", *((name, "xor") if name[0] == "m" else (EXPORTED[0], name))).refused(name)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    ("name", "decision"),
    [("mnist-net_256x2", "argmax"), ("three_layer_keras", "argmax"), ("two_layer_pytorch", "sign")],
)
def test_outside_models(outside, name, decision):
    assert_like_the_runtime(outside / "models" / f"{name}.onnx", decision)


def test_outside_keras_batch_norm(outside, tmp_path):
    """The runtime rejects the file's transposes about each batch norm, so they are taken out for it."""
    path = outside / "models" / "three_layer_bn_keras.onnx"
    model = onnx.load(path)
    for node in model.graph.node:
        node.op_type = node.op_type.replace("Transpose", "Identity")
    del model.graph.value_info[:]
    onnx.save(model, tmp_path / "m.onnx")
    x, theirs = by_runtime(tmp_path / "m.onnx")
    assert softmax(predict(load_network(path), x).outputs) == pytest.approx(theirs, abs=1e-4)


def test_outside_mnist(outside):
    network = with_interface(load_network(outside / "models" / "mnist-net_256x2.onnx"), divide_by=255)
    result = quantize(network, load_data(outside / "mnist_5k.csv.gz", network))
    assert result.float_accuracy == 4976 / 5000
    assert abs(result.accuracy - result.float_accuracy) <= 0.002
