"""What each supported ONNX operator does to a `TracedTensor`. A new one is one more entry in `OPERATORS`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import onnx

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx import activations, decisions, products, quantizers
from stuckat.formats.onnx.node import OnnxNode
from stuckat.formats.onnx.pointwise import QuantizedArray
from stuckat.formats.onnx.quantized_tensor import QuantizedTensor
from stuckat.formats.onnx.tensor import FOLDED_SCALING, TracedTensor, concatenated
from stuckat.spec.networks.network import Decision

_RESHAPES = ("Flatten", "Reshape", "Transpose", "Squeeze", "Unsqueeze")
_ARITHMETIC = ("Add", "Sub", "Mul", "Div")
_MOVES = ("Identity", "Gather", "Slice", *_RESHAPES)  # they change no value
#: The operators that are evaluated at once where all their inputs are constants.
FOLDABLE = {*_MOVES, *_ARITHMETIC, "Constant", "ConstantOfShape", "Cast", "Concat"}
FOLDABLE |= {"Neg", "Sqrt", "Reciprocal", "Pow"}
_TO_THE_END = 2**30  # a Slice that ends here or later takes the rest of its axis
_IN_TRAINING = "it is in training mode; export the model in eval mode"


def folded_size(node: OnnxNode) -> float:
    """The most values that a node on constants can give, found without evaluating it."""
    inputs = [value for value in node.inputs if value is not None]
    if node.operator == "ConstantOfShape":
        return float(np.prod(inputs[0], dtype=np.float64))
    if node.operator == "Gather":
        return float(inputs[0].size / max(inputs[0].shape[node.attribute("axis", 0)], 1) * inputs[1].size)
    if node.operator in (*_ARITHMETIC, "Pow"):
        return float(np.broadcast(*inputs).size)
    return float(sum(value.size for value in inputs))


def fold(node: OnnxNode) -> QuantizedArray | Array:
    """Evaluate a node on constants. A quantised one keeps its integers through a change of shape or scale."""
    if node.operator == "Mul" and not node.quantized[0]:
        node = replace(node, inputs=node.inputs[::-1], quantized=node.quantized[::-1])
    quantized = node.quantized[0] if node.quantized else None
    if quantized and node.operator in _MOVES:
        return quantized.rearranged(lambda values: node.evaluate([values, *node.inputs[1:]]))
    if quantized and node.operator in ("Mul", "Div") and (node.inputs[1] > 0).all():
        factor = node.inputs[1].astype(np.float64) ** (1 if node.operator == "Mul" else -1)
        return QuantizedArray.of(quantized.raw, quantized.zero, quantized.step * factor, quantized.format)
    return node.evaluate(node.inputs)


def _reshape(node: OnnxNode) -> TracedTensor:
    tensor = node.tensor
    if tensor.is_class:
        return tensor
    if node.operator != "Reshape":
        return tensor.rearranged(node.evaluate([tensor.order, *node.inputs[1:]]))
    shape = node.inputs[1].tolist()
    batch_axis = node.batch.axis or 0
    if node.batch.size > 1 and shape and shape[batch_axis] == node.batch.size:
        shape[batch_axis] = 1  # a traced tensor holds one pattern
    tensor = replace(tensor, is_stacked=shape == [-1, 1] and tensor.order.size > 1 and node.batch.axis == 0)
    return tensor.rearranged(node.evaluate([tensor.order, np.array(shape, np.int64)]))


def _look_up_label(node: OnnxNode, table: Array, class_index: TracedTensor) -> TracedTensor:
    axis = -1 if node.operator == "ArrayFeatureExtractor" else node.attribute("axis", 0)
    if table.shape[axis] != table.size:
        raise InputError("it looks up more than a label for each class")
    return decisions.relabelled(class_index, lambda classes: table.ravel()[classes.astype(np.int64)])


def _cut_axes(node: OnnxNode) -> list[int]:
    """The axes along which Gather or Slice leaves anything out. Before opset 10, Slice has attributes."""
    if node.operator == "Gather":
        return [node.attribute("axis", 0)]
    starts = node.optional_input(1, node.attribute("starts"))
    ends = node.optional_input(2, node.attribute("ends"))
    axes = node.optional_input(3, node.attribute("axes", range(len(starts))))
    strides = node.optional_input(4, [1] * len(starts))
    slices = zip(axes, starts, ends, strides, strict=True)
    return [axis for axis, start, end, stride in slices if start != 0 or end < _TO_THE_END or stride != 1]


def _select(node: OnnxNode) -> TracedTensor:
    """Some of the values, or a class's label."""
    index = node.optional_input(1)
    if isinstance(index, TracedTensor) and index.is_class and not isinstance(node.inputs[0], TracedTensor):
        return _look_up_label(node, node.inputs[0], index)
    tensor = node.tensor
    if node.operator == "ArrayFeatureExtractor":
        return tensor.rearranged(tensor.order[..., index.ravel()])
    shape = tensor.order.shape
    cut_axes = [axis % len(shape) for axis in _cut_axes(node)]
    axis, size = node.batch
    if axis is not None and size != 1 and shape[axis] == 1 and axis % len(shape) in cut_axes:
        raise InputError("it picks among the patterns of a batch")
    if tensor.is_class and (tensor.decision is Decision.ARGMAX or tensor.layers[-1].units == 1):
        return tensor
    return tensor.rearranged(node.evaluate([tensor.order, *node.inputs[1:]]))


