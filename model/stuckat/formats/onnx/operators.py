"""What each supported ONNX operator does to a `Flow`. A new one is one more entry in `OPERATORS`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import onnx

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx import curves, decisions, products, quantizers
from stuckat.formats.onnx.chain import Words
from stuckat.formats.onnx.flow import OWN_SCALING, Flow, joined
from stuckat.formats.onnx.node import Node
from stuckat.formats.onnx.quantized import QuantizedFlow
from stuckat.spec.networks.network import Decision

#: Operators that are worked out at once where all their inputs are constants.
FOLDED = {
    *("Constant", "Identity", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "Concat"),
    *("Gather", "Slice", "Add", "Sub", "Mul", "Div", "Neg", "Sqrt", "Reciprocal", "Pow", "ConstantOfShape"),
}
_MOVES = {"Identity", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gather", "Slice"}
_TRAINING = "it is in training mode; export the model in eval mode"


def folded_size(node: Node) -> float:
    """The values in a constant, at most, before it is worked out."""
    operator, inputs = node.proto.op_type, [value for value in node.inputs if value is not None]
    if operator == "ConstantOfShape":
        return float(np.prod(inputs[0], dtype=np.float64))
    if operator == "Gather":
        return float(inputs[0].size / max(inputs[0].shape[node.attribute("axis", 0)], 1) * inputs[1].size)
    if operator in ("Add", "Sub", "Mul", "Div", "Pow"):
        return float(np.broadcast(*inputs).size)
    return float(sum(value.size for value in inputs))


def folded(node: Node) -> Words | Array:
    """A quantised constant keeps its integers through a change of shape or of scale."""
    operator, words = node.proto.op_type, node.words[0] if node.words else None
    if words and operator in _MOVES:
        return words.moved(lambda values: node.evaluate([values, *node.inputs[1:]]))
    if operator == "Mul" and not words:
        node = replace(node, inputs=node.inputs[::-1], words=node.words[::-1])
        words = node.words[0]
    if words and operator in ("Mul", "Div") and (node.inputs[1] > 0).all():
        factor = node.inputs[1].astype(np.float64) ** (1 if operator == "Mul" else -1)
        return Words.of(words.raw, words.zero, words.step * factor, words.format)
    return node.evaluate(node.inputs)


def _reshaped(node: Node) -> Flow:
    flow, others = node.flow, node.inputs[1:]
    if flow.is_class:
        return flow
    if node.proto.op_type == "Reshape":
        shape = others[0].tolist()
        if node.batch.size > 1 and shape and shape[node.batch.axis or 0] == node.batch.size:
            shape[node.batch.axis or 0] = 1  # a flow holds one pattern
        others = [np.array(shape, np.int64)]
        flow = replace(flow, is_stacked=shape == [-1, 1] and flow.order.size > 1 and node.batch.axis == 0)
    return flow.arranged(node.evaluate([flow.order, *others]))


def _label_of(node: Node, table: Array, index: Flow) -> Flow:
    axis = -1 if node.proto.op_type == "ArrayFeatureExtractor" else node.attribute("axis", 0)
    if table.shape[axis] != table.size:
        raise InputError("it looks up more than a label for each class")
    return decisions.relabelled(index, lambda classes: table.reshape(-1)[classes.astype(np.int64)])


def _cut_axes(node: Node) -> list[int]:
    """The axes along which Gather or Slice leaves anything out. Before opset 10, Slice has attributes."""
    if node.proto.op_type == "Gather":
        return [node.attribute("axis", 0)]
    starts, ends = (node.constant(n, node.attribute(name)) for n, name in ((1, "starts"), (2, "ends")))
    axes = node.constant(3, node.attribute("axes", range(len(starts))))
    bounds = zip(axes, starts, ends, node.constant(4, [1] * len(starts)), strict=True)
    return [axis for axis, start, end, step in bounds if start != 0 or end < 2**30 or step != 1]


def _picked(node: Node) -> Flow:
    """Some of the values, or a class's label."""
    index = node.constant(1)
    if isinstance(index, Flow) and index.is_class and not isinstance(node.inputs[0], Flow):
        return _label_of(node, node.inputs[0], index)
    flow, (batch_axis, batch_size) = node.flow, node.batch
    if node.proto.op_type == "ArrayFeatureExtractor":
        return flow.arranged(flow.order[..., index.reshape(-1)])
    cut = [axis % flow.order.ndim for axis in _cut_axes(node)]
    is_batched = batch_axis is not None and batch_size != 1 and flow.order.shape[batch_axis] == 1
    if is_batched and (batch_axis or 0) % flow.order.ndim in cut:
        raise InputError("it picks among the patterns of a batch")
    if flow.is_class and (flow.decision is Decision.ARGMAX or flow.layers[-1].units == 1):
        return flow
    return flow.arranged(node.evaluate([flow.order, *node.inputs[1:]]))


