"""Small ONNX files written as text, and their results in ONNX Runtime."""

import re

import numpy as np
import onnx
import onnxruntime

from stuckat import load_network

X = np.random.default_rng(0).normal(size=(300, 12)).astype(np.float32)
QONNX = "qonnx.custom_op.general"


def saved(path, body, opset=21, inputs="float[N, 12] x", **constants):
    """Numbers and float64 arrays become binary32 constants."""
    domains = "".join(
        f', "{name}": 1' for name in (QONNX, "onnx.brevitas", "finn.custom_op.general") if name in body
    )
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}{domains}]> g ({inputs}) => (float[N, M] y) {{ {body} }}'
    )
    for name, value in constants.items():
        if re.search(rf"\b{name}\b", body):
            is_typed = hasattr(value, "dtype") and value.dtype != np.float64
            array = np.asarray(value, None if is_typed else np.float32)
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, path)
    return path


def with_unsigned_weights(model):
    """The same integer products, with weights and their zero points moved up by 128. Without VNNI, the runtime's
    kernel for uint8 by int8 saturates.
    """
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type in ("QGemm", "QLinearMatMul"):
            input_zero, weights, _, zero = map(stored.get, node.input[2:6])
            if input_zero.data_type == onnx.TensorProto.UINT8 and weights.data_type == onnx.TensorProto.INT8:
                for tensor in (weights, zero):
                    moved = onnx.numpy_helper.to_array(tensor).astype(int) + 128
                    tensor.CopyFrom(onnx.numpy_helper.from_array(moved.astype(np.uint8), tensor.name))
    return model.SerializeToString()


def by_runtime(path, x=X):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(with_unsigned_weights(onnx.load(path)), options)
    return session.run(None, {"x": x})[0]


def results(network, x=X):
    """The real outputs, and the decisions."""
    values = network.encode(x)
    for k, layer in enumerate(network.layers):
        acc = network.accumulate(k, values, layer.weights, layer.bias)
        values = network.activate(k, acc)
    return network.real_outputs(values), network.decide(acc)


def assert_equal_to(theirs, path, x=X, rows=0):
    """On all but so many rows."""
    network = load_network(path, decision="argmax")
    values, decisions = results(network, x)
    assert len(np.unique(theirs)) > 1
    assert (np.abs(values - theirs).max(axis=1) > 1e-3).sum() <= rows
    # Where the integer sums are equal, only the rounding errors of the runtime's float sums choose.
    chosen, best = np.take_along_axis(theirs, decisions, 1)[:, 0], theirs.max(axis=1)
    assert (
        (decisions[:, 0] != theirs.argmax(axis=1)) & ~((chosen < best) & (chosen > best - 1e-5))
    ).sum() <= rows
    above = theirs - network.layers[-1].curve(np.zeros(1))
    wrong = results(load_network(path, decision="sign"), x)[1] != (above > 0)
    assert (wrong & ((above == 0) | (np.abs(above) > 1e-5))).any(axis=1).sum() <= rows
    return network
