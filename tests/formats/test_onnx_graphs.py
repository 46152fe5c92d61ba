"""Seeded random graphs of the supported operators, and the graphs that must be refused, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from cases import pick
from stuckat import Dataset, InputError, load_data, load_network, predict, quantize


class Graph:
    """A chain of nodes on a tensor `[N, width]`, or `[width, N]` while `by_columns`."""

    def __init__(self, rng, width, by_columns=False, type_=TensorProto.FLOAT):
        self.rng, self.width, self.by_columns = rng, width, by_columns
        self.input = helper.make_tensor_value_info("x", type_, [width, "N"] if by_columns else ["N", width])
        self.nodes, self.dense, self.sparse, self.top = [], [], [], "x"

    def constant(self, values):
        values, name = np.asarray(values), f"c{len(self.dense) + len(self.sparse)}"
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        if values.ndim == 2 and self.rng.random() < 0.3:
            values = values * (self.rng.random(values.shape) < 0.8) + np.eye(
                *values.shape, dtype=values.dtype
            )
            places = pick(self.rng, (np.flatnonzero, np.argwhere))(values)
            parts = numpy_helper.from_array(values[values != 0], name), numpy_helper.from_array(places)
            self.sparse.append(helper.make_sparse_tensor(*parts, values.shape))
        else:
            self.dense.append(numpy_helper.from_array(values, name))
        return name

    def add(self, operator, *inputs, outputs=1, **attributes):
        """`...` stands for the tensor so far."""
        names = [self.top if value is ... else self.constant(value) for value in inputs or [...]]
        self.top = f"t{len(self.nodes)}"
        results = [self.top, *(f"{self.top}_{n}" for n in range(1, outputs))]
        self.nodes.append(helper.make_node(operator, names, results, **attributes))
        return self

    def vector(self):
        return self.rng.normal(size=(self.width, 1) if self.by_columns else self.width)

    def layer(self, units):
        w, gemm, transposed = (
            self.rng.normal(size=(units, self.width)) / 2,
            self.rng.random() < 0.5,
            pick(self.rng, (0, 1)),
        )
        self.width = units
        if not gemm:
            return self.add("MatMul", *((w, ...) if self.by_columns else (..., w.T)))
        if self.by_columns:
            return self.add(
                "Gemm", w.T if transposed else w, ..., self.vector(), transA=transposed, alpha=0.5
            )
        return self.add("Gemm", ..., w if transposed else w.T, self.vector(), transB=transposed, beta=2.0)

    def something_affine(self):
        rng, axis = self.rng, int(not self.by_columns)
        choice = pick(
            rng,
            ("Add", "Sub", "Mul", "Div", "Identity", "Dropout", "Cast", "norm", "Gather", "Slice", "flat"),
        )
        if choice in ("Add", "Sub", "Mul"):
            self.add(choice, *pick(rng, ((..., self.vector()), (self.vector(), ...))))
        elif choice == "Div":
            self.add(choice, ..., np.array(pick(rng, (-2.0, 3.0))))
        elif choice == "Cast":
            self.add(choice, to=TensorProto.FLOAT)
        elif choice == "Gather":
            self.width = int(rng.integers(2, self.width + 1)) if (old := self.width) > 1 else 1
            self.add(choice, ..., rng.permutation(old)[: self.width], axis=axis)
        elif choice == "Slice" and self.width > 2:
            self.width -= 1
            self.add(choice, ..., [1], [2**62], [axis])
        elif choice == "norm" and not self.by_columns:
            self.add(
                "BatchNormalization", ..., self.vector(), self.vector(), self.vector(), self.vector() ** 2 + 1
            )
        elif choice == "flat" and not self.by_columns:
            self.add("Unsqueeze", ..., [1]).add("Transpose", perm=[0, 2, 1]).add("Flatten")
        elif choice in ("Identity", "Dropout"):
            self.add(choice)

    def save(self, path, opset=17):
        output = helper.make_empty_tensor_value_info(self.top)
        graph = helper.make_graph(
            self.nodes, "g", [self.input], [output], self.dense, sparse_initializer=self.sparse
        )
        onnx.save(
            helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8), path
        )
        return path


def random_graph(rng):
    """The graph, and whether it ends in `values`, `probabilities`, a `class` or `bits`."""
    graph = Graph(rng, int(rng.integers(2, 7)), by_columns=rng.random() < 0.3)
    for _ in range(rng.integers(1, 4)):
        for _ in range(rng.integers(3)):
            graph.something_affine()
        graph.layer(int(rng.integers(2, 6)))
        for _ in range(rng.integers(3)):
            graph.something_affine()
        if activation := pick(rng, ("Relu", "Relu", "Sigmoid", "Tanh", None)):
            graph.add(activation)
    axis, ending = int(not graph.by_columns), pick(rng, ("values", "probabilities", "class", "class", "bits"))
    if ending == "probabilities" or (ending == "class" and rng.random() < 0.3):
        graph.add(pick(rng, ("Softmax", "LogSoftmax")), axis=axis)
    if ending == "class":
        graph.add("ArgMax", axis=axis, keepdims=pick(rng, (0, 1)))
        for _ in range(rng.integers(3)):
            graph.add("Gather", rng.permutation(9), ...)
        if rng.random() < 0.3:
            graph.add("Add", ..., np.array(1))
    elif ending != "probabilities" and rng.random() < 0.4:
        graph.add("Gather", ..., np.array(rng.integers(graph.width)), axis=axis)
    if ending == "bits":
        threshold = np.array(0.5 if activation == "Sigmoid" else 0.0)
        graph.add(*pick(rng, (("Greater", ..., threshold), ("Less", threshold, ...))))
    return graph, ending


def by_runtime(path, x, by_columns=False):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    result = onnxruntime.InferenceSession(path, options).run(None, {"x": x.T.copy() if by_columns else x})[0]
    return (result.T if by_columns else result).reshape(len(x), -1)


@pytest.mark.parametrize("seed", range(300))
@pytest.mark.ci
def test_a_random_graph_decides_as_the_runtime_does(tmp_path, caplog, seed):
    graph, ending = random_graph(rng := np.random.default_rng(seed))
    with caplog.at_level("INFO", "stuckat"):
        network = load_network(graph.save(tmp_path / "m.onnx"))
    assert "not checked" not in caplog.text
    x = rng.normal(size=(50, network.inputs)).astype(np.float32)
    theirs, ours = by_runtime(tmp_path / "m.onnx", x, graph.by_columns), predict(network, x)
    # Single precision may tie what differs by a rounding error. Exact ties, as after a ReLU, must agree.
    gap = np.diff(np.sort(ours.outputs, axis=1)[:, -2:], axis=1).sum(axis=1)
    clear = (gap == 0) | (gap > 1e-5)
    if ending == "values":
        assert ours.outputs == pytest.approx(theirs, rel=1e-3, abs=1e-4)
    if ending == "bits":
        assert (ours.decisions == theirs).all()
    elif ending == "class":
        assert (np.array(network.labels or range(9))[ours.decisions] == theirs)[clear].all()
    elif network.decision == "argmax":
        assert (ours.decisions[:, 0] == theirs.argmax(axis=1))[clear].all()
    else:
        assert ending == "values"


def start(width=4, **settings):
    return Graph(np.random.default_rng(0), width, **settings)


def test_ties_after_a_last_relu_survive_quantising(tmp_path):
    path = (
        start()
        .layer(3)
        .add("Sub", ..., np.array(3.0))
        .add("Relu")
        .add("ArgMax", axis=1)
        .save(tmp_path / "m.onnx")
    )
    x = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
    network, theirs = load_network(path), by_runtime(path, x)
    assert (predict(network, x).outputs == 0).all(axis=1).mean() > 0.3
    assert (predict(quantize(network, x).network, x).decisions == theirs).all()


def test_weights_times_one_vector(tmp_path):
    graph = start()
    graph.input = helper.make_tensor_value_info("x", TensorProto.FLOAT, [4])
    graph.add("MatMul", np.ones((5, 4)), ...).add("Relu").add("MatMul", np.ones((3, 5)), ...)
    network = load_network(graph.save(tmp_path / "m.onnx"))
    assert (network.shape, network.decision) == ("4-5-3", "argmax")


@pytest.mark.parametrize("last", ["Identity", "Sigmoid"])
def test_as_many_outputs_as_inputs_is_no_classifier_unasked(cli, last):
    start().layer(2).add("Relu").layer(4).add(last).save("m.onnx")
    result = cli("import", "m.onnx", "-o", "n.json", "--json").json
    assert result["decision"] == "none" and "--decision" in result["warnings"][0]
    assert load_network("m.onnx", decision="argmax").decision == "argmax"


ONES, HALF = np.ones(3), np.array(0.5)


@pytest.mark.parametrize(
    ("graph", "opset", "cause"),
    [
        (
            start().layer(3).add("BatchNormalization", ..., *[ONES] * 4, outputs=5),
            13,
            "Batch.* training mode",
        ),
        (
            start().layer(3).add("BatchNormalization", ..., *[ONES] * 4, outputs=3, training_mode=1),
            15,
            "training mode",
        ),
        (start(type_=TensorProto.INT64).add("Div", ..., np.array(2)), 17, "integer division"),
        (start(type_=TensorProto.UINT8).add("Sub", ..., np.array(9, np.uint8)), 17, "uint8, which wraps"),
        (start().layer(3).add("Sigmoid").add("Greater", ..., np.array(0.7)), 17, "threshold is not 0.5"),
        (start().layer(3).add("Sigmoid").add("GreaterOrEqual", ..., HALF), 17, "tie"),
        (start().layer(3).add("Sigmoid").add("Less", ..., HALF), 17, "below the threshold"),
        (start().layer(3).add("Gather", ..., np.array(0), axis=0), 17, "patterns of a batch"),
        (start().layer(3).add("Softmax").add("Gather", ..., np.array(1), axis=1), 17, "class probabilities"),
        (start().layer(3).add("ArgMax", axis=1).add("Gather", [4, 5, 4], ...), 17, "a label of its own"),
    ],
)
def test_what_would_decide_otherwise_is_refused_for_its_reason(tmp_path, graph, opset, cause):
    with pytest.raises(InputError, match=cause):
        load_network(graph.save(tmp_path / "m.onnx", opset))


@pytest.mark.filterwarnings("ignore")  # a few iterations are enough here
@pytest.mark.parametrize("by_column", [False, True])
def test_a_model_of_a_data_frame_takes_its_columns_by_name(tmp_path, by_column):
    rng, names = np.random.default_rng(0), ["length (cm)", "b", "c", "d"]
    frame = pd.DataFrame(rng.normal(size=(60, 4)) * [1, 10, 100, 0.1], columns=names, dtype=np.float32)
    front = StandardScaler()
    if by_column:
        front = make_column_transformer((MinMaxScaler(), ["d", "b"]), (StandardScaler(), ["c", names[0]]))
    model = make_pipeline(front, MLPClassifier(6, max_iter=200, learning_rate_init=0.03, random_state=0))
    model.fit(frame, np.array(["oak", "ash", "elm"])[frame.values[:, :3].argmax(axis=1)])
    onnx.save(to_onnx(model, frame[:1]), tmp_path / "m.onnx")
    frame.assign(species=model.predict(frame)).iloc[:, ::-1].to_csv(tmp_path / "d.csv")
    network = load_network(tmp_path / "m.onnx")
    assert predict(network, load_data(tmp_path / "d.csv", network)).accuracy == 1
    assert predict(network, Dataset(frame.values, model.predict(frame))).accuracy == 1
