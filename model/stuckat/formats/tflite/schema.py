"""A `.tflite` flatbuffer as plain tensors and operators."""

import math
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tflite

from stuckat.arrays import Array
from stuckat.errors import InputError

_DTYPES = {"float32": "<f4", "float16": "<f2", "int8": "i1", "int32": "<i4"}
_MAX_ENTRIES = 100_000  # tensors or operators
_ABSENT_INPUT = -1


def _names_by_number(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if name.isupper()}


_TYPES = _names_by_number(tflite.TensorType)
_OPERATORS = _names_by_number(tflite.BuiltinOperator)
_FUSED_ACTIVATIONS = _names_by_number(tflite.ActivationFunctionType)


@dataclass(frozen=True, eq=False)
class TfliteTensor:
    type: str
    shape: tuple[int, ...]
    data: memoryview  # empty unless it is a constant
    scales: Array  # binary32
    zeros: Array
    channel_axis: int  # along which the scales differ

    def values(self) -> Array:
        dtype = np.dtype(_DTYPES[self.type])
        if min(self.shape, default=1) < 1 or len(self.data) != math.prod(self.shape) * dtype.itemsize:
            raise InputError(
                f"a constant of shape {self.shape} has {len(self.data)} bytes; the file is damaged"
            )
        return np.frombuffer(self.data, dtype).reshape(self.shape)


class TfliteOperator(NamedTuple):
    name: str
    inputs: tuple[int, ...]  # indices of tensors, without the optional ones that are absent
    outputs: tuple[int, ...]
    options: dict[str, Any]


class TfliteGraph(NamedTuple):
    tensors: list[TfliteTensor]
    operators: list[TfliteOperator]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


def _vector(values: Array | int, dtype: type = np.int64) -> Array:
    """The schema package gives 0 for a vector that is absent."""
    return np.zeros(0, dtype) if isinstance(values, int) else values.astype(dtype)


def _integers(values: Array | int) -> tuple[int, ...]:
    return tuple(_vector(values).tolist())


def _checked_index(index: int, length: int) -> int:
    """The schema package checks no index."""
    if not 0 <= index < length:
        raise IndexError(index)
    return index


def _tensor(content: bytes, model: Any, tensor: Any) -> TfliteTensor:
    if tensor.Sparsity():
        raise InputError("sparse tensors are not supported; convert the model without the sparsity option")
    buffer = model.Buffers(_checked_index(tensor.Buffer(), model.BuffersLength()))
    quantization = tensor.Quantization()
    after_flatbuffer = memoryview(content)[buffer.Offset() : buffer.Offset() + buffer.Size()]
    return TfliteTensor(
        type=_TYPES.get(tensor.Type(), f"type {tensor.Type()}").lower(),
        shape=_integers(tensor.ShapeAsNumpy()),
        data=buffer.DataAsNumpy().data if buffer.DataLength() else after_flatbuffer,
        scales=_vector(quantization.ScaleAsNumpy() if quantization else 0, np.float32),
        zeros=_vector(quantization.ZeroPointAsNumpy() if quantization else 0),
        channel_axis=quantization.QuantizedDimension() if quantization else 0,
    )


def _options(name: str, table: Any) -> dict[str, Any]:
    def read(kind: type) -> Any:
        options = kind()
        options.Init(table.Bytes, table.Pos)
        return options

    match name if table else None:
        case "FULLY_CONNECTED":
            options = read(tflite.FullyConnectedOptions)
            if options.WeightsFormat():
                raise InputError("shuffled weights are not supported; convert the model to int8 again")
            return {"fused": _FUSED_ACTIVATIONS[options.FusedActivationFunction()]}
        case "LEAKY_RELU":
            return {"alpha": read(tflite.LeakyReluOptions).Alpha()}
        case "GELU":
            return {"approximate": read(tflite.GeluOptions).Approximate()}
        case "SOFTMAX":
            return {"beta": read(tflite.SoftmaxOptions).Beta()}
    return {}


def _operator(model: Any, operator: Any) -> TfliteOperator:
    code = model.OperatorCodes(_checked_index(operator.OpcodeIndex(), model.OperatorCodesLength()))
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    name = _OPERATORS.get(number, f"number {number}")
    inputs = tuple(index for index in _integers(operator.InputsAsNumpy()) if index != _ABSENT_INPUT)
    outputs = _integers(operator.OutputsAsNumpy())
    return TfliteOperator(name, inputs, outputs, _options(name, operator.BuiltinOptions()))


def parse(content: bytes) -> TfliteGraph:
    if content[4:8] != b"TFL3":
        raise InputError("it is no TFLite model: it lacks the mark TFL3")
    try:
        model = tflite.Model.GetRootAs(content, 0)
        subgraph = model.Subgraphs(_checked_index(0, model.SubgraphsLength()))
        if model.SubgraphsLength() > 1:
            raise InputError("it has several subgraphs, and an MLP has one; convert only the forward pass")
        _checked_index(max(subgraph.TensorsLength(), subgraph.OperatorsLength()), _MAX_ENTRIES)
        graph = TfliteGraph(
            [_tensor(content, model, subgraph.Tensors(i)) for i in range(subgraph.TensorsLength())],
            [_operator(model, subgraph.Operators(i)) for i in range(subgraph.OperatorsLength())],
            _integers(subgraph.InputsAsNumpy()),
            _integers(subgraph.OutputsAsNumpy()),
        )
        operands = [index for operator in graph.operators for index in operator.inputs + operator.outputs]
        for index in (*graph.inputs, *graph.outputs, *operands):
            _checked_index(index, len(graph.tensors))
    except InputError:
        raise
    except (struct.error, LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise InputError("the TFLite model is cut short or damaged; copy or convert it again") from None
    return graph
