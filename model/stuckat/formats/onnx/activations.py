"""The activations: single operators, and the gated curves that exporters spell out in several."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.node import STANDARD_DOMAINS, BatchAxis, OnnxNode, any_traced
from stuckat.formats.onnx.tensor import TracedTensor
from stuckat.spec.fixedpoint import activations as curves
from stuckat.spec.fixedpoint.activations import ACTIVATIONS, activation_name, activation_named

_NO_BOUND = 3e38  # exporters write the largest binary32 number for a missing bound
_MAX_GATE_TENSORS = 32
_PROBES = np.concatenate([np.linspace(-8, 8, 257), -np.geomspace(8, 1e6, 18), np.geomspace(8, 1e6, 18)])
#: Each gated activation's single operator, and that operator's attributes.
_GATES: dict[str, tuple[str, dict[str, Any]]] = {
    "gelu": ("Gelu", {}),
    "gelu_tanh": ("Gelu", {"approximate": "tanh"}),
    "silu": ("Swish", {}),
    "hard_swish": ("HardSwish", {}),
}


def _decimal(node: OnnxNode, name: str, default: float) -> float:
    """An attribute as its author wrote it, before binary32 rounded it."""
    return float(str(np.float32(node.attribute(name, default))))


def clip_bounds(node: OnnxNode) -> tuple[float, float]:
    """They are inputs or, before opset 11, attributes."""
    if any_traced(node.inputs[1:]):
        raise InputError("its bounds depend on the patterns; an MLP has no branches")
    low = float(np.asarray(node.optional_input(1, node.attribute("min", -math.inf))).item())
    high = float(np.asarray(node.optional_input(2, node.attribute("max", math.inf))).item())
    return -math.inf if low < -_NO_BOUND else low, math.inf if high > _NO_BOUND else high


def _hard_sigmoid(node: OnnxNode) -> str:
    alpha = _decimal(node, "alpha", 0.2)
    if np.float32(alpha) == np.float32(1 / 6):
        alpha = 1 / 6
    return activation_name(curves.HardSigmoid(alpha, _decimal(node, "beta", 0.5)))


def _swish(node: OnnxNode) -> str:
    if node.attribute("alpha", 1.0) != 1:
        raise InputError("its alpha is not 1; stuckat reads SiLU")
    return "silu"


#: For each operator, what gives the name of its activation.
ACTIVATION_OF: dict[str, Callable[[OnnxNode], str]] = {
    "Relu": lambda node: "relu",
    "Sigmoid": lambda node: "sigmoid",
    "Tanh": lambda node: "tanh",
    "LeakyRelu": lambda node: activation_name(curves.Leaky(_decimal(node, "alpha", 0.01))),
    "Elu": lambda node: activation_name(curves.Elu(_decimal(node, "alpha", 1.0))),
    "Clip": lambda node: activation_name(curves.Clamp(*clip_bounds(node))),
    "Gelu": lambda node: "gelu_tanh" if node.attribute("approximate") == b"tanh" else "gelu",
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda node: "hard_swish",
    "Swish": _swish,
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Sqrt": np.sqrt,
    "Erf": np.vectorize(math.erf),
    "Identity": np.asarray,
}
_POINTWISE = {*_ARITHMETIC, *ACTIVATION_OF}


def activated(node: OnnxNode) -> TracedTensor:
    return node.tensor.activated(ACTIVATION_OF[node.operator](node))


class _GateFinder:
    """Recognises a gated curve by what its operators compute, since each exporter arranges them differently."""

    def __init__(self, graph: onnx.GraphProto, constants: dict[str, Array]) -> None:
        standard_nodes = [node for node in graph.node if node.output and node.domain in STANDARD_DOMAINS]
        self._producers = {node.output[0]: node for node in standard_nodes}
        self._constants = constants

    def ancestors(self, name: str) -> list[str]:
        """The tensor, and those that it comes from through element-wise operators. The nearest come first."""
        names = [name]
        for current in names:
            producer = self._producers.get(current)
            if producer and producer.op_type in _POINTWISE and len(names) < _MAX_GATE_TENSORS:
                names += [source for source in dict.fromkeys(producer.input) if source not in names]
        return names

    def _evaluate(self, name: str, known: dict[str, Any], allowed: set[str]) -> Any:
        """The tensor's values. It raises if they need more than `known` tensors and single numbers."""
        if name in known:
            return known[name]
        if name in self._constants:
            return self._constants[name].astype(np.float64).item()
        if name not in allowed:
            raise LookupError(name)
        producer = self._producers[name]
        inputs = [self._evaluate(source, known, allowed - {name}) for source in producer.input]
        if producer.op_type == "Constant":
            value = onnx.helper.get_attribute_value(producer.attribute[0])
            is_tensor = isinstance(value, onnx.TensorProto)
            return float(onnx.numpy_helper.to_array(value).item() if is_tensor else value)
        if producer.op_type in ACTIVATION_OF:
            activation = ACTIVATION_OF[producer.op_type](OnnxNode(producer, inputs, 0, BatchAxis()))
            known[name] = activation_named(activation)(np.asarray(inputs[0]))
        else:
            known[name] = _ARITHMETIC[producer.op_type](*inputs)
        return known[name]

    def fused(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        """If the node ends a gated curve, the one operator that computes the same."""
        ancestors = self.ancestors(node.output[0])
        for root in ancestors[1:]:
            try:
                with np.errstate(all="ignore"):
                    values = self._evaluate(node.output[0], {root: _PROBES, "": None}, set(ancestors))
            except (LookupError, ValueError, TypeError):
                continue
            for activation, (operator, attributes) in _GATES.items():
                if np.allclose(values, ACTIVATIONS[activation](_PROBES), rtol=1e-6, atol=1e-6):
                    return onnx.helper.make_node(operator, [root], node.output, node.name, **attributes)
        return None


def with_gates_fused(graph: onnx.GraphProto, constants: dict[str, Array]) -> list[onnx.NodeProto]:
    """The graph's nodes, with each spelled-out GELU, SiLU or hard swish as one operator."""
    finder = _GateFinder(graph, constants)
    needed = {port.name for port in graph.output}
    near_gates: set[str] = set()  # these are dropped, unless another node needs them
    nodes = []
    for node in reversed(graph.node):
        if node.output and node.output[0] in near_gates - needed:
            continue
        if node.op_type in ("Mul", "Div") and node.output and (gate := finder.fused(node)):
            near_gates.update(finder.ancestors(node.output[0])[1:])
            node = gate
        needed.update(node.input)
        nodes.append(node)
    return nodes[::-1]
