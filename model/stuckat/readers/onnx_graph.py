"""Reading an MLP from an ONNX file. An operator that is not understood is refused, never skipped."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from stuckat.errors import InputError
from stuckat.networks.network import MAX_PARAMETERS, Network
from stuckat.readers.onnx_flow import Flow
from stuckat.readers.onnx_operators import FOLDED, OPERATORS, Node

log = logging.getLogger(__name__)
OLDEST_OPSET = 7  # before it, broadcasting followed other rules


def _pattern_input(graph: onnx.GraphProto, constants: dict[str, Any]) -> tuple[str, Flow, int]:
    """Its name, its flow, and its declared batch size. Old exporters list the weights as inputs too."""
    free = [port for port in graph.input if port.name not in constants]
    if len(free) != 1:
        raise InputError(f"the graph has {len(free)} inputs, and an MLP has one tensor of them")
    sizes = [dim.dim_value for dim in free[0].type.tensor_type.shape.dim]
    batch, shape = (sizes[0], (1, *sizes[1:])) if len(sizes) > 1 else (1, tuple(sizes))
    if not shape or min(shape) < 1 or np.prod(shape, dtype=np.float64) > MAX_PARAMETERS:
        raise InputError(
            f"the input {free[0].name!r} needs a known size, up to {MAX_PARAMETERS:,}, after its batch axis"
        )
    return free[0].name, Flow.of_shape(shape), batch


def _name(node: onnx.NodeProto) -> str:
    return str(node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}")


def _outputs(model: onnx.ModelProto) -> list[Flow]:
    graph = model.graph
    if unknown := sorted({_name(node) for node in graph.node} - OPERATORS.keys() - FOLDED):
        raise InputError(
            f"unsupported operator {', '.join(unknown)}; stuckat reads dense layers with Relu, Sigmoid or Tanh"
        )
    opset = next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), 0)
    if opset < OLDEST_OPSET:
        raise InputError(f"it is no ONNX model of opset {OLDEST_OPSET} or later")
    values: dict[str, Any] = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    name, flow, batch = _pattern_input(graph, values)
    values |= {name: flow, "": None}
    for proto in graph.node:
        try:
            node = Node(proto, [values[name] for name in proto.input], opset, batch)
            if _name(proto) in FOLDED and not any(isinstance(value, Flow) for value in node.inputs):
                values[proto.output[0]] = node.evaluate(node.inputs)
            elif _name(proto) in OPERATORS:
                values[proto.output[0]] = OPERATORS[_name(proto)](node)
            else:
                raise InputError("it is supported on constants only")
        except (ValueError, TypeError, LookupError, AttributeError, RuntimeError) as error:
            why = error if isinstance(error, InputError) else f"it is malformed: {error!r}"
            raise InputError(
                f"unsupported use of {_name(proto)} in node {proto.name or proto.output[:1]!r}: {why}"
            ) from None
    flows = [values.get(port.name) for port in graph.output]
    return [flow if flow.decision else flow.closed() for flow in flows if isinstance(flow, Flow)]


def _guess_decision(flow: Flow) -> str:
    if flow.is_probability:
        return "sign"
    # skl2onnx stacks a regressor's outputs in one column, however many they are.
    decision = "argmax" if flow.order.ndim and flow.order.shape[-1] > 1 else "none"
    meaning = "class scores (argmax)" if decision == "argmax" else "a regression (none)"
    log.info(
        "the graph ends in %d bare score(s), taken as %s; --decision overrides that", flow.order.size, meaning
    )
    return decision


def read_onnx(path: Path, decision: str | None) -> Network:
    try:
        flows = _outputs(onnx.load(path, format="protobuf"))
    except InputError:
        raise
    except (DecodeError, onnx.checker.ValidationError, ValueError, TypeError) as error:
        raise InputError(f"cannot read it as ONNX: {error}") from None
    contents = {
        tuple((n.activation, n.weights.tobytes(), n.bias.tobytes()) for n in flow.layers) for flow in flows
    }
    if len(contents) != 1:
        raise InputError("the graph's outputs must all come from one last layer")
    flow = max(flows, key=lambda flow: (flow.labels is not None, flow.decision is not None))
    own = flow.decision or decision or _guess_decision(flow)
    return Network(
        flow.layers,
        decision or own,
        scaling=flow.scaling,
        labels=flow.labels if decision in (None, own) else None,
    )