def _concat(node: Node) -> Flow:
    flows = node.inputs
    if not all(isinstance(flow, Flow) for flow in flows):
        raise InputError("it joins constants to the patterns' values")
    if node.proto.op_type == "FeatureVectorizer":
        if node.attribute("inputdimensions") != [flow.order.size for flow in flows]:
            raise InputError("it pads or cuts its inputs")
        return replace(
            joined(flows, np.hstack([flow.order.reshape(1, -1) for flow in flows])), integer_type=None
        )
    order = np.concatenate([flow.order for flow in flows], node.attribute("axis"))
    if len(flows) == 1:
        return node.flow
    if node.batch.axis is not None and order.shape[node.batch.axis] > 1:
        raise InputError("it joins tensors along the batch")
    return (len(flows) == 2 and decisions.two_classes(flows[0], flows[1], order)) or joined(flows, order)


def _dropout(node: Node) -> Flow:
    if node.constant(2, False):
        raise InputError(_TRAINING)
    return node.flow


def _cast(node: Node) -> Flow:
    flow, to = node.flow, node.attribute("to")
    if flow.is_class:
        if to == onnx.TensorProto.BOOL and flow.decision is Decision.SIGN and not flow.labels:
            return flow
        return (
            flow
            if to == onnx.TensorProto.STRING
            else decisions.relabelled(flow, lambda v: node.evaluate([v]))
        )
    if flow.integer_type is not None and flow.integer_type == onnx.helper.tensor_dtype_to_np_dtype(to):
        return flow
    if flow.integer_type is not None and isinstance(flow, QuantizedFlow) and flow.quantizer:
        raise InputError("it casts a quantiser's integers; use DequantizeLinear")
    if to not in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
        raise InputError(f"it casts to {onnx.TensorProto.DataType.Name(to)}, which rounds the values")
    return replace(flow, integer_type=None)


def _arithmetic(node: Node) -> Flow:
    operator, (flow, constant, flow_is_first) = node.proto.op_type, node.flow_and_constant()
    if flow.is_class and constant.size == 1:  # such as classes counted from 1

        def convert(values: Array) -> Array:
            pair = [values.astype(constant.dtype), constant]
            return node.evaluate(pair if flow_is_first else pair[::-1])

        return decisions.relabelled(flow, convert)
    if operator == "Div" and flow.integer_type is not None:
        raise InputError(
            "it is an integer division, which drops the remainder; cast the input to float first"
        )
    if operator == "Div" and not (flow_is_first and constant.all()):
        raise InputError("it divides by the patterns' values, or by zero")
    flow, constant = flow.exact(), constant.astype(np.float64)
    if operator == "Sub":
        return flow.affine(1, -constant) if flow_is_first else flow.affine(-1, constant)
    if operator == "Add":
        return flow.biased(constant, node.words[flow_is_first])
    return flow.affine(constant if operator == "Mul" else 1 / constant, 0)


def _batch_norm(node: Node) -> Flow:
    flow = node.flow
    if node.attribute("training_mode", 0) or any(
        node.proto.output[1:]
    ):  # before opset 14, the outputs say so
        raise InputError(_TRAINING)
    # Old Keras exporters write a plain Transpose on both sides, which leaves the channels on axis 0.
    transposed = flow.order.shape == (node.inputs[1].size, 1)
    channels = (-1, *[1] * (flow.order.ndim - 2 + transposed))
    gain, bias, mean, variance = (value.astype(np.float64).reshape(channels) for value in node.inputs[1:])
    scale = gain / np.sqrt(variance + node.attribute("epsilon", 1e-5))
    if flow.is_input or not isinstance(flow, QuantizedFlow):  # an output stage holds it as it is
        flow = flow.without(OWN_SCALING)
    return flow.affine(scale, bias - mean * scale)


def _scaler(node: Node) -> Flow:
    centred = replace(node.flow, integer_type=None).affine(1, -np.array(node.attribute("offset", 0.0)))
    return centred.affine(np.array(node.attribute("scale", 1.0)), 0)


OPERATORS: dict[str, Callable[[Node], Flow | Words | Array]] = {
    **dict.fromkeys(("Flatten", "Reshape", "Transpose", "Squeeze", "Unsqueeze"), _reshaped),
    **dict.fromkeys(("Gather", "Slice", "ai.onnx.ml.ArrayFeatureExtractor"), _picked),
    **dict.fromkeys(("Concat", "ai.onnx.ml.FeatureVectorizer"), _concat),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    **dict.fromkeys(curves.NAMES, curves.activated),
    **quantizers.QUANTIZERS,
    **dict.fromkeys(("Softmax", "LogSoftmax"), decisions.softmax),
    **dict.fromkeys(("Greater", "Less", "GreaterOrEqual", "LessOrEqual"), decisions.comparison),
    "Identity": lambda node: node.flow,
    "Dropout": _dropout,
    "Shape": lambda node: node.evaluate([node.flow.order]),
    "Cast": _cast,
    "Clip": quantizers.clip,
    "MatMul": products.mat_mul,
    "Gemm": products.gemm,
    "BatchNormalization": _batch_norm,
    "ArgMax": decisions.argmax,
    "Round": decisions.rounded,
    "ai.onnx.ml.Scaler": _scaler,
    "ai.onnx.ml.Binarizer": lambda node: decisions.above(node.flow, node.attribute("threshold", 0.0)),
    "ai.onnx.ml.ZipMap": decisions.zip_map,
}
