"""A `.tflite` flatbuffer as plain tensors and operators."""

import math
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tflite

from stuckat.arrays import Array
from stuckat.errors import InputError

_DTYPES = {"float32": "<f4", "float16": "<f2", "int8": "i1", "int32": "<i4"}
_MAX_ENTRIES = 100_000  # tensors or operators


def _names(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if name.isupper()}


_TYPES, _OPERATORS, _FUSED = map(
    _names, (tflite.TensorType, tflite.BuiltinOperator, tflite.ActivationFunctionType)
)


@dataclass(frozen=True, eq=False)
class Tensor:
    """`data` is empty unless it is a constant. `scales` are binary32."""

    type: str
    shape: tuple[int, ...]
    data: memoryview
    scales: Array
    zeros: Array
    axis: int

    def values(self) -> Array:
        dtype = np.dtype(_DTYPES[self.type])
        if min(self.shape, default=1) < 1 or len(self.data) != math.prod(self.shape) * dtype.itemsize:
            raise InputError(
                f"a constant of shape {self.shape} has {len(self.data)} bytes; the file is damaged"
            )
        return np.frombuffer(self.data, dtype).reshape(self.shape)


@dataclass(frozen=True)
class Operator:
    """`inputs` leaves out the optional ones that are absent."""

    name: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Graph:
    tensors: dict[int, Tensor]
    operators: list[Operator]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


def _vector(values: Array | int, dtype: type = np.int64) -> Array:
    """The schema package gives 0 for a vector that is absent."""
    return np.zeros(0, dtype) if isinstance(values, int) else values.astype(dtype)


def _numbers(values: Array | int) -> tuple[int, ...]:
    return tuple(_vector(values).tolist())


def _entry(number: int, length: int) -> int:
    """The schema package checks no index."""
    if not 0 <= number < length:
        raise IndexError(number)
    return number


def _tensor(content: bytes, model: Any, tensor: Any) -> Tensor:
    if tensor.Sparsity():
        raise InputError("sparse tensors are not supported; convert the model without the sparsity option")
    buffer, numbers = model.Buffers(_entry(tensor.Buffer(), model.BuffersLength())), tensor.Quantization()
    beyond = memoryview(content)[buffer.Offset() : buffer.Offset() + buffer.Size()]
    return Tensor(
        _TYPES.get(tensor.Type(), f"type {tensor.Type()}").lower(),
        _numbers(tensor.ShapeAsNumpy()),
        buffer.DataAsNumpy().data if buffer.DataLength() else beyond,
        _vector(numbers.ScaleAsNumpy() if numbers else 0, np.float32),
        _vector(numbers.ZeroPointAsNumpy() if numbers else 0),
        numbers.QuantizedDimension() if numbers else 0,
    )


def _options(name: str, table: Any) -> dict[str, Any]:
    def read(kind: type) -> Any:
        options = kind()
        options.Init(table.Bytes, table.Pos)
        return options

    match table and name:
        case "FULLY_CONNECTED":
            options = read(tflite.FullyConnectedOptions)
            if options.WeightsFormat():
                raise InputError("shuffled weights are not supported; convert the model to int8 again")
            return {"fused": _FUSED[options.FusedActivationFunction()]}
        case "LEAKY_RELU":
            return {"alpha": read(tflite.LeakyReluOptions).Alpha()}
        case "GELU":
            return {"approximate": read(tflite.GeluOptions).Approximate()}
        case "SOFTMAX":
            return {"beta": read(tflite.SoftmaxOptions).Beta()}
    return {}


def _operator(model: Any, operator: Any) -> Operator:
    code = model.OperatorCodes(_entry(operator.OpcodeIndex(), model.OperatorCodesLength()))
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    name = _OPERATORS.get(number, f"number {number}")
    inputs = tuple(n for n in _numbers(operator.InputsAsNumpy()) if n != -1)
    return Operator(
        name, inputs, _numbers(operator.OutputsAsNumpy()), _options(name, operator.BuiltinOptions())
    )


def parse(content: bytes) -> Graph:
    if content[4:8] != b"TFL3":
        raise InputError("it is no TFLite model: it lacks the mark TFL3")
    try:
        model = tflite.Model.GetRootAs(content, 0)
        graph = model.Subgraphs(_entry(0, model.SubgraphsLength()))
        if model.SubgraphsLength() > 1:
            raise InputError("it has several subgraphs, and an MLP has one; convert only the forward pass")
        _entry(max(graph.TensorsLength(), graph.OperatorsLength()), _MAX_ENTRIES)
        tensors = {n: _tensor(content, model, graph.Tensors(n)) for n in range(graph.TensorsLength())}
        operators = [_operator(model, graph.Operators(n)) for n in range(graph.OperatorsLength())]
        ends = _numbers(graph.InputsAsNumpy()), _numbers(graph.OutputsAsNumpy())
        for numbers in (*ends, *(n.inputs + n.outputs for n in operators)):
            for number in numbers:
                _entry(number, len(tensors))
    except InputError:
        raise
    except (struct.error, LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise InputError("the TFLite model is cut short or damaged; copy or convert it again") from None
    return Graph(tensors, operators, *ends)
