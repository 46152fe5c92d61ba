"""Walking an ONNX graph. An operator that is not understood is refused, never skipped."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.files import note_input
from stuckat.fixedpoint.formats import Encoding, Format
from stuckat.networks.labels import class_labels
from stuckat.networks.network import MAX_PARAMETERS, Decision, Network
from stuckat.readers.deciding import deciding_layers, guess_decision
from stuckat.readers.onnx.chain import Words
from stuckat.readers.onnx.curves import with_gates_fused
from stuckat.readers.onnx.flow import Flow
from stuckat.readers.onnx.node import Batch, Node, dense
from stuckat.readers.onnx.operators import FOLDED, OPERATORS, folded
from stuckat.readers.onnx.quantized import QuantizedFlow
from stuckat.readers.onnx.quantizers import QUANTIZERS

log = logging.getLogger(__name__)
OLDEST_OPSET = 7  # before it, broadcasting followed other rules
#: What to do about an operator whose name has one of these in it.
_ADVICE = {
    (
        "Conv",
        "Pool",
    ): "stuckat models dense layers and no convolutions; export the dense part of the model alone",
    ("Dynamic", "MatMulInteger"): "dynamic quantisation works out its scales in float, for each input; "
    "quantise with quantize_static",
    ("MatMulNBits", "MatMulBnb4"): "it multiplies blocks of weights in float; quantise with quantize_static",
    ("MultiThreshold",): "it is FINN's own form; export the model as QONNX",
    ("Split", "Sum", "Where", "If"): "an MLP has no branches; export one chain of dense layers",
}


class _NodeError(InputError):
    def __init__(self, message: str, place: int) -> None:
        super().__init__(message)
        self.place = place


def _sizes(port: onnx.ValueInfoProto) -> list[int]:
    return [max(dim.dim_value, 0) for dim in port.type.tensor_type.shape.dim]


def _batches(ports: Sequence[onnx.ValueInfoProto]) -> list[Batch]:
    """Where the patterns may be counted: along the first axis or, where W multiplies columns, the last."""
    sizes = _sizes(ports[0])
    if len(sizes) < 2:
        return [Batch(0, 0) if sizes == [0] else Batch(None, 1)]
    batches = [Batch(0, sizes[0]), Batch(-1, sizes[-1])]
    return [batches[1]] if sizes[0] and not sizes[-1] else batches if sizes[0] > 1 else batches[:1]


def _input_flows(
    ports: Sequence[onnx.ValueInfoProto], batch: Batch, start: Callable[[tuple[int, ...]], Flow]
) -> dict[str, Flow]:
    """Several inputs, as skl2onnx makes of a DataFrame's columns, are the parts of one pattern."""
    shapes = []
    for port in ports:
        shapes.append(shape := _sizes(port))
        if shape and batch.axis is not None:
            shape[batch.axis] = 1
        if not shape or min(shape) < 1 or np.prod(shape, dtype=np.float64) > MAX_PARAMETERS:
            raise InputError(
                f"the input {port.name!r} needs a known size, up to {MAX_PARAMETERS:,}, beside its batch axis"
            )
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    whole, flows = start((int(ends[-1]),)), {}
    for port, shape, order in zip(ports, shapes, np.split(whole.order, ends[:-1]), strict=True):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        flows[port.name] = replace(
            whole, order=order.reshape(shape), integer_type=dtype if dtype.kind in "iu" else None
        )
    return flows


def _name(node: onnx.NodeProto) -> str:
    return str(node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}")


def _check_operators(nodes: Sequence[onnx.NodeProto]) -> None:
    if unknown := sorted({_name(node) for node in nodes} - OPERATORS.keys() - FOLDED):
        advice = next(
            (
                text
                for parts, text in _ADVICE.items()
                if any(part in name for part in parts for name in unknown)
            ),
            "stuckat reads dense layers with the activations and quantisers that docs/inputs.md lists",
        )
        raise InputError(f"unsupported operator {', '.join(unknown)}; {advice}")


def _quantizes_values(nodes: Sequence[onnx.NodeProto], inputs: set[str]) -> bool:
    """Whether a quantiser reads what comes from the patterns, and not only constants."""
    varying = set(inputs)
    for node in nodes:
        if varying.intersection(node.input):
            if _name(node) in QUANTIZERS:
                return True
            varying.update(node.output)
    return False


