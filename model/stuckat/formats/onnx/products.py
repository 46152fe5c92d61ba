"""The operators that multiply by a matrix."""

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.chain import Words
from stuckat.formats.onnx.flow import Flow
from stuckat.formats.onnx.node import Node


def product(flow: Flow, matrix: Array, flow_is_first: bool, words: Words | None) -> Flow:
    """x·W or W·x, as MatMul defines them."""

    def by_value(values: Array) -> Array:
        turned = values if flow_is_first else values.T
        return turned.reshape(len(turned), -1)

    shape, sizes = flow.order.shape, matrix.shape if flow_is_first else matrix.shape[::-1]
    summed = -1 if flow_is_first or len(shape) == 1 else -2
    if matrix.ndim not in (1, 2) or not shape or not shape[summed] == flow.order.size == sizes[0]:
        shapes = [list(shape), list(matrix.shape)][:: 1 if flow_is_first else -1]
        raise InputError(f"it multiplies shapes {shapes[0]} and {shapes[1]}, which is no dense layer")
    result = list(shape)
    result[summed : summed + 1 or None] = sizes[1:]
    return flow.exact().times(
        by_value(matrix).astype(np.float64), tuple(result), words and words.moved(by_value)
    )


def mat_mul(node: Node) -> Flow:
    flow, matrix, flow_is_first = node.flow_and_constant()
    return product(flow, matrix, flow_is_first, node.words[flow_is_first])


def gemm_product(node: Node, flow: Flow, matrix: Array, flow_is_first: bool, words: Words | None) -> Flow:
    of_flow, of_matrix = ("transA", "transB") if flow_is_first else ("transB", "transA")
    if node.attribute(of_flow, 0):
        flow = flow.arranged(flow.order.T)
    if node.attribute(of_matrix, 0):
        matrix, words = matrix.T, words and words.moved(np.transpose)
    return product(flow, matrix, flow_is_first, words)


def gemm(node: Node) -> Flow:
    flow, matrix, flow_is_first = node.flow_and_constant()
    flow = gemm_product(node, flow, matrix, flow_is_first, node.words[flow_is_first])
    flow, beta = flow.affine(node.attribute("alpha", 1.0), 0), node.attribute("beta", 1.0)
    if node.constant(2) is None or not beta:
        return flow
    return flow.biased(beta * node.inputs[2].astype(np.float64), node.words[2] if beta == 1 else None)
