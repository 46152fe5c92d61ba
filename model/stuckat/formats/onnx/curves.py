"""The activations: single operators, and the gated curves that exporters spell out in several."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.flow import Flow
from stuckat.formats.onnx.node import Batch, Node
from stuckat.spec.fixedpoint.activations import (
    ACTIVATIONS,
    Clamp,
    Elu,
    HardSigmoid,
    Leaky,
    activation_name,
    activation_named,
)

_LONGEST_GATE = 16  # operators
_PROBES = np.concatenate([np.linspace(-8, 8, 257), -np.geomspace(8, 1e6, 18), np.geomspace(8, 1e6, 18)])
_GATES: dict[str, tuple[str, dict[str, Any]]] = {
    "gelu": ("Gelu", {}),
    "gelu_tanh": ("Gelu", {"approximate": "tanh"}),
    "silu": ("Swish", {}),
    "hard_swish": ("HardSwish", {}),
}


def _number(node: Node, name: str, default: float) -> float:
    """An attribute as it was written, before binary32 rounded it."""
    return float(str(np.float32(node.attribute(name, default))))


def clip_bounds(node: Node) -> tuple[float, float]:
    """Before opset 11, they are attributes. The largest binary32 number stands for no bound."""
    if any(isinstance(value, Flow) for value in node.inputs[1:]):
        raise InputError("its bounds depend on the patterns; an MLP has no branches")
    low, high = (
        float(np.asarray(node.constant(place, node.attribute(name, default))).item())
        for place, name, default in ((1, "min", -math.inf), (2, "max", math.inf))
    )
    return -math.inf if low < -3e38 else low, math.inf if high > 3e38 else high


def _hard_sigmoid(node: Node) -> str:
    alpha = _number(node, "alpha", 0.2)
    alpha = 1 / 6 if np.float32(alpha) == np.float32(1 / 6) else alpha
    return activation_name(HardSigmoid(alpha, _number(node, "beta", 0.5)))


def _swish(node: Node) -> str:
    if node.attribute("alpha", 1.0) != 1:
        raise InputError("its alpha is not 1; stuckat reads SiLU")
    return "silu"


#: The activation of each operator.
NAMES: dict[str, Callable[[Node], str]] = {
    **dict.fromkeys(
        ("Relu", "Sigmoid", "Tanh"), lambda node: str(node.proto.op_type).removeprefix("QLinear").lower()
    ),
    "LeakyRelu": lambda node: activation_name(Leaky(_number(node, "alpha", 0.01))),
    "Elu": lambda node: activation_name(Elu(_number(node, "alpha", 1.0))),
    "Clip": lambda node: activation_name(Clamp(*clip_bounds(node))),
    "Gelu": lambda node: "gelu_tanh" if node.attribute("approximate") == b"tanh" else "gelu",
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda node: "hard_swish",
    "Swish": _swish,
}
_POINTWISE: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Sqrt": np.sqrt,
    "Erf": np.vectorize(math.erf),
    "Identity": np.asarray,
}


def activated(node: Node) -> Flow:
    return node.flow.activated(NAMES[node.proto.op_type](node))


class _Gates:
    """Finds a gated curve by what its operators compute, as each exporter arranges them differently."""

    def __init__(self, nodes: Sequence[onnx.NodeProto], constants: dict[str, Array]) -> None:
        self.makers = {
            node.output[0]: node for node in nodes if node.output and node.domain in ("", "ai.onnx")
        }
        self.constants = constants

    def _ancestors(self, name: str) -> list[str]:
        """Nearest first, through element-wise operators."""
        found = [name]
        for tensor in found:
            maker = self.makers.get(tensor)
            if (
                maker
                and maker.op_type in (_POINTWISE.keys() | NAMES.keys())
                and len(found) < 2 * _LONGEST_GATE
            ):
                found += [source for source in dict.fromkeys(maker.input) if source not in found]
        return found

    def _sampled(self, name: str, known: dict[str, Any], within: list[str]) -> Any:
        """The tensor's values, or LookupError if it needs more than what is known and single numbers."""
        if name in known:
            return known[name]
        if name in self.constants:
            return self.constants[name].astype(np.float64).item()
        maker, rest = self.makers[name], [other for other in within if other != name]
        if len(rest) == len(within):
            raise LookupError(name)
        node = Node(maker, [self._sampled(source, known, rest) for source in maker.input], 0, Batch(None, 1))
        if maker.op_type == "Constant":
            value = onnx.helper.get_attribute_value(maker.attribute[0])
            return float(
                onnx.numpy_helper.to_array(value).item() if isinstance(value, onnx.TensorProto) else value
            )
        if maker.op_type in NAMES:
            known[name] = activation_named(NAMES[maker.op_type](node))(np.asarray(node.inputs[0]))
        else:
            known[name] = _POINTWISE[maker.op_type](*node.inputs)
        return known[name]

    def fused(self, node: onnx.NodeProto) -> tuple[onnx.NodeProto, list[str]] | None:
        """The one operator that equals those which end in this one, and the tensors that it may make needless."""
        ancestors = self._ancestors(node.output[0])
        for root in ancestors[1:]:
            try:
                with np.errstate(all="ignore"):
                    values = self._sampled(node.output[0], {root: _PROBES, "": None}, ancestors)
            except (LookupError, ValueError, TypeError):
                continue
            for name, (operator, attributes) in _GATES.items():
                if np.allclose(values, ACTIVATIONS[name](_PROBES), rtol=1e-6, atol=1e-6):
                    return onnx.helper.make_node(
                        operator, [root], node.output, node.name, **attributes
                    ), ancestors[1:]
        return None


def with_gates_fused(graph: onnx.GraphProto, constants: dict[str, Array]) -> list[onnx.NodeProto]:
    """The graph's nodes, with each spelled-out GELU, SiLU or hard swish as one operator."""
    gates, kept, spare = _Gates(graph.node, constants), [], set[str]()
    needed = {port.name for port in graph.output}
    for node in reversed(graph.node):
        if node.output and node.output[0] in spare - needed:
            continue
        if node.op_type in ("Mul", "Div") and node.output and (found := gates.fused(node)):
            node = found[0]
            spare.update(found[1])
        needed.update(node.input)
        kept.append(node)
    return kept[::-1]