def _walk(
    nodes: Sequence[onnx.NodeProto], outputs: Sequence[str], known: dict[str, Any], opset: int, batch: Batch
) -> list[Flow]:
    """The flows of the graph's outputs."""
    values, words = known | {"": None}, dict[str, Words]()
    for place, proto in enumerate(nodes):
        try:
            inputs = [values[name] for name in proto.input]
            node = Node(proto, inputs, opset, batch, [words.get(name) for name in proto.input])
            result: Flow | Words | Array
            if _name(proto) in FOLDED and not any(isinstance(value, Flow) for value in node.inputs):
                result = folded(node)
            elif _name(proto) in OPERATORS:
                result = OPERATORS[_name(proto)](node)
            else:
                raise InputError("it is supported on constants only")
            if isinstance(result, Words):
                words[proto.output[0]], result = result, result.real
            values[proto.output[0]] = result
        except (ValueError, TypeError, LookupError, AttributeError, RuntimeError, ZeroDivisionError) as error:
            why = error if isinstance(error, InputError) else f"it is malformed: {error!r}"
            where = proto.name or proto.output[:1]
            raise _NodeError(f"unsupported use of {_name(proto)} in node {where!r}: {why}", place) from None
    flows = [values.get(name) for name in outputs]
    return [flow if flow.decision else flow.closed() for flow in flows if isinstance(flow, Flow)]


def _outputs(
    model: onnx.ModelProto, input_format: Format | None
) -> tuple[list[Flow], tuple[str, ...] | None]:
    """The outputs' flows, and the inputs' names if each input is a tensor of its own."""
    graph = model.graph
    opset = next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), 0)
    if opset < OLDEST_OPSET:
        raise InputError(f"it is no ONNX model of opset {OLDEST_OPSET} or later")
    constants: dict[str, Any] = {
        tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer
    }
    constants |= {tensor.values.name: dense(tensor) for tensor in graph.sparse_initializer}
    nodes = with_gates_fused(graph, constants)
    _check_operators(nodes)
    ports = [port for port in graph.input if port.name not in constants]  # old exporters list the weights too
    if not ports:
        raise InputError("the graph has no input")
    is_quantized = _quantizes_values(nodes, {port.name for port in ports})
    if input_format and not is_quantized:
        raise InputError(
            "it is read as a float network, so --input-format does not apply; give it to quantize"
        )
    if not is_quantized and any(_name(node) in QUANTIZERS for node in nodes):
        log.warning(
            "only the weights are quantised and the file computes in float, so it is read as a float network"
        )

    def start(shape: tuple[int, ...]) -> Flow:
        return (
            replace(QuantizedFlow.of_shape(shape), input_format=input_format)
            if is_quantized
            else Flow.of_shape(shape)
        )

    failures, outputs = [], [port.name for port in graph.output]
    for batch in _batches(ports):
        inputs = _input_flows(ports, batch, start)
        are_columns = len(inputs) > 1 and all(flow.order.size == 1 for flow in inputs.values())
        try:
            return _walk(nodes, outputs, constants | inputs, opset, batch), tuple(
                inputs
            ) if are_columns else None
        except _NodeError as error:
            failures.append(error)
    raise max(failures, key=lambda error: error.place)


def _load(path: Path) -> onnx.ModelProto:
    model = onnx.load(path, format="protobuf", load_external_data=False)
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                note_input(path.parent / entry.value)
    onnx.load_external_data_for_model(model, str(path.parent))
    return model


def read_onnx(path: Path, decision: Decision | None, input_format: Format | None = None) -> Network:
    """A quantised graph gives a `FixedNetwork`. `input_format` is for one that leaves its inputs in float."""
    try:
        flows, features = _outputs(_load(path), input_format)
    except InputError:
        raise
    except (DecodeError, onnx.checker.ValidationError, ValueError, TypeError, LookupError) as error:
        raise InputError(f"cannot read it as ONNX: {error}") from None
    contents = {
        tuple((n.activation, n.weights.tobytes(), n.bias.tobytes()) for n in flow.layers) for flow in flows
    }
    if len(contents) != 1 or len({flow.decision for flow in flows} - {None}) > 1:
        raise InputError("the graph's outputs must all come from one last layer, and make one decision")
    flow = max(flows, key=lambda flow: (flow.labels is not None, flow.is_class, flow.decision is not None))
    fixed = flow.network() if isinstance(flow, QuantizedFlow) else None
    is_sign = fixed is not None and fixed.layers[-1].output_format.encoding is Encoding.BIPOLAR
    own = (
        flow.decision
        or decision
        or guess_decision(
            flow.layers[0].fan_in, flow.layers[-1].units, flow.is_probability or is_sign, flow.is_stacked
        )
    )
    return replace(
        fixed or Network(deciding_layers(flow.layers, decision or own)),
        decision=decision or own,
        scaling=flow.scaling,
        labels=class_labels(flow.labels) if flow.labels and decision in (None, own) else None,
        features=features,
        left_out=tuple(sorted({step for flow in flows for step in flow.left_out})),
    )