def _concat(node: OnnxNode) -> TracedTensor:
    tensors = node.inputs
    if not all(isinstance(tensor, TracedTensor) for tensor in tensors):
        raise InputError("it joins constants to the patterns' values")
    if node.operator == "FeatureVectorizer":
        if node.attribute("inputdimensions") != [tensor.order.size for tensor in tensors]:
            raise InputError("it pads or cuts its inputs")
        order = np.hstack([tensor.order.reshape(1, -1) for tensor in tensors])
        return replace(concatenated(tensors, order), integer_type=None)
    order = np.concatenate([tensor.order for tensor in tensors], node.attribute("axis"))
    if len(tensors) == 1:
        return node.tensor
    if node.batch.axis is not None and order.shape[node.batch.axis] > 1:
        raise InputError("it joins tensors along the batch")
    if len(tensors) == 2 and decisions.are_two_class_probabilities(*tensors):
        probability: TracedTensor = tensors[1]
        return replace(probability, order=order, decision=Decision.SIGN)
    return concatenated(tensors, order)


def _dropout(node: OnnxNode) -> TracedTensor:
    if node.optional_input(2):
        raise InputError(_IN_TRAINING)
    return node.tensor


def _cast(node: OnnxNode) -> TracedTensor:
    tensor = node.tensor
    to = node.attribute("to")
    if tensor.is_class:
        is_bit = tensor.decision is Decision.SIGN and not tensor.labels
        if to == onnx.TensorProto.STRING or (to == onnx.TensorProto.BOOL and is_bit):
            return tensor
        return decisions.relabelled(tensor, lambda labels: node.evaluate([labels]))
    if tensor.integer_type is not None:
        if tensor.integer_type == onnx.helper.tensor_dtype_to_np_dtype(to):
            return tensor
        if isinstance(tensor, QuantizedTensor) and tensor.quantizer:
            raise InputError("it casts a quantiser's integers; use DequantizeLinear")
    if to not in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
        raise InputError(f"it casts to {onnx.TensorProto.DataType.Name(to)}, which rounds the values")
    return replace(tensor, integer_type=None)


def _arithmetic(node: OnnxNode) -> TracedTensor:
    tensor, constant, quantized, is_tensor_first = node.operands()

    def on_labels(labels: Array) -> Array:
        labels = labels.astype(constant.dtype)
        return node.evaluate([labels, constant] if is_tensor_first else [constant, labels])

    if tensor.is_class and constant.size == 1:  # such as classes counted from 1
        return decisions.relabelled(tensor, on_labels)
    if node.operator == "Div" and tensor.integer_type is not None:
        raise InputError(
            "it is an integer division, which drops the remainder; cast the input to float first"
        )
    if node.operator == "Div" and not (is_tensor_first and constant.all()):
        raise InputError("it divides by the patterns' values, or by zero")
    tensor.refuse_if_it_wraps()
    reals = constant.astype(np.float64)
    if node.operator == "Add":
        return tensor.biased(reals, quantized)
    if node.operator == "Sub":
        return tensor.affine(1, -reals) if is_tensor_first else tensor.affine(-1, reals)
    return tensor.affine(reals if node.operator == "Mul" else 1 / reals, 0)


def _batch_norm(node: OnnxNode) -> TracedTensor:
    tensor = node.tensor
    if node.attribute("training_mode") or any(node.proto.output[1:]):  # before opset 14, more outputs say so
        raise InputError(_IN_TRAINING)
    # Old Keras exporters write a plain Transpose on both sides, which leaves the channels on axis 0.
    channel_axis = 0 if tensor.order.shape == (node.inputs[1].size, 1) else 1
    shape = (-1, *[1] * (tensor.order.ndim - 1 - channel_axis))
    gain, bias, mean, variance = (value.astype(np.float64).reshape(shape) for value in node.inputs[1:])
    scale = gain / np.sqrt(variance + node.attribute("epsilon", 1e-5))
    if tensor.is_input or not isinstance(tensor, QuantizedTensor):  # otherwise an output stage computes it
        tensor = tensor.leaving_out(FOLDED_SCALING)
    return tensor.affine(scale, bias - mean * scale)


def _scaler(node: OnnxNode) -> TracedTensor:
    centred = replace(node.tensor, integer_type=None).affine(1, -np.array(node.attribute("offset", 0.0)))
    return centred.affine(np.array(node.attribute("scale", 1.0)), 0)


OPERATORS: dict[str, Callable[[OnnxNode], TracedTensor | QuantizedArray | Array]] = {
    **dict.fromkeys(_RESHAPES, _reshape),
    **dict.fromkeys(("Gather", "Slice", "ai.onnx.ml.ArrayFeatureExtractor"), _select),
    **dict.fromkeys(("Concat", "ai.onnx.ml.FeatureVectorizer"), _concat),
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys(activations.ACTIVATION_OF, activations.activated),
    **quantizers.QUANTIZERS,
    **dict.fromkeys(("Softmax", "LogSoftmax"), decisions.softmax),
    **dict.fromkeys(("Greater", "Less", "GreaterOrEqual", "LessOrEqual"), decisions.comparison),
    "Identity": lambda node: node.tensor,
    "Dropout": _dropout,
    "Shape": lambda node: node.evaluate([node.tensor.order]),
    "Cast": _cast,
    "Clip": quantizers.clip,
    "MatMul": lambda node: products.mat_mul(node.operands()),
    "Gemm": products.gemm,
    "BatchNormalization": _batch_norm,
    "ArgMax": decisions.argmax,
    "Round": decisions.rounded,
    "ai.onnx.ml.Scaler": _scaler,
    "ai.onnx.ml.Binarizer": lambda node: decisions.above(node.tensor, node.attribute("threshold", 0.0)),
    "ai.onnx.ml.ZipMap": decisions.zip_map,
}
