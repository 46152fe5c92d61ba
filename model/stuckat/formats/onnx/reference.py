"""Checking an imported network against ONNX's own reference evaluator, on a few seeded rows."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import version_converter

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.node import Batch, dense
from stuckat.formats.onnx.staircase import Gap
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network

log = logging.getLogger(__name__)
_ROWS = 16
_MOST_RUN = 4096  # patterns, where each row must fill a batch of a fixed size
_OPSET = 21  # the evaluator lacks older quantisers, and takes an older batch norm to be in training
#: Of a tensor's largest value: what the source's float arithmetic may be off by.
_FLOAT_ERROR = 1e-3
_HALF_ERROR = 5e-2  # likewise, in 16-bit floats
_TABLE_ERROR = 1e-2  # likewise, for a table that stands for a float curve
_MOST_STEPPED = 0.25  # of the values: the share that ties may put one step off


class Walked(NamedTuple):
    """How a graph was read. `taps` names the tensor that holds each layer's outputs, where one does."""

    ports: Sequence[onnx.ValueInfoProto]
    shapes: Sequence[tuple[int, ...]]  # of one pattern, at each port
    batch: Batch
    taps: dict[int, str]


def _dtype(port: onnx.ValueInfoProto) -> np.dtype[Any]:
    return onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)


def _evaluator(model: onnx.ModelProto, walked: Walked) -> Any:
    """Of the nodes that lead to the taps."""
    from onnx.reference import ReferenceEvaluator  # slow to import

    needed, nodes = set(walked.taps.values()), []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in walked.taps.values()]
    constants = [
        *model.graph.initializer,
        *(
            onnx.numpy_helper.from_array(dense(each), each.values.name)
            for each in model.graph.sparse_initializer
        ),
    ]
    graph = onnx.helper.make_graph(nodes[::-1], "taps", model.graph.input, outputs, constants)
    part = onnx.helper.make_model(graph, opset_imports=model.opset_import)
    is_old = any(entry.domain in ("", "ai.onnx") and entry.version < _OPSET for entry in model.opset_import)
    return ReferenceEvaluator(version_converter.convert_version(part, _OPSET) if is_old else part)


def _seeded_rows(network: Network, walked: Walked) -> Array:
    """Of several sizes, where the first layer expects its inputs. Each is a value that its port can hold."""
    count = int(np.clip(_MOST_RUN // max(walked.batch.size, 1), 2, _ROWS))
    x = np.random.default_rng(0).normal(size=(count, network.inputs))
    x *= 0.5 ** (np.arange(count)[:, None] % 8 - 1)
    if isinstance(network, FixedNetwork):
        format = network.input_format
        x = format.real(format.raw(x * format.magnitude * format.step / 4))
    if scaling := network.scaling:
        x = x / np.where(scaling.scale, scaling.scale, 1) + scaling.offset
    parts = []
    for port, part in zip(walked.ports, _by_port(x, walked), strict=True):
        dtype = _dtype(port)
        held = (
            np.clip(np.rint(part), np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else part
        )
        parts.append(held.astype(dtype).astype(np.float64))
    return np.hstack(parts)


def _by_port(x: Array, walked: Walked) -> list[Array]:
    return np.split(x, np.cumsum([np.prod(shape) for shape in walked.shapes])[:-1], axis=-1)


def _evaluated(evaluator: Any, row: Array, walked: Walked) -> list[Array]:
    """Each tap's values. A batch of a fixed size is filled with the row."""
    axis, copies = walked.batch.axis, max(walked.batch.size, 1)
    feeds = {
        port.name: part.reshape(shape).repeat(copies, axis or 0).astype(_dtype(port))
        for port, shape, part in zip(walked.ports, walked.shapes, _by_port(row, walked), strict=True)
    }
    return [np.asarray(values) for values in evaluator.run(None, feeds)]


def _one_pattern(values: Array, units: int) -> Array:
    """Of a batch whose patterns are all the same, and lie along its first or last axis."""
    by_first, by_last = values.reshape(-1, units), values.reshape(units, -1).T
    return np.asarray(
        min(by_first, by_last, key=lambda rows: np.ptp(rows.astype(np.float64), axis=0).max())[0]
    )


def _refusal(k: int, error: Array) -> InputError:
    return InputError(
        f"as stuckat reads this graph, layer {k}'s outputs differ from those of ONNX's reference evaluator, by up "
        f"to {error.max():.3g} on seeded rows; export the model in a plainer form"
    )


def _compare_float(network: Network, x: Array, theirs: Array, float_error: float) -> None:
    acc = last_accumulators(network, network.encode(x))
    values = network.activate(network.last, acc)
    error = np.abs(values - theirs)
    if (error > float_error * max(np.abs(acc).max(), np.abs(values).max())).any():
        raise _refusal(network.last, error)


def _compare_fixed(
    network: FixedNetwork, x: Array, theirs: dict[int, Array], gaps: Sequence[Gap], float_error: float
) -> None:
    """Each layer is given the evaluator's values of the one before, so that a step does not grow."""
    raw = network.converted(network.scaled(x))
    for k, (layer, gap) in enumerate(zip(network.layers, gaps, strict=True)):
        format = layer.output_format
        ours = format.real(network.activate(k, network.accumulate(k, raw, layer.weights, layer.bias)))
        wanted = format.real(theirs[k]) if theirs[k].dtype.kind in "iu" else theirs[k].astype(np.float64)
        step, error = format.step * format.stride, np.abs(ours - wanted)
        noise = max(float_error, _TABLE_ERROR * bool(layer.table)) * np.abs(wanted).max()
        is_stepped = error > step / 2 + noise
        if (
            error > (gap.largest + 1.5) * step + noise
        ).any() or is_stepped.mean() > _MOST_STEPPED + gap.share:
            raise _refusal(k, error)
        raw = format.raw(wanted)


def check_against_reference(
    model: onnx.ModelProto, network: Network, walked: Walked, gaps: Sequence[Gap]
) -> None:
    """Raise `InputError` if the network differs from the graph by more than the `gaps` that import has told of."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        x = _seeded_rows(network, walked)
        try:
            evaluator = _evaluator(model, walked)
            rows = [_evaluated(evaluator, row, walked) for row in x]
        except Exception:  # it lacks an operator, or a form of one, and says so by errors of any type
            log.info(
                "ONNX's reference evaluator cannot run this graph, so the import is not checked against it"
            )
            return
        theirs = {
            k: np.array([_one_pattern(row[place], network.layers[k].units) for row in rows])
            for place, k in enumerate(walked.taps)
        }
        is_finite = np.all(
            [np.isfinite(values.astype(np.float64)).all(axis=1) for values in theirs.values()], 0
        )
        if not is_finite.any():
            raise InputError("ONNX's reference evaluator gives NaN or infinity on every seeded row")
        x, theirs = x[is_finite], {k: values[is_finite] for k, values in theirs.items()}
        float_error = _HALF_ERROR if has_half_precision(model) else _FLOAT_ERROR
        if isinstance(network, FixedNetwork):
            _compare_fixed(network, x, theirs, gaps, float_error)
        else:
            _compare_float(network, x, theirs[network.last].astype(np.float64), float_error)


def has_half_precision(model: onnx.ModelProto) -> bool:
    types = [port.type.tensor_type.elem_type for port in (*model.graph.input, *model.graph.output)]
    return any(each in (onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16) for each in types)
