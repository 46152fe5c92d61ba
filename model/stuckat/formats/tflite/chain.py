"""The one path from a TFLite graph's input to its output, as dense layers and what follows each."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from stuckat.errors import InputError
from stuckat.formats.tflite.schema import TfliteGraph, TfliteOperator, TfliteTensor
from stuckat.spec.fixedpoint.activations import Leaky, activation_name

_ACTIVATIONS = {
    "RELU": "relu",
    "RELU6": "relu6",
    "RELU_N1_TO_1": "clip(-1.0,1.0)",
    "LOGISTIC": "sigmoid",
    "TANH": "tanh",
    "HARD_SWISH": "hard_swish",
    "ELU": "elu",
    "GELU": "gelu",
    "LEAKY_RELU": "leaky_relu",
}
_FUSED = {"NONE": "linear"} | {name: _ACTIVATIONS[name] for name in ("RELU", "RELU6", "RELU_N1_TO_1")}
_RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
_CASTS = ("QUANTIZE", "DEQUANTIZE")
_SHAPE_ARITHMETIC = ("SHAPE", "STRIDED_SLICE", "PACK")
_SUPPORTED = {"FULLY_CONNECTED", "SOFTMAX", *_ACTIVATIONS, *_RESHAPES, *_CASTS, *_SHAPE_ARITHMETIC}
TO_INT8 = "convert it with a representative dataset and TFLITE_BUILTINS_INT8, or give the float model"
HYBRID = f"it is a dynamic-range (hybrid) model, whose weights are integers and whose sums are not; {TO_INT8}"


class UnaryOp(NamedTuple):
    name: str  # stuckat's name of an activation, or TFLite's name of a cast
    source: TfliteTensor
    output: TfliteTensor

    @property
    def is_cast(self) -> bool:
        return self.name in _CASTS


@dataclass(frozen=True)
class FullyConnected:
    source: TfliteTensor
    weights: TfliteTensor
    bias: TfliteTensor | None
    fused_activation: str
    output: TfliteTensor
    followers: list[UnaryOp] = field(default_factory=list)


class LayerChain(NamedTuple):
    input_casts: list[UnaryOp]
    layers: list[FullyConnected]
    has_softmax: bool


def _has_branches(graph: TfliteGraph) -> bool:
    """Whether the patterns' values are read twice anywhere. Constants and shapes may be."""
    reads = [i for operator in graph.operators if operator.name != "SHAPE" for i in operator.inputs]
    reads = [i for i in reads if not graph.tensors[i].data and graph.tensors[i].type != "int32"]
    return len(graph.inputs) != 1 or len(graph.outputs) != 1 or len(set(reads)) != len(reads)


def _check_operators(graph: TfliteGraph) -> None:
    unknown = [operator.name for operator in graph.operators if operator.name not in _SUPPORTED]
    if convolutions := [name for name in unknown if "CONV" in name]:
        raise InputError(
            f"it has a convolution ({convolutions[0]}), and stuckat runs only dense layers; "
            "convert the dense head alone, and give its inputs as DATA"
        )
    if _has_branches(graph):
        raise InputError(
            f"the graph branches{f' (at {unknown[0]})' if unknown else ''}, and an MLP has no branches; "
            "convert one chain of dense layers, with one input and one output"
        )
    if unknown:
        raise InputError(
            f"the operator {unknown[0]} is not supported; keep to dense layers and element-wise activations"
        )
    if any(not operator.inputs or len(operator.outputs) != 1 for operator in graph.operators):
        raise InputError("an operator lacks its input or its one output; the file is damaged")


def _unary_name(operator: TfliteOperator) -> str:
    if operator.name == "LEAKY_RELU":
        return activation_name(Leaky(operator.options.get("alpha", 0.0)))
    if operator.options.get("approximate"):
        return "gelu_tanh"
    return _ACTIVATIONS.get(operator.name, operator.name)


def _fully_connected(
    operator: TfliteOperator, graph: TfliteGraph, constants: dict[int, TfliteTensor], width: int
) -> FullyConnected:
    source, *parameters = operator.inputs
    if len(parameters) not in (1, 2) or not constants.keys() >= set(parameters):
        raise InputError("a FULLY_CONNECTED has weights or biases that are not constants")
    weights = constants[parameters[0]]
    bias = constants[parameters[1]] if len(parameters) == 2 else None
    if len(weights.shape) != 2 or weights.shape[1] != width:
        raise InputError(
            f"a FULLY_CONNECTED with weights of shape {weights.shape} gets {width} values for each pattern; "
            "a dense layer must read them all, so flatten them first"
        )
    if (fused := operator.options.get("fused", "NONE")) not in _FUSED:
        raise InputError(f"the fused activation {fused} is not supported; make it an operator of its own")
    output = graph.tensors[operator.outputs[0]]
    return FullyConnected(graph.tensors[source], weights, bias, _FUSED[fused], output)


def layer_chain(graph: TfliteGraph) -> LayerChain:
    _check_operators(graph)
    constants = {index: tensor for index, tensor in enumerate(graph.tensors) if tensor.data}
    (current,) = graph.inputs  # the tensor at the end of the chain so far
    input_shape = graph.tensors[current].shape
    width = math.prod(input_shape[1:] or input_shape)
    input_casts = []
    layers: list[FullyConnected] = []
    has_softmax = False
    for operator in graph.operators:
        name = operator.name
        source = graph.tensors[operator.inputs[0]]
        output = graph.tensors[operator.outputs[0]]
        if name in _SHAPE_ARITHMETIC and output.type == "int32":
            continue
        if name == "DEQUANTIZE" and source.data:
            if source.type != "float16":
                raise InputError(HYBRID)
            constants[operator.outputs[0]] = source
            continue
        if operator.inputs[0] != current or name in _SHAPE_ARITHMETIC:
            raise InputError(f"a {name} does not take the whole of the values before it, as in an MLP")
        (current,) = operator.outputs
        if name in _RESHAPES:
            has_same_scales = source.scales.tolist() == output.scales.tolist()
            if not has_same_scales or source.zeros.tolist() != output.zeros.tolist():
                raise InputError(f"a {name} changes the scale of its values; convert the model again")
        elif has_softmax:
            if name not in _CASTS:
                raise InputError(f"a SOFTMAX must come last, and a {name} follows it")
        elif name == "SOFTMAX":
            if source.shape[-1:] != (width,) or not operator.options.get("beta", 0) > 0:
                raise InputError("a SOFTMAX must cover all the outputs, with a beta above 0")
            has_softmax = True
        elif name == "FULLY_CONNECTED":
            layers.append(_fully_connected(operator, graph, constants, width))
            width, _ = layers[-1].weights.shape
        elif layers:
            layers[-1].followers.append(UnaryOp(_unary_name(operator), source, output))
        elif name in _CASTS:
            input_casts.append(UnaryOp(name, source, output))
        else:
            raise InputError(f"a {name} comes before the first dense layer; apply it to DATA instead")
    if not layers or current != graph.outputs[0]:
        raise InputError("the graph's output does not come from a chain of FULLY_CONNECTED operators")
    return LayerChain(input_casts, layers, has_softmax)
