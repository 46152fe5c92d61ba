"""The operators that end a classifier: softmax, argmax, thresholds, and looking up a class's label."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.node import OnnxNode
from stuckat.formats.onnx.tensor import TracedTensor
from stuckat.spec.networks.network import Decision


def _as_class_scores(tensor: TracedTensor, covered: int) -> TracedTensor:
    """For an operator that runs over `covered` of the tensor's values."""
    if tensor.is_class or covered != tensor.order.size or covered == 1 or tensor.is_stacked:
        raise InputError("it does not run over two or more outputs of one pattern")
    return tensor if tensor.decision else replace(tensor.as_layer_output(), decision=Decision.ARGMAX)


def softmax(node: OnnxNode) -> TracedTensor:
    """Before opset 13, it runs over its axis and all later ones."""
    shape = node.tensor.order.shape
    axis = node.attribute("axis", 1 if node.opset < 13 else -1)
    covered = int(np.prod(shape[axis:])) if node.opset < 13 else shape[axis]
    return _as_class_scores(node.tensor, covered).leaving_out("softmax")


def argmax(node: OnnxNode) -> TracedTensor:
    if node.attribute("select_last_index"):
        raise InputError("it takes the last of equal scores, and stuckat takes the first")
    covered = node.tensor.order.shape[node.attribute("axis", 0)]
    return replace(_as_class_scores(node.tensor, covered), is_class=True)


def are_two_class_probabilities(first: TracedTensor, second: TracedTensor) -> bool:
    """Whether they are skl2onnx's 1 - p and p."""
    is_complement = first.weights is None and first.scale.tolist() == [-1] and first.shift.tolist() == [1]
    return second.is_probability and is_complement and first.layers == second.layers


def above(tensor: TracedTensor, threshold: Any) -> TracedTensor:
    """A `sign` decision. The threshold must be the output that an accumulator of zero gives."""
    if tensor.decision:
        raise InputError("it puts a threshold on a softmax or a decision")
    output = tensor.as_layer_output()
    at_zero, just_above_zero = output.layers[-1].curve(np.array([0.0, 1e-9]))
    if not just_above_zero > at_zero:
        raise InputError("the curve before it does not rise at zero, where a decision is made")
    if np.any(np.asarray(threshold) != at_zero) or np.size(threshold) > tensor.order.size:
        raise InputError(
            f"its threshold is not {at_zero:g}, and a decision is whether the last accumulator is above zero; "
            "move the threshold into the last bias"
        )
    return replace(output, decision=Decision.SIGN, is_class=True)


def comparison(node: OnnxNode) -> TracedTensor:
    tensor, threshold, _, is_tensor_first = node.operands()
    if node.operator.endswith("OrEqual"):
        raise InputError("it counts a tie as true, and stuckat counts it as false; export the model with >")
    if (node.operator == "Greater") != is_tensor_first:
        raise InputError("it is true below the threshold, and a decision is true above it")
    return above(tensor, threshold)


def rounded(node: OnnxNode) -> TracedTensor:
    """Halves go to even, so this is sigmoid(x) > 0.5."""
    if not node.tensor.is_probability:
        raise InputError("it rounds something other than a last sigmoid")
    return above(node.tensor, 0.5)


def _with_labels(tensor: TracedTensor, labels: list[Any]) -> TracedTensor:
    decoded = (label.decode() if isinstance(label, bytes) else label for label in labels)
    return replace(tensor, labels=tuple(decoded))


def relabelled(tensor: TracedTensor, convert: Callable[[Array], Array]) -> TracedTensor:
    """A class, after an operator that turns each class's label into another."""
    is_sign = tensor.decision is Decision.SIGN
    classes = 2 if is_sign else tensor.order.size
    old_labels = np.array(tensor.labels or range(classes))
    labels = convert(old_labels).ravel().tolist()
    if labels == old_labels.tolist():
        return tensor
    if len(set(labels)) != len(old_labels) or (is_sign and tensor.layers[-1].units > 1):
        raise InputError("it does not give each class a label of its own")
    return _with_labels(tensor, labels)


def zip_map(node: OnnxNode) -> TracedTensor:
    labels = node.attribute("classlabels_strings") or node.attribute("classlabels_int64s")
    return _with_labels(node.tensor, labels) if node.tensor.decision else node.tensor
