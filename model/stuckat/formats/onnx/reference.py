"""Checking an imported network against ONNX's own reference evaluator, on a few seeded patterns."""

import logging
import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import version_converter

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.node import STANDARD_DOMAINS, BatchAxis, port_dtype, to_dense
from stuckat.formats.onnx.staircase import Deviation
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network

log = logging.getLogger(__name__)
_PATTERNS = 16
_MAX_BATCHED_PATTERNS = 4096  # in all, where each pattern is repeated to fill a batch of a fixed size
_OPSET = 21  # the evaluator lacks older quantisers, and takes an older batch norm to be in training
#: Allowed errors, as shares of a tensor's largest value.
_FLOAT_TOLERANCE = 1e-3
_HALF_FLOAT_TOLERANCE = 5e-2
_TABLE_TOLERANCE = 1e-2  # of a table that stands for a float curve
_MAX_TIE_SHARE = 0.25  # the share of values that ties may put one step off


class GraphPorts(NamedTuple):
    """Where patterns enter a graph, and where its layers' outputs can be read."""

    inputs: Sequence[onnx.ValueInfoProto]
    shapes: Sequence[tuple[int, ...]]  # of one pattern, at each input
    batch: BatchAxis
    layer_outputs: dict[int, str]  # the tensor's name, for each layer that has one

    @property
    def sizes(self) -> list[int]:
        return [math.prod(shape) for shape in self.shapes]

    def split(self, x: Array) -> list[Array]:
        """Each input's part of the patterns."""
        return np.split(x, np.cumsum(self.sizes)[:-1], axis=-1)


def _evaluator(model: onnx.ModelProto, names: Sequence[str]) -> Any:
    """It gives the named tensors, and runs only the nodes that they need."""
    from onnx.reference import ReferenceEvaluator  # slow to import

    needed = set(names)
    nodes = []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in names]
    constants = list(model.graph.initializer)
    for sparse in model.graph.sparse_initializer:
        constants.append(onnx.numpy_helper.from_array(to_dense(sparse), sparse.values.name))
    graph = onnx.helper.make_graph(nodes[::-1], "layers", model.graph.input, outputs, constants)
    part = onnx.helper.make_model(graph, opset_imports=model.opset_import)
    is_old = any(entry.domain in STANDARD_DOMAINS and entry.version < _OPSET for entry in model.opset_import)
    return ReferenceEvaluator(version_converter.convert_version(part, _OPSET) if is_old else part)


