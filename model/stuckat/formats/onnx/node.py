"""A node of an ONNX graph, with its inputs looked up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnx

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.chain import Words
from stuckat.formats.onnx.flow import Flow
from stuckat.spec.networks.network import MAX_PARAMETERS

BRANCHES = (
    "only one of its inputs may depend on the patterns; an MLP has no branches, so export one chain of layers"
)


class Batch(NamedTuple):
    """The axis of the graph's input that counts the patterns, if any, and its size: 0 if that is free."""

    axis: int | None
    size: int


@dataclass(frozen=True)
class Node:
    """Each of `inputs` is a `Flow`, a constant array, or None if it was left out. A quantised one has `words`."""

    proto: onnx.NodeProto
    inputs: list[Any]
    opset: int
    batch: Batch
    words: Sequence[Words | None] = ()

    def attribute(self, name: str, default: Any = None) -> Any:
        return next(
            (onnx.helper.get_attribute_value(a) for a in self.proto.attribute if a.name == name), default
        )

    def type_of(self, name: str, default: np.dtype[Any]) -> np.dtype[Any]:
        """The element type that an attribute names."""
        code = self.attribute(name)
        return onnx.helper.tensor_dtype_to_np_dtype(code) if code else default

    @property
    def flow(self) -> Flow:
        """The first input, where only that one comes from the patterns."""
        if not isinstance(self.inputs[0], Flow) or any(isinstance(value, Flow) for value in self.inputs[1:]):
            raise InputError("only its first input may depend on the patterns; an MLP has no branches")
        return self.inputs[0]

    def flow_and_constant(self) -> tuple[Flow, Array, bool]:
        """Of the first two inputs, in either order; and whether the flow comes first."""
        first, second, *others = self.inputs
        if isinstance(first, Flow) == isinstance(second, Flow) or any(
            isinstance(value, Flow) for value in others
        ):
            raise InputError(BRANCHES)
        return (first, second, True) if isinstance(first, Flow) else (second, first, False)

    def constant(self, place: int, default: Any = None) -> Any:
        return default if place >= len(self.inputs) or self.inputs[place] is None else self.inputs[place]

    def evaluate(self, inputs: list[Any]) -> Array:
        """The node's result on constants, by ONNX's own reference implementation."""
        from onnx.reference import ReferenceEvaluator  # slow to import

        if (sparse := self.attribute("sparse_value")) is not None:
            return dense(sparse)
        feeds = {name: value for name, value in zip(self.proto.input, inputs, strict=True) if name}
        ports = [
            [onnx.helper.make_empty_tensor_value_info(n) for n in names]
            for names in (feeds, self.proto.output)
        ]
        graph = onnx.helper.make_graph([self.proto], "node", ports[0], ports[1])
        results: Any = ReferenceEvaluator(graph, opsets={"": self.opset}).run(None, feeds)
        return np.asarray(results[0])


def dense(sparse: onnx.SparseTensorProto) -> Array:
    """Its indices are either flat, or a row of coordinates for each value."""
    if np.prod(sparse.dims, dtype=np.float64) > MAX_PARAMETERS:
        raise InputError(
            f"the sparse tensor {sparse.values.name!r} is past the limit of {MAX_PARAMETERS:,} values"
        )
    values, indices = (onnx.numpy_helper.to_array(part) for part in (sparse.values, sparse.indices))
    whole = np.zeros(tuple(sparse.dims), values.dtype)
    whole.reshape(-1)[
        indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), whole.shape)
    ] = values
    return whole
