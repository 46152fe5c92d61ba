"""Walking an ONNX graph. An operator that is not understood is refused, never skipped."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.files import note_input
from stuckat.formats.deciding import with_decision_or_guess
from stuckat.formats.onnx.activations import with_gates_fused
from stuckat.formats.onnx.node import STANDARD_DOMAINS, BatchAxis, OnnxNode, any_traced, port_dtype, to_dense
from stuckat.formats.onnx.operators import FOLDABLE, OPERATORS, fold, folded_size
from stuckat.formats.onnx.pointwise import QuantizedArray
from stuckat.formats.onnx.quantized_tensor import QuantizedTensor
from stuckat.formats.onnx.quantizers import QUANTIZERS
from stuckat.formats.onnx.reference import GraphPorts, check_against_reference
from stuckat.formats.onnx.tensor import TracedTensor, identity_fields
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.labels import class_labels
from stuckat.spec.networks.network import MAX_MODEL_BYTES, MAX_PARAMETERS, Decision, Network

log = logging.getLogger(__name__)
OLDEST_OPSET = 7  # before it, broadcasting followed other rules
_FOLDING_RATIO = 32  # the values that constant folding may make, for each byte and value in the file
#: What to do about an operator whose name matches. The first match counts.
_ADVICE = {
    "Conv|Pool": "stuckat models dense layers and no convolutions; export the dense part of the model alone",
    "Dynamic|MatMulInteger": "dynamic quantisation works out its scales in float, for each input; "
    "quantise with quantize_static",
    "MatMulNBits|MatMulBnb4": "it multiplies blocks of weights in float; quantise with quantize_static",
    "MultiThreshold": "it is FINN's own form; export the model as QONNX",
    "Split|Sum|Where|If": "an MLP has no branches; export one chain of dense layers",
    ".*": "stuckat reads dense layers with the activations and quantisers that docs/reference/inputs.md lists",
}
#: What an operator may raise on a node that it cannot read. `InputError` is a `ValueError`.
_NODE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, RuntimeError, ZeroDivisionError)


class _NodeError(InputError):
    def __init__(self, node: onnx.NodeProto, position: int, cause: Exception) -> None:
        why = cause if isinstance(cause, InputError) else f"it is malformed: {cause!r}"
        name = node.name or node.output[:1]
        super().__init__(f"unsupported use of {_operator(node)} in node {name!r}: {why}")
        self.position = position


def _operator(node: onnx.NodeProto) -> str:
    return str(node.op_type if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}")


def _check_operators(nodes: Sequence[onnx.NodeProto]) -> None:
    if unknown := sorted(set(map(_operator, nodes)) - OPERATORS.keys() - FOLDABLE):
        names = ", ".join(unknown)
        advice = next(text for pattern, text in _ADVICE.items() if re.search(pattern, names))
        raise InputError(f"unsupported operator {names}; {advice}")


def _sizes(port: onnx.ValueInfoProto) -> list[int]:
    """An axis of unknown size has 0."""
    return [max(dim.dim_value, 0) for dim in port.type.tensor_type.shape.dim]


def _possible_batch_axes(port: onnx.ValueInfoProto) -> list[BatchAxis]:
    """The patterns lie along the first axis or, where the weights multiply columns, along the last."""
    sizes = _sizes(port)
    if len(sizes) < 2:
        return [BatchAxis(0, 0) if sizes == [0] else BatchAxis()]
    first = BatchAxis(0, sizes[0])
    last = BatchAxis(-1, sizes[-1])
    if first.size and not last.size:
        return [last]
    return [first, last] if first.size > 1 else [first]


def _pattern_shape(port: onnx.ValueInfoProto, batch: BatchAxis) -> tuple[int, ...]:
    shape = _sizes(port)
    if shape and batch.axis is not None:
        shape[batch.axis] = 1
    if not shape or min(shape) < 1 or np.prod(shape, dtype=np.float64) > MAX_PARAMETERS:
        raise InputError(
            f"the input {port.name!r} needs a known size, up to {MAX_PARAMETERS:,}, beside its batch axis"
        )
    return tuple(shape)


def _ends_a_layer(source: TracedTensor, result: TracedTensor) -> bool:
    """Whether a node's source holds a layer's outputs, as that of a decision or a later quantised product does."""
    if result.decision and not source.decision:
        return True
    return isinstance(result, QuantizedTensor) and len(result.layers) > len(source.layers)


class _GraphTracer:
    """Follows the patterns' values from the graph's inputs to its outputs."""

    def __init__(self, model: onnx.ModelProto, input_format: Format | None) -> None:
        self._model = model
        self._input_format = input_format
        graph = model.graph
        opsets = (entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS)
        self._opset = next(opsets, 0)
        if self._opset < OLDEST_OPSET:
            raise InputError(f"it is no ONNX model of opset {OLDEST_OPSET} or later")
        self._constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._constants |= {tensor.values.name: to_dense(tensor) for tensor in graph.sparse_initializer}
        self._nodes = with_gates_fused(graph, self._constants)
        _check_operators(self._nodes)
        # Old exporters list the weights as inputs too.
        self._inputs = [port for port in graph.input if port.name not in self._constants]
        if not self._inputs:
            raise InputError("the graph has no input")
        self._is_quantized = self._quantizes_patterns()
        if input_format and not self._is_quantized:
            raise InputError(
                "it is read as a float network, so --input-format does not apply; give it to quantize"
            )
        if not self._is_quantized and any(_operator(node) in QUANTIZERS for node in self._nodes):
            log.warning(
                "only the weights are quantised and the file computes in float, so it is read as a float network"
            )

    def _quantizes_patterns(self) -> bool:
        """Whether a quantiser reads what comes from the patterns, and not only constants."""
        from_patterns = {port.name for port in self._inputs}
        for node in self._nodes:
            if from_patterns.intersection(node.input):
                if _operator(node) in QUANTIZERS:
                    return True
                from_patterns.update(node.output)
        return False

    def trace(self) -> tuple[list[TracedTensor], GraphPorts]:
        """The graph's outputs. Each possible batch axis is tried; if all fail, the one that got furthest says why."""
        failures = []
        for batch in _possible_batch_axes(self._inputs[0]):
            shapes = [_pattern_shape(port, batch) for port in self._inputs]
            ports = GraphPorts(self._inputs, shapes, batch, layer_outputs={})
            try:
                return self._walk(ports), ports
            except _NodeError as error:
                failures.append(error)
        raise max(failures, key=lambda error: error.position)

    def _input_tensors(self, ports: GraphPorts) -> dict[str, TracedTensor]:
        """Several inputs, as skl2onnx makes of a DataFrame's columns, are the parts of one pattern."""
        fields = identity_fields(sum(ports.sizes))
        pattern = TracedTensor(**fields)
        if self._is_quantized:
            pattern = QuantizedTensor(**fields, input_format=self._input_format)
        tensors = {}
        for port, shape, order in zip(ports.inputs, ports.shapes, ports.split(pattern.order), strict=True):
            integer_type = port_dtype(port) if port_dtype(port).kind in "iu" else None
            tensors[port.name] = replace(pattern, order=order.reshape(shape), integer_type=integer_type)
        return tensors

    def _walk(self, ports: GraphPorts) -> list[TracedTensor]:
        """The graph's outputs. This also fills in `ports.layer_outputs`."""
        values: dict[str, Any] = {**self._constants, **self._input_tensors(ports), "": None}
        quantized: dict[str, QuantizedArray] = {}
        file_size = self._model.ByteSize() + sum(value.size for value in self._constants.values())
        folding_budget: float = _FOLDING_RATIO * file_size
        for position, proto in enumerate(self._nodes):
            try:
                inputs = [values[name] for name in proto.input]
                integers = [quantized.get(name) for name in proto.input]
                node = OnnxNode(proto, inputs, self._opset, ports.batch, integers)
                if not any_traced(inputs):
                    folding_budget -= folded_size(node)
                if folding_budget < 0:
                    raise InputError("its constants grow past any that the file's size could account for")
                result = _apply(node)
                if isinstance(result, TracedTensor):
                    *_, source = (name for name in proto.input if isinstance(values[name], TracedTensor))
                    if _ends_a_layer(values[source], result):
                        ports.layer_outputs[len(result.layers) - 1] = source
                elif isinstance(result, QuantizedArray):
                    quantized[proto.output[0]] = result
                    result = result.real
                values[proto.output[0]] = result
            except _NODE_ERRORS as error:
                raise _NodeError(proto, position, error) from None
        outputs = []
        for port in self._model.graph.output:
            if isinstance(tensor := values.get(port.name), TracedTensor):
                if not tensor.decision:
                    tensor = tensor.as_layer_output()
                    ports.layer_outputs[len(tensor.layers) - 1] = port.name
                outputs.append(tensor)
        return outputs


