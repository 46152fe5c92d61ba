"""The one path from a TFLite graph's input to its output, as dense layers and what follows each."""

import math
from dataclasses import dataclass, field

from stuckat.errors import InputError
from stuckat.formats.tflite.schema import Graph, Operator, Tensor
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
_OF_SHAPES = ("SHAPE", "STRIDED_SLICE", "PACK")
_KNOWN = {"FULLY_CONNECTED", "SOFTMAX", *_ACTIVATIONS, *_RESHAPES, *_CASTS, *_OF_SHAPES}
TO_INT8 = "convert it with a representative dataset and TFLITE_BUILTINS_INT8, or give the float model"
HYBRID = f"it is a dynamic-range (hybrid) model, whose weights are integers and whose sums are not; {TO_INT8}"


@dataclass(frozen=True)
class Step:
    """An activation, or a cast by its operator's name."""

    name: str
    source: Tensor
    output: Tensor

    @property
    def is_cast(self) -> bool:
        return self.name in _CASTS


@dataclass(frozen=True)
class Dense:
    source: Tensor
    weights: Tensor
    bias: Tensor | None
    fused: str
    output: Tensor
    after: list[Step] = field(default_factory=list)


@dataclass(frozen=True)
class Chain:
    before: list[Step]
    layers: list[Dense]
    has_softmax: bool


def _check_operators(graph: Graph) -> None:
    unknown = [operator.name for operator in graph.operators if operator.name not in _KNOWN]
    if convolution := next((name for name in unknown if "CONV" in name), None):
        raise InputError(
            f"it has a convolution ({convolution}), and stuckat runs only dense layers; "
            "convert the dense head alone, and give its inputs as DATA"
        )
    read = [n for op in graph.operators if op.name != "SHAPE" for n in op.inputs if not graph.tensors[n].data]
    read = [n for n in read if graph.tensors[n].type != "int32"]
    if len(graph.inputs) != 1 or len(graph.outputs) != 1 or len(set(read)) != len(read):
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


def _step_name(operator: Operator) -> str:
    if operator.name == "LEAKY_RELU":
        return activation_name(Leaky(operator.options.get("alpha", 0.0)))
    return (
        "gelu_tanh" if operator.options.get("approximate") else _ACTIVATIONS.get(operator.name, operator.name)
    )


def _dense(operator: Operator, graph: Graph, constants: dict[int, Tensor], width: int) -> Dense:
    if len(operator.inputs) not in (2, 3) or not constants.keys() >= set(operator.inputs[1:]):
        raise InputError("a FULLY_CONNECTED has weights or biases that are not constants")
    weights, *bias = (constants[n] for n in operator.inputs[1:])
    if len(weights.shape) != 2 or weights.shape[1] != width:
        raise InputError(
            f"a FULLY_CONNECTED with weights of shape {weights.shape} gets {width} values for each pattern; "
            "a dense layer must read them all, so flatten them first"
        )
    if (fused := operator.options.get("fused", "NONE")) not in _FUSED:
        raise InputError(f"the fused activation {fused} is not supported; make it an operator of its own")
    source, output = graph.tensors[operator.inputs[0]], graph.tensors[operator.outputs[0]]
    return Dense(source, weights, bias[0] if bias else None, _FUSED[fused], output)


def follow(graph: Graph) -> Chain:
    _check_operators(graph)
    constants = {n: tensor for n, tensor in graph.tensors.items() if tensor.data}
    here, has_softmax = graph.inputs[0], False
    shape = graph.tensors[here].shape
    width = math.prod(shape[1:] or shape)
    before: list[Step] = []
    layers: list[Dense] = []
    for operator in graph.operators:
        name, source, output = (
            operator.name,
            graph.tensors[operator.inputs[0]],
            graph.tensors[operator.outputs[0]],
        )
        if name in _OF_SHAPES and output.type == "int32":
            continue
        if name == "DEQUANTIZE" and source.data:
            if source.type != "float16":
                raise InputError(HYBRID)
            constants[operator.outputs[0]] = source
            continue
        if operator.inputs[0] != here or name in _OF_SHAPES:
            raise InputError(f"a {name} does not take the whole of the values before it, as in an MLP")
        here = operator.outputs[0]
        if name in _RESHAPES:
            if (source.scales.tolist(), source.zeros.tolist()) != (
                output.scales.tolist(),
                output.zeros.tolist(),
            ):
                raise InputError(f"a {name} changes the scale of its values; convert the model again")
        elif has_softmax:
            if name not in _CASTS:
                raise InputError(f"a SOFTMAX must come last, and a {name} follows it")
        elif name == "SOFTMAX":
            if source.shape[-1:] != (width,) or not operator.options.get("beta", 0) > 0:
                raise InputError("a SOFTMAX must cover all the outputs, with a beta above 0")
            has_softmax = True
        elif name == "FULLY_CONNECTED":
            layers.append(_dense(operator, graph, constants, width))
            width = layers[-1].weights.shape[0]
        elif layers or name in _CASTS:
            (layers[-1].after if layers else before).append(Step(_step_name(operator), source, output))
        else:
            raise InputError(f"a {name} comes before the first dense layer; apply it to DATA instead")
    if not layers or here != graph.outputs[0]:
        raise InputError("the graph's output does not come from a chain of FULLY_CONNECTED operators")
    return Chain(before, layers, has_softmax)
