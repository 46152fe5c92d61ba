"""Output stages that are a scale and then a table."""

import logging

import numpy as np

from stuckat.errors import InputError
from stuckat.formats.onnx.layer_draft import FittedLayer, LayerDraft
from stuckat.formats.onnx.pointwise import AffineOp, Ops, Quantizer, apply_ops, is_curved, ops_of_units
from stuckat.formats.onnx.scale_stages import fit_scale, raw_bounds
from stuckat.formats.onnx.staircase import Deviation
from stuckat.spec.fixedpoint.activations import Activation, SCurve, activation_name
from stuckat.spec.fixedpoint.constants import MAX_TABLE_SIZE, Table
from stuckat.spec.fixedpoint.formats import Format

log = logging.getLogger(__name__)
_S_CURVE_BINS = Format(15, 11)
_BIN_BITS = 16  # for any other curve
_SAMPLES = 2048  # accumulator values of each unit, on which a deviation is measured
_FIRST_UNIT = np.array([0])


def last_activation(ops: Ops) -> str:
    """The name of the activation that ends the operations. It also sets the level of a `sign` decision."""
    last = next((op for op in reversed(ops) if not isinstance(op, Quantizer)), None)
    return activation_name(last) if isinstance(last, Activation) else "linear"


def _are_uniform(ops: Ops) -> bool:
    return all(op.is_uniform for op in ops if isinstance(op, AffineOp))


def index_position(ops: Ops) -> int | None:
    """Where the first quantiser is that can index a table: no curve is before it, and all units agree after it."""
    for position, op in enumerate(ops):
        if is_curved(op):
            break
        can_index = isinstance(op, Quantizer) and 2 < op.format.levels <= MAX_TABLE_SIZE
        if can_index and _are_uniform(ops[position:]):
            return position
    return None


def fit_table(draft: LayerDraft, ops: Ops, position: int, output: Quantizer, activation: str) -> FittedLayer:
    """A scale up to the quantiser at `position`, and a table of all that follows it."""
    head = ops[:position]
    index, *tail = ops[position:]
    assert isinstance(index, Quantizer)
    size = 1 << index.format.bits
    first, _ = index.format.word_range
    middle = first + size // 2  # a table is laid evenly about zero
    line = draft.line(head)
    bounds = raw_bounds(line, index)
    centred = line.in_steps_of(index).affine(1, index.format.zero - middle)
    scale, deviation = fit_scale(centred, draft.staircase(head, index), index.rounding, middle, bounds)
    inputs = index.format.real(np.arange(first, first + size).clip(*bounds)).astype(draft.float_type)
    entries = output.raw(apply_ops(ops_of_units(tail, _FIRST_UNIT), inputs))
    table = Table(index.format.frac, entries)
    network = draft.with_stage(scale, table=table, output_format=output.format, activation=activation)
    steepest = int(np.abs(np.diff(entries)).max())
    return FittedLayer(network.layers[0], deviation._replace(output_error=deviation.output_error * steepest))


def _bin_format(draft: LayerDraft, head: Ops, tail: Ops, output: Quantizer | None) -> Format:
    """The bins span the inputs over which the outputs change."""
    if not output and isinstance(tail[0], SCurve):
        return _S_CURVE_BINS
    reach = draft.line(head).largest(draft.acc_bound if output else draft.fault_free_bounds)
    if output:
        probes = reach * np.exp2(-np.arange(1024) / 16)  # ever closer to zero
        outputs = output.raw(apply_ops(tail, np.stack([-probes, probes])))
        first_change = (outputs != outputs[:, :1]).any(axis=0).argmax()
        reach = probes[max(first_change - 1, 0)]
    return Format.fit(_BIN_BITS, [-reach, reach])


def fit_binned_curve(draft: LayerDraft, ops: Ops, output: Quantizer | None) -> FittedLayer:
    """A table for a curve whose input the file does not quantise. Its deviation is measured on a sample."""
    position = [is_curved(op) for op in ops].index(True)
    if not _are_uniform(ops[position:]):
        raise InputError(
            "its units are scaled apart after a curve, and share one table; scale them before it"
        )
    head = ops[:position]
    tail = ops_of_units(ops[position:], _FIRST_UNIT)
    bins = _bin_format(draft, head, tail, output)
    log.info(
        "layer %d's curve has a float input; here it is a table of %d bins of %g, within +-%g",
        *(draft.k, bins.levels, bins.step, -bins.min * bins.step),
    )
    # Bins that end at their upper edge keep zero, and no more, on the low side of a `sign` decision.
    to_bin_centre = AffineOp(np.ones(1), np.full(1, -bins.step / 2))
    binned = [*head, Quantizer.into(bins, "CEIL"), to_bin_centre, *tail]
    of_entries = output or Quantizer.holding(apply_ops(tail, bins.real(np.arange(bins.min, bins.max + 1))))
    layer = fit_table(draft, binned, position, of_entries, last_activation(ops)).layer
    if not output:
        return FittedLayer(layer)

    line = draft.line(head)
    inputs = np.random.default_rng(0).uniform(bins.min, bins.max, (_SAMPLES, layer.units)) * bins.step
    real_acc = (inputs - line.offset) / np.where(line.gain, line.gain, 1)
    acc = np.clip(real_acc, -draft.acc_bound, draft.acc_bound).astype(np.int64)
    errors = np.abs(draft.network_of(layer).activate(0, acc) - output.raw(draft.values(ops, acc)))
    return FittedLayer(layer, Deviation(float((errors > 0).mean()), output_error=int(errors.max())))