def _apply(node: OnnxNode) -> TracedTensor | QuantizedArray | Array:
    operator = _operator(node.proto)
    if operator in FOLDABLE and not any_traced(node.inputs):
        return fold(node)
    if operator not in OPERATORS:
        raise InputError("it is supported on constants only")
    return OPERATORS[operator](node)


def _load(path: Path) -> onnx.ModelProto:
    model = onnx.load(path, format="protobuf", load_external_data=False)
    entries = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
    data_files = {path.parent / entry.value for entry in entries if entry.key == "location"}
    for file in data_files:
        note_input(file)
    if sum(file.stat().st_size for file in data_files if file.is_file()) > MAX_MODEL_BYTES:
        raise InputError(f"a model's external data may have up to {MAX_MODEL_BYTES:,} bytes")
    onnx.load_external_data_for_model(model, str(path.parent))
    return model


def _main_output(outputs: Sequence[TracedTensor]) -> TracedTensor:
    """The output that says most about the classes."""
    networks = {
        tuple((layer.activation, layer.weights.tobytes(), layer.bias.tobytes()) for layer in output.layers)
        for output in outputs
    }
    if len(networks) != 1 or len({output.decision for output in outputs} - {None}) > 1:
        raise InputError("the graph's outputs must all come from one last layer, and make one decision")
    return max(outputs, key=lambda end: (end.labels is not None, end.is_class, end.decision is not None))


def read_onnx(path: Path, decision: Decision | None, input_format: Format | None = None) -> Network:
    """A quantised graph gives a `FixedNetwork`. `input_format` is for one that leaves its inputs in float."""
    try:
        model = _load(path)
        outputs, ports = _GraphTracer(model, input_format).trace()
    except InputError:
        raise
    except (DecodeError, onnx.checker.ValidationError, ValueError, TypeError, LookupError) as error:
        raise InputError(f"cannot read it as ONNX: {error}") from None
    main = _main_output(outputs)
    graph_decision = main.decision
    if main.is_stacked and not graph_decision:  # skl2onnx stacks a regressor's outputs
        graph_decision = Decision.NONE
    network = with_decision_or_guess(main.network(), decision or graph_decision)
    has_port_per_input = len(ports.inputs) == network.inputs > 1
    network = replace(
        network,
        scaling=main.input_scaling,
        labels=class_labels(main.labels) if main.labels and network.decision is graph_decision else None,
        features=tuple(port.name for port in ports.inputs) if has_port_per_input else None,
        left_out=tuple(sorted({step for output in outputs for step in output.left_out})),
    )
    deviations = main.deviations if isinstance(main, QuantizedTensor) else ()
    check_against_reference(model, network, ports, deviations)
    return network
