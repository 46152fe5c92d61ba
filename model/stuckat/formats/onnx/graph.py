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
from stuckat.formats.deciding import decided
from stuckat.formats.onnx.chain import Words
from stuckat.formats.onnx.curves import with_gates_fused
from stuckat.formats.onnx.flow import Flow
from stuckat.formats.onnx.node import Batch, Node, dense
from stuckat.formats.onnx.operators import FOLDED, OPERATORS, folded, folded_size
from stuckat.formats.onnx.quantized import QuantizedFlow
from stuckat.formats.onnx.quantizers import QUANTIZERS
from stuckat.formats.onnx.reference import Walked, check_against_reference, has_half_precision
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.labels import class_labels
from stuckat.spec.networks.network import MAX_MODEL_BYTES, MAX_PARAMETERS, Decision, Network

log = logging.getLogger(__name__)
OLDEST_OPSET = 7  # before it, broadcasting followed other rules
_FOLDING_ROOM = 32  # values that may be worked out, for each byte and value in the file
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


def _tapped(name: str, before: Flow, after: Flow) -> dict[int, str]:
    """A decision reads the last layer's outputs, and a quantised product those of the layer before it."""
    is_decided = after.decision and not before.decision
    is_closed = isinstance(after, QuantizedFlow) and len(after.layers) > len(before.layers)
    return {len(after.layers) - 1: name} if is_decided or is_closed else {}


def _walk(
    nodes: Sequence[onnx.NodeProto],
    outputs: Sequence[str],
    known: dict[str, Any],
    opset: int,
    batch: Batch,
    room: float,
) -> tuple[list[Flow], dict[int, str]]:
    """The flows of the graph's outputs, and the layers' taps. The constants may have `room` values in all."""
    values, words, taps = known | {"": None}, dict[str, Words](), dict[int, str]()
    for place, proto in enumerate(nodes):
        try:
            inputs = [values[name] for name in proto.input]
            node = Node(proto, inputs, opset, batch, [words.get(name) for name in proto.input])
            flows = {name: v for name, v in zip(proto.input, inputs, strict=True) if isinstance(v, Flow)}
            if not flows and (room := room - folded_size(node)) < 0:
                raise InputError("its constants grow past any that the file's size could account for")
            result: Flow | Words | Array
            if _name(proto) in FOLDED and not flows:
                result = folded(node)
            elif _name(proto) in OPERATORS:
                result = OPERATORS[_name(proto)](node)
            else:
                raise InputError("it is supported on constants only")
            if isinstance(result, Words):
                words[proto.output[0]], result = result, result.real
            if isinstance(result, Flow):
                taps |= _tapped(*flows.popitem(), result)
            values[proto.output[0]] = result
        except (ValueError, TypeError, LookupError, AttributeError, RuntimeError, ZeroDivisionError) as error:
            why = error if isinstance(error, InputError) else f"it is malformed: {error!r}"
            where = proto.name or proto.output[:1]
            raise _NodeError(f"unsupported use of {_name(proto)} in node {where!r}: {why}", place) from None
    ends = []
    for name in outputs:
        if isinstance(flow := values.get(name), Flow):
            ends.append(flow if flow.decision else flow.closed())
            if not flow.decision:
                taps[len(ends[-1].layers) - 1] = name
    return ends, taps


def _outputs(model: onnx.ModelProto, input_format: Format | None) -> tuple[list[Flow], Walked]:
    """The outputs' flows, and how they were reached."""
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
    room = _FOLDING_ROOM * (model.ByteSize() + sum(value.size for value in constants.values()))
    for batch in _batches(ports):
        inputs = _input_flows(ports, batch, start)
        try:
            flows, taps = _walk(nodes, outputs, constants | inputs, opset, batch, room)
            return flows, Walked(ports, [flow.order.shape for flow in inputs.values()], batch, taps)
        except _NodeError as error:
            failures.append(error)
    raise max(failures, key=lambda error: error.place)


def _load(path: Path) -> onnx.ModelProto:
    model = onnx.load(path, format="protobuf", load_external_data=False)
    entries = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
    beside = {path.parent / entry.value for entry in entries if entry.key == "location"}
    for each in beside:
        note_input(each)
    if sum(each.stat().st_size for each in beside if each.is_file()) > MAX_MODEL_BYTES:
        raise InputError(f"a model's external data may have up to {MAX_MODEL_BYTES:,} bytes")
    onnx.load_external_data_for_model(model, str(path.parent))
    return model


def read_onnx(path: Path, decision: Decision | None, input_format: Format | None = None) -> Network:
    """A quantised graph gives a `FixedNetwork`. `input_format` is for one that leaves its inputs in float."""
    try:
        model = _load(path)
        flows, walked = _outputs(model, input_format)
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
    own = flow.decision or (
        Decision.NONE if flow.is_stacked else None
    )  # skl2onnx stacks a regressor's outputs
    network = decided(flow.network(), decision or own)
    are_columns = len(walked.ports) == network.inputs > 1
    network = replace(
        network,
        scaling=flow.scaling,
        labels=class_labels(flow.labels) if flow.labels and network.decision is own else None,
        features=tuple(port.name for port in walked.ports) if are_columns else None,
        left_out=tuple(sorted({step for flow in flows for step in flow.left_out})),
    )
    if has_half_precision(model):
        log.warning(
            "the file computes in 16-bit floats, and stuckat more finely; so the network differs from the source's "
            "float arithmetic by that rounding, which can put a quantised value a step off"
        )
    check_against_reference(model, network, walked, flow.gaps if isinstance(flow, QuantizedFlow) else ())
    return network
