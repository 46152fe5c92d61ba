"""What each supported ONNX operator does to a `Flow`. A new one is one more entry in `OPERATORS`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.networks.dataset import plain_label
from stuckat.readers.onnx_flow import Flow

#: Operators that are worked out at once where all their inputs are constants.
FOLDED = {
    *("Constant", "Identity", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "Concat"),
    *("Gather", "Slice", "Add", "Sub", "Mul", "Div", "Neg", "Sqrt", "Reciprocal"),
}


@dataclass(frozen=True)
class Node:
    """A node with its inputs looked up: each is a `Flow`, a constant array, or None if it was left out."""

    proto: onnx.NodeProto
    inputs: list[Any]
    opset: int
    batch: int  # as the graph's input declares it; 0 if it is free

    def attribute(self, name: str, default: Any = None) -> Any:
        return next(
            (onnx.helper.get_attribute_value(a) for a in self.proto.attribute if a.name == name), default
        )

    @property
    def flow(self) -> Flow:
        """The first input, where only that one comes from the patterns."""
        if not isinstance(self.inputs[0], Flow) or any(isinstance(value, Flow) for value in self.inputs[1:]):
            raise InputError("only its first input may depend on the patterns; an MLP has no branches")
        return self.inputs[0]

    def constant(self, place: int, default: Any = None) -> Any:
        return default if place >= len(self.inputs) or self.inputs[place] is None else self.inputs[place]

    def evaluate(self, inputs: list[Any]) -> Array:
        """The node's result on constants, by ONNX's own reference implementation."""
        from onnx.reference import ReferenceEvaluator  # slow to import

        feeds = {name: value for name, value in zip(self.proto.input, inputs, strict=True) if name}
        ports = (
            [onnx.helper.make_empty_tensor_value_info(name) for name in names]
            for names in (feeds, self.proto.output)
        )
        graph = onnx.helper.make_graph([self.proto], "node", next(ports), next(ports))
        results: Any = ReferenceEvaluator(graph, opsets={"": self.opset}).run(None, feeds)
        return np.asarray(results[0])


def _reshaped(node: Node) -> Flow:
    flow, others = node.flow, node.inputs[1:]
    if node.proto.op_type == "Reshape" and node.batch > 1 and len(others[0]) and others[0][0] == node.batch:
        others = [np.array([1, *others[0][1:]])]  # a flow holds one pattern
    return flow if flow.is_class else replace(flow, order=node.evaluate([flow.order, *others]))


def _passed(node: Node) -> Flow:
    if node.proto.op_type == "Dropout" and node.constant(2, False):
        raise InputError("it is in training mode; export the model in eval mode")
    return node.flow


def _cast(node: Node) -> Flow:
    if not node.flow.is_class and node.attribute("to") not in (
        onnx.TensorProto.FLOAT,
        onnx.TensorProto.DOUBLE,
    ):
        raise InputError("it casts to a type other than float or double")
    return node.flow


def _arithmetic(node: Node) -> Flow:
    operator, flow_is_first = node.proto.op_type, isinstance(node.inputs[0], Flow)
    ordered = node if flow_is_first else replace(node, inputs=node.inputs[::-1])
    flow, constant = ordered.flow, ordered.inputs[1].astype(np.float64)
    if operator == "Div" and not (flow_is_first and constant.all()):
        raise InputError("it divides by the patterns' values, or by zero")
    if operator == "Sub":
        return flow.affine(1, -constant) if flow_is_first else flow.affine(-1, constant)
    if operator == "Add":
        return flow.affine(1, constant)
    return flow.affine(constant if operator == "Mul" else 1 / constant, 0)


def _gemm(node: Node) -> Flow:
    flow, matrix = node.flow, node.inputs[1]
    if node.attribute("transA", 0):
        flow = replace(flow, order=flow.order.T)
    product = flow.times(matrix.T if node.attribute("transB", 0) else matrix)
    return product.affine(
        node.attribute("alpha", 1.0), node.attribute("beta", 1.0) * np.float64(node.constant(2, 0.0))
    )


def _batch_norm(node: Node) -> Flow:
    flow = node.flow
    if node.attribute("training_mode", 0):
        raise InputError("it is in training mode; export the model in eval mode")
    # Old Keras exporters write a plain Transpose on both sides, which leaves the channels on axis 0.
    transposed = flow.order.shape == (node.inputs[1].size, 1)
    channels = (-1, *[1] * (flow.order.ndim - 2 + transposed))
    gain, bias, mean, variance = (value.astype(np.float64).reshape(channels) for value in node.inputs[1:])
    scale = gain / np.sqrt(variance + node.attribute("epsilon", 1e-5))
    return flow.affine(scale, bias - mean * scale)


def _scaler(node: Node) -> Flow:
    return node.flow.affine(1, -np.array(node.attribute("offset", 0.0))).affine(
        np.array(node.attribute("scale", 1.0)), 0
    )


def _over_the_classes(node: Node, default_axis: int, onward: bool = False) -> Flow:
    flow, axis = node.flow, node.attribute("axis", default_axis)
    covered = np.prod(flow.order.shape[axis:]) if onward else flow.order.shape[axis]
    if flow.is_class or covered != flow.order.size or (covered == 1 and not flow.decision):
        raise InputError("it does not run over two or more outputs")
    return flow if flow.decision else replace(flow.closed(), decision="argmax")


def _softmax(node: Node) -> Flow:
    return _over_the_classes(node, 1 if node.opset < 13 else -1, onward=node.opset < 13)


def _argmax(node: Node) -> Flow:
    if node.attribute("select_last_index", 0):
        raise InputError("it takes the last of equal scores, and stuckat takes the first")
    return replace(_over_the_classes(node, 0), is_class=True)


def _two_classes(node: Node) -> Flow:
    """skl2onnx's [1 - p, p]."""
    first, second = node.inputs[0], node.inputs[-1]
    if (
        len(node.inputs) == 2
        and isinstance(first, Flow)
        and isinstance(second, Flow)
        and second.is_probability
    ):
        complement = first.weights is None and (first.scale.tolist(), first.shift.tolist()) == ([-1], [1])
        if complement and first.layers == second.layers:
            return replace(second, decision="sign")
    raise InputError("it joins branches, and an MLP has none")


