"""The operators that end a classifier: softmax, argmax, thresholds, and looking up a class's label."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.flow import Flow
from stuckat.formats.onnx.node import Node
from stuckat.spec.networks.network import Decision


def _over_the_classes(node: Node, default_axis: int, onward: bool = False) -> Flow:
    flow, axis = node.flow, node.attribute("axis", default_axis)
    covered = np.prod(flow.order.shape[axis:]) if onward else flow.order.shape[axis]
    if flow.is_class or covered != flow.order.size or covered == 1 or flow.is_stacked:
        raise InputError("it does not run over two or more outputs of one pattern")
    return flow if flow.decision else replace(flow.closed(), decision=Decision.ARGMAX)


def softmax(node: Node) -> Flow:
    return _over_the_classes(node, 1 if node.opset < 13 else -1, onward=node.opset < 13).without("softmax")


def argmax(node: Node) -> Flow:
    if node.attribute("select_last_index", 0):
        raise InputError("it takes the last of equal scores, and stuckat takes the first")
    return replace(_over_the_classes(node, 0), is_class=True)


def two_classes(first: Flow, second: Flow, order: Array) -> Flow | None:
    """skl2onnx's [1 - p, p], if that is what these are."""
    is_complement = first.weights is None and (first.scale.tolist(), first.shift.tolist()) == ([-1], [1])
    if second.is_probability and is_complement and first.layers == second.layers:
        return replace(second, order=order, decision=Decision.SIGN)
    return None


def above(flow: Flow, threshold: Any) -> Flow:
    """A `sign` decision: the value is above the one that an accumulator of zero gives."""
    if flow.decision:
        raise InputError("it puts a threshold on a softmax or a decision")
    closed = flow.closed()
    wanted, higher = closed.layers[-1].curve(np.array([0.0, 1e-9]))
    if not higher > wanted:
        raise InputError("the curve before it does not rise at zero, where a decision is made")
    if np.any(np.asarray(threshold) != wanted) or np.size(threshold) > flow.order.size:
        raise InputError(
            f"its threshold is not {wanted:g}, and a decision is whether the last accumulator is above zero; "
            "move the threshold into the last bias"
        )
    return replace(closed, decision=Decision.SIGN, is_class=True)


def comparison(node: Node) -> Flow:
    flow, threshold, flow_is_first = node.flow_and_constant()
    if node.proto.op_type.endswith("OrEqual"):
        raise InputError("it counts a tie as true, and stuckat counts it as false; export the model with >")
    if (node.proto.op_type == "Greater") != flow_is_first:
        raise InputError("it is true below the threshold, and a decision is true above it")
    return above(flow, threshold)


def rounded(node: Node) -> Flow:
    """Halves go to even, so this is sigmoid(x) > 0.5."""
    if not node.flow.is_probability:
        raise InputError("it rounds something other than a last sigmoid")
    return above(node.flow, 0.5)


def relabelled(flow: Flow, convert: Callable[[Array], Array]) -> Flow:
    """A class after an operator that turns each class's value into another."""
    values = (
        np.array(flow.labels)
        if flow.labels
        else np.arange(2 if flow.decision is Decision.SIGN else flow.order.size)
    )
    labels = convert(values).reshape(-1).tolist()
    if labels == values.tolist():
        return flow
    if len(set(labels)) != len(values) or (flow.decision is Decision.SIGN and flow.layers[-1].units > 1):
        raise InputError("it does not give each class a label of its own")
    return replace(flow, labels=tuple(n.decode() if isinstance(n, bytes) else n for n in labels))


def zip_map(node: Node) -> Flow:
    names = node.attribute("classlabels_strings") or node.attribute("classlabels_int64s")
    flow = node.flow
    if not flow.decision:
        return flow
    return replace(flow, labels=tuple(n.decode() if isinstance(n, bytes) else n for n in names))
