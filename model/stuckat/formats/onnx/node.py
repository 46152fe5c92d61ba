"""A node of an ONNX graph, with its inputs looked up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnx

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.pointwise import QuantizedArray
from stuckat.formats.onnx.tensor import TracedTensor
from stuckat.spec.networks.network import MAX_PARAMETERS

STANDARD_DOMAINS = ("", "ai.onnx")
NO_BRANCHES = (
    "only one of its inputs may depend on the patterns; an MLP has no branches, so export one chain of layers"
)


class BatchAxis(NamedTuple):
    """The axis of the graph's input that counts the patterns. By default there is none."""

    axis: int | None = None
    size: int = 1  # 0 if it is free


def any_traced(values: Sequence[object]) -> bool:
    return any(isinstance(value, TracedTensor) for value in values)


@dataclass(frozen=True)
class OnnxNode:
    proto: onnx.NodeProto
    inputs: list[Any]  # each is a `TracedTensor`, a constant array, or None if it was left out
    opset: int
    batch: BatchAxis
    quantized: Sequence[QuantizedArray | None] = ()  # the integers of each input that is a quantised constant

    @property
    def operator(self) -> str:
        return str(self.proto.op_type)

    def attribute(self, name: str, default: Any = None) -> Any:
        for attribute in self.proto.attribute:
            if attribute.name == name:
                return onnx.helper.get_attribute_value(attribute)
        return default

    @property
    def tensor(self) -> TracedTensor:
        """The first input, which must be the only one that depends on the patterns."""
        if not isinstance(self.inputs[0], TracedTensor) or any_traced(self.inputs[1:]):
            raise InputError("only its first input may depend on the patterns; an MLP has no branches")
        return self.inputs[0]

    def operands(self) -> "Operands":
        """The first two inputs, of which one must be a constant."""
        first, second, *others = self.inputs
        if isinstance(first, TracedTensor) == isinstance(second, TracedTensor) or any_traced(others):
            raise InputError(NO_BRANCHES)
        if isinstance(first, TracedTensor):
            return Operands(first, second, self.quantized[1])
        return Operands(second, first, self.quantized[0], is_tensor_first=False)

    def optional_input(self, index: int, default: Any = None) -> Any:
        return default if index >= len(self.inputs) or self.inputs[index] is None else self.inputs[index]

    def evaluate(self, inputs: list[Any]) -> Array:
        """The node's result on constants, by ONNX's own reference implementation."""
        from onnx.reference import ReferenceEvaluator  # slow to import

        if (sparse := self.attribute("sparse_value")) is not None:
            return to_dense(sparse)
        feeds = {name: value for name, value in zip(self.proto.input, inputs, strict=True) if name}
        input_ports = [onnx.helper.make_empty_tensor_value_info(name) for name in feeds]
        output_ports = [onnx.helper.make_empty_tensor_value_info(name) for name in self.proto.output]
        graph = onnx.helper.make_graph([self.proto], "node", input_ports, output_ports)
        results: Any = ReferenceEvaluator(graph, opsets={"": self.opset}).run(None, feeds)
        return np.asarray(results[0])


class Operands(NamedTuple):
    tensor: TracedTensor
    constant: Array
    quantized: QuantizedArray | None  # the constant's integers, if it has any
    is_tensor_first: bool = True


def port_dtype(port: onnx.ValueInfoProto) -> np.dtype[Any]:
    return onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)


def to_dense(sparse: onnx.SparseTensorProto) -> Array:
    if np.prod(sparse.dims, dtype=np.float64) > MAX_PARAMETERS:
        raise InputError(
            f"the sparse tensor {sparse.values.name!r} is past the limit of {MAX_PARAMETERS:,} values"
        )
    values = onnx.numpy_helper.to_array(sparse.values)
    indices = onnx.numpy_helper.to_array(sparse.indices)
    dense = np.zeros(tuple(sparse.dims), values.dtype)
    if indices.ndim != 1:  # a row of coordinates for each value
        indices = np.ravel_multi_index(tuple(indices.T), dense.shape)
    dense.reshape(-1)[indices] = values
    return dense