def _threshold(node: Node) -> Flow:
    """skl2onnx's multi-label classifier."""
    if not node.flow.is_probability or node.attribute("threshold") != 0.5:
        raise InputError("it is not a threshold of 0.5 on a sigmoid")
    return replace(node.flow, decision="sign", is_class=True)


def _named(flow: Flow, names: Any) -> Flow:
    return replace(flow, labels=tuple(plain_label(n.decode() if isinstance(n, bytes) else n) for n in names))


def _look_up_label(node: Node) -> Flow:
    names, index = node.inputs
    if isinstance(names, Flow) or not index.is_class:
        raise InputError("it picks among the values, where only a class's label may be looked up")
    return _named(index, names.reshape(-1).tolist())


def _zip_map(node: Node) -> Flow:
    names = node.attribute("classlabels_strings") or node.attribute("classlabels_int64s")
    return _named(node.flow, names) if node.flow.decision else node.flow


OPERATORS: dict[str, Callable[[Node], Flow | Array]] = {
    **dict.fromkeys(("Flatten", "Reshape", "Transpose", "Squeeze", "Unsqueeze"), _reshaped),
    **dict.fromkeys(("Identity", "Dropout"), _passed),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    **dict.fromkeys(("Gather", "ai.onnx.ml.ArrayFeatureExtractor"), _look_up_label),
    **dict.fromkeys(
        ("Relu", "Sigmoid", "Tanh"), lambda node: node.flow.activated(node.proto.op_type.lower())
    ),
    "Shape": lambda node: node.evaluate([node.flow.order]),
    "Cast": _cast,
    "MatMul": lambda node: node.flow.times(node.inputs[1]),
    "Gemm": _gemm,
    "BatchNormalization": _batch_norm,
    "ArgMax": _argmax,
    "Concat": _two_classes,
    "ai.onnx.ml.Scaler": _scaler,
    "ai.onnx.ml.Binarizer": _threshold,
    "ai.onnx.ml.ZipMap": _zip_map,
}
