"""The operators that multiply by a matrix."""

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.node import OnnxNode, Operands
from stuckat.formats.onnx.tensor import TracedTensor


def mat_mul(operands: Operands) -> TracedTensor:
    """x·W or W·x, as MatMul defines them."""
    tensor, matrix, quantized, is_tensor_first = operands

    def by_value_and_unit(values: Array) -> Array:
        oriented = values if is_tensor_first else values.T
        return oriented.reshape(len(oriented), -1)

    shape = list(tensor.order.shape)
    sizes = matrix.shape if is_tensor_first else matrix.shape[::-1]  # the values, and then any units
    summed_axis = len(shape) - (1 if is_tensor_first or len(shape) == 1 else 2)
    if matrix.ndim not in (1, 2) or not shape or not shape[summed_axis] == tensor.order.size == sizes[0]:
        left, right = (shape, matrix.shape) if is_tensor_first else (matrix.shape, shape)
        raise InputError(f"it multiplies shapes {list(left)} and {list(right)}, which is no dense layer")
    tensor.refuse_if_it_wraps()
    shape[summed_axis : summed_axis + 1] = sizes[1:]
    weights = by_value_and_unit(matrix).astype(np.float64)
    return tensor.times(weights, tuple(shape), quantized and quantized.rearranged(by_value_and_unit))


def gemm_product(node: OnnxNode, operands: Operands) -> TracedTensor:
    """Gemm's product alone, with the operands transposed as the node says."""
    tensor, matrix, quantized, is_tensor_first = operands
    if node.attribute("transA" if is_tensor_first else "transB"):
        tensor = tensor.rearranged(tensor.order.T)
    if node.attribute("transB" if is_tensor_first else "transA"):
        matrix = matrix.T
        quantized = quantized and quantized.rearranged(np.transpose)
    return mat_mul(Operands(tensor, matrix, quantized, is_tensor_first))


def gemm(node: OnnxNode) -> TracedTensor:
    tensor = gemm_product(node, node.operands()).affine(node.attribute("alpha", 1.0), 0)
    bias = node.optional_input(2)
    beta = node.attribute("beta", 1.0)
    if bias is None or not beta:
        return tensor
    return tensor.biased(beta * bias.astype(np.float64), node.quantized[2] if beta == 1 else None)