def _seeded_patterns(network: Network, ports: GraphPorts) -> Array:
    """Patterns of several magnitudes, in the range that the first layer expects and the ports can hold."""
    count = int(np.clip(_MAX_BATCHED_PATTERNS // max(ports.batch.size, 1), 2, _PATTERNS))
    x = np.random.default_rng(0).normal(size=(count, network.inputs))
    x *= 0.5 ** (np.arange(count)[:, None] % 8 - 1)
    if isinstance(network, FixedNetwork):
        format = network.input_format
        x = format.real(format.raw(x * format.magnitude * format.step / 4))
    if scaling := network.scaling:
        x = x / np.where(scaling.scale, scaling.scale, 1) + scaling.offset
    parts = []
    for dtype, part in zip(map(port_dtype, ports.inputs), ports.split(x), strict=True):
        if dtype.kind in "iu":
            part = np.clip(np.rint(part), np.iinfo(dtype).min, np.iinfo(dtype).max)
        parts.append(part.astype(dtype).astype(np.float64))
    return np.hstack(parts)


def _run(evaluator: Any, pattern: Array, ports: GraphPorts) -> dict[int, Array]:
    """Each layer's outputs. A batch of a fixed size is filled with the one pattern."""
    feeds = {}
    for port, shape, part in zip(ports.inputs, ports.shapes, ports.split(pattern), strict=True):
        batch = part.reshape(shape).repeat(max(ports.batch.size, 1), ports.batch.axis or 0)
        feeds[port.name] = batch.astype(port_dtype(port))
    return dict(zip(ports.layer_outputs, map(np.asarray, evaluator.run(None, feeds)), strict=True))


def _first_of_batch(values: Array, units: int) -> Array:
    """The batch's patterns are all equal, which tells whether they lie along its first axis or its last."""
    layouts = (values.reshape(-1, units), values.reshape(units, -1).T)
    rows = min(layouts, key=lambda rows: np.ptp(rows.astype(np.float64), axis=0).max())
    return np.asarray(rows[0])


def _refusal(k: int, error: Array) -> InputError:
    return InputError(
        f"as stuckat reads this graph, layer {k}'s outputs differ from those of ONNX's reference evaluator, by up "
        f"to {error.max():.3g} on seeded rows; export the model in a plainer form"
    )


def _compare_float(network: Network, x: Array, reference: Array, tolerance: float) -> None:
    acc = last_accumulators(network, network.encode(x))
    outputs = network.activate(network.last, acc)
    error = np.abs(outputs - reference.astype(np.float64))
    if (error > tolerance * max(np.abs(acc).max(), np.abs(outputs).max())).any():
        raise _refusal(network.last, error)


def _compare_fixed(
    network: FixedNetwork,
    x: Array,
    reference: dict[int, Array],
    allowed: Sequence[Deviation],
    tolerance: float,
) -> None:
    """Each layer reads the evaluator's outputs of the layer before, so that an error of one step does not grow."""
    raw = network.converted(network.scaled(x))
    for k, (layer, deviation) in enumerate(zip(network.layers, allowed, strict=True)):
        format = layer.output_format
        outputs = format.real(network.activate(k, network.accumulate(k, raw, layer.weights, layer.bias)))
        is_raw = reference[k].dtype.kind in "iu"
        expected = format.real(reference[k]) if is_raw else reference[k].astype(np.float64)
        error = np.abs(outputs - expected)
        step = format.step * format.stride
        noise = max(tolerance, _TABLE_TOLERANCE if layer.table else 0) * np.abs(expected).max()
        is_too_large = (error > (deviation.output_error + 1.5) * step + noise).any()
        is_too_common = (error > step / 2 + noise).mean() > _MAX_TIE_SHARE + deviation.share
        if is_too_large or is_too_common:
            raise _refusal(k, error)
        raw = format.raw(expected)


def _float_tolerance(model: onnx.ModelProto) -> float:
    types = {port.type.tensor_type.elem_type for port in (*model.graph.input, *model.graph.output)}
    if types.isdisjoint({onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16}):
        return _FLOAT_TOLERANCE
    log.warning(
        "the file computes in 16-bit floats, and stuckat more finely; so the network differs from the source's "
        "float arithmetic by that rounding, which can put a quantised value a step off"
    )
    return _HALF_FLOAT_TOLERANCE


def check_against_reference(
    model: onnx.ModelProto, network: Network, ports: GraphPorts, deviations: Sequence[Deviation]
) -> None:
    """Raise `InputError` if the network differs from the graph by more than its layers' reported `deviations`."""
    tolerance = _float_tolerance(model)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        x = _seeded_patterns(network, ports)
        try:
            evaluator = _evaluator(model, list(ports.layer_outputs.values()))
            runs = [_run(evaluator, pattern, ports) for pattern in x]
        except Exception:  # it lacks an operator, or a form of one, and says so by errors of any type
            log.info(
                "ONNX's reference evaluator cannot run this graph, so the import is not checked against it"
            )
            return
        reference = {}
        is_finite = np.ones(len(x), np.bool_)
        for k in ports.layer_outputs:
            reference[k] = np.array([_first_of_batch(run[k], network.layers[k].units) for run in runs])
            is_finite &= np.isfinite(reference[k].astype(np.float64)).all(axis=1)
        if not is_finite.any():
            raise InputError("ONNX's reference evaluator gives NaN or infinity on every seeded row")
        reference = {k: values[is_finite] for k, values in reference.items()}
        if isinstance(network, FixedNetwork):
            _compare_fixed(network, x[is_finite], reference, deviations, tolerance)
        else:
            _compare_float(network, x[is_finite], reference[network.last], tolerance)
