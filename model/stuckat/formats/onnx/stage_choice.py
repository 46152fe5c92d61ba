"""Choosing the simplest output stage that equals the file's operations from accumulators to outputs."""

import logging
from collections.abc import Iterator

import numpy as np

from stuckat.formats.onnx.layer_draft import FittedLayer, LayerDraft
from stuckat.formats.onnx.pointwise import AffineOp, Ops, Quantizer, is_curved
from stuckat.formats.onnx.scale_stages import RARE, fit_line, is_plain_shift
from stuckat.formats.onnx.staircase import Staircase
from stuckat.formats.onnx.table_stages import fit_binned_curve, fit_table, index_position, last_activation
from stuckat.spec.fixedpoint.activations import Gated, SCurve
from stuckat.spec.fixedpoint.constants import MAX_LEVELS
from stuckat.spec.fixedpoint.formats import MAX_BITS, MIN_BITS, Encoding, Format

log = logging.getLogger(__name__)
FEW_LEVELS = 16  # up to here, thresholds cost no more than a multiplier
SCORE_FRAC = 20  # scores get at least this many fraction bits, if only a fault can saturate them


def _candidates(draft: LayerDraft, ops: Ops, output: Quantizer, source: Staircase) -> Iterator[FittedLayer]:
    """The stages without thresholds that may serve, simplest first."""
    if not any(map(is_curved, ops)):
        yield fit_line(draft, ops, output, source)
    if (position := index_position(ops)) is not None:
        yield fit_table(draft, ops, position, output, last_activation(ops))


def _fit_quantized_outputs(draft: LayerDraft, ops: Ops, output: Quantizer) -> FittedLayer:
    """Thresholds are always exact, but need a monotone curve, and are large unless the levels are few."""
    source = draft.staircase(ops, output)
    has_few_levels = output.format.levels <= FEW_LEVELS
    allows_thresholds = output.format.levels <= MAX_LEVELS and not any(isinstance(op, Gated) for op in ops)
    has_batch_norm = any(isinstance(op, AffineOp) and not op.is_bias and op.shift.any() for op in ops)
    prefers_thresholds = output.format.encoding is Encoding.BIPOLAR or (has_batch_norm and has_few_levels)
    inexact = []
    if not (allows_thresholds and prefers_thresholds):
        for fitted in _candidates(draft, ops, output, source):
            share, edge_error, _ = fitted.deviation
            if not share or (not has_few_levels and edge_error == 1 and share < RARE):
                return fitted
            inexact.append(fitted)
    if allows_thresholds:
        network = draft.with_stage(
            thresholds=source.thresholds(), output_format=output.format, activation=last_activation(ops)
        )
        return FittedLayer(network.layers[0])
    if inexact:
        return min(inexact, key=lambda fitted: fitted.deviation)
    return fit_binned_curve(draft, ops, output)


def _score_format(draft: LayerDraft) -> Format:
    """For outputs that the file leaves in float: exact if it can be, and otherwise as fine as 32 bits allow."""
    line = draft.line(draft.ops)
    exact = Format(max(min(draft.network.accumulator_bits(0), MAX_BITS), MIN_BITS), draft.acc_frac)
    if draft.acc_bound <= -exact.min and is_plain_shift(draft, line, Quantizer.into(exact)):
        return exact
    faulty_frac = Format.fit(MAX_BITS, [line.largest(draft.acc_bound)]).frac
    fault_free_frac = Format.fit(MAX_BITS, [line.largest(draft.fault_free_bounds)]).frac
    return Format(MAX_BITS, max(faulty_frac, min(fault_free_frac, SCORE_FRAC)))


def _fit_float_outputs(draft: LayerDraft) -> FittedLayer:
    ops = draft.ops
    if (position := index_position(ops)) is not None:
        extremes = draft.values(ops, np.outer([-1, 1], np.full(draft.layer.units, draft.acc_bound)))
        output = Quantizer.holding(np.append(extremes, 1))
        return fit_table(draft, ops, position, output, last_activation(ops))
    if any(map(is_curved, ops)):
        return fit_binned_curve(draft, ops, None)
    return fit_line(draft, ops, Quantizer.into(_score_format(draft)), None)


def fits_one_stage(ops: Ops) -> bool:
    """Float operations after the last quantiser need a table, which the first quantiser must index."""
    positions = [position for position, op in enumerate(ops) if isinstance(op, Quantizer)]
    return not positions or isinstance(ops[-1], Quantizer) or index_position(ops) == positions[0]


def fit_stage(draft: LayerDraft) -> FittedLayer:
    """The finished layer, for operations that pass `fits_one_stage`. Any deviation is logged."""
    if draft.ops and isinstance(output := draft.ops[-1], Quantizer):
        fitted = _fit_quantized_outputs(draft, draft.ops[:-1], output)
    else:
        fitted = _fit_float_outputs(draft)
    share, _, output_error = fitted.deviation
    if share:
        log.log(
            logging.INFO if share < RARE or output_error == 1 else logging.WARNING,
            "layer %d's integer stage differs from the source's float arithmetic on about 1 in %s "
            "unsaturated accumulator values, by up to %d output step(s)",
            *(draft.k, f"{1 / share:,.0f}", output_error),
        )
    return fitted


def can_decide_on_accumulators(draft: LayerDraft) -> bool:
    """Whether the accumulators give the same `argmax` and `sign` as the values after the operations."""
    ops = draft.ops[:-1] if draft.ops and isinstance(draft.ops[-1], SCurve) else draft.ops
    line = draft.line(ops)
    is_affine = all(isinstance(op, AffineOp) for op in ops)
    return bool(is_affine and line.gain[0] > 0 and not np.ptp(line.gain) and not line.offset.any())
