"""Output stages for a straight line: a narrowing, or a `Scale` of a multiplier, a shift and an offset."""

from dataclasses import replace

import numpy as np

from stuckat.errors import InputError
from stuckat.formats.onnx.layer_draft import FittedLayer, LayerDraft
from stuckat.formats.onnx.pointwise import ROUNDINGS, ClampedLine, Ops, Quantizer
from stuckat.formats.onnx.staircase import Deviation, Staircase
from stuckat.spec.fixedpoint.activations import Clamp, activation_name
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.rounding import Rounding
from stuckat.spec.fixedpoint.stages import Rescaling

RARE = 1e-3  # below this share of differing accumulator values, thresholds are not worth their size
_MIN_MULTIPLIER_BITS = 8
_MAX_MULTIPLIER_BITS = 30
_MAX_OFFSET_BITS = 60
_NO_LIMIT = 1 << 61


def _simplified(scale: Scale) -> Scale:
    """Without common factors of two, and with one entry where the units agree."""
    multiplier, shift, offset = np.broadcast_arrays(scale.multiplier, scale.shift, scale.offset)
    set_bits = multiplier | offset | 1 << shift
    trailing_zeros = np.log2(set_bits & -set_bits).astype(np.int64)
    parts = (multiplier >> trailing_zeros, shift - trailing_zeros, offset >> trailing_zeros)
    multiplier, shift, offset = (part if np.ptp(part) else part[:1] for part in parts)
    return Scale(multiplier, shift, offset, scale.rounding)


def _scale_of(line: ClampedLine, acc_bound: int, rounding: str) -> Scale:
    """With the longest multipliers that keep every product inside 63 bits."""
    multiplier_bits = min(_MAX_MULTIPLIER_BITS, 62 - acc_bound.bit_length())
    _, gain_bits = np.frexp(line.gain)
    _, offset_bits = np.frexp(np.abs(line.offset) + 1)
    shift = np.minimum(multiplier_bits - gain_bits, _MAX_OFFSET_BITS - offset_bits).astype(np.int64)
    if shift.min() < 0 or multiplier_bits < _MIN_MULTIPLIER_BITS:
        raise InputError(
            "its sums are too wide to be scaled in 64 bits; use narrower words or --input-format"
        )
    multiplier = np.rint(np.ldexp(line.gain, shift)).astype(np.int64)
    offset = np.rint(np.ldexp(line.offset, shift)).astype(np.int64)
    if ROUNDINGS[rounding].is_ceiling:
        offset += (1 << shift) - 1
    return Scale(multiplier, shift, offset, ROUNDINGS[rounding].in_scale)


def _with_edges_aligned(scale: Scale, source: Staircase, zero: int) -> Scale:
    """Move a unit's offset, wherever some offset puts all its edges exactly on the source's."""
    one = 1 << scale.shift
    half = 0 if scale.rounding is Rounding.FLOOR else one >> 1
    is_reachable = np.abs(source.edges) < source.bound
    level_starts = np.where(is_reachable, source.levels - zero, 0) * one - half
    edges = source.edges.clip(-source.bound, source.bound)
    acc_at_level = np.where(source.falling, edges - 1, edges)
    exact_offsets = level_starts - acc_at_level * scale.multiplier
    least = np.where(is_reachable, exact_offsets + 1, -_NO_LIMIT).max(axis=0)
    most = np.where(is_reachable, exact_offsets + np.abs(scale.multiplier) - 1, _NO_LIMIT).min(axis=0)
    return replace(scale, offset=np.where(least <= most, np.clip(scale.offset, least, most), scale.offset))


def fit_scale(
    line: ClampedLine, source: Staircase, rounding: str, zero: int, bounds: tuple[int, int]
) -> tuple[Scale, Deviation]:
    """The scale that comes closest to the source. `line` gives raw integers less `zero`."""
    scale = _scale_of(line, source.bound, rounding)
    deviation = source.deviation_of(Rescaling(scale, zero, bounds))
    if deviation.edge_error == 1:
        aligned = _with_edges_aligned(scale, source, zero)
        aligned_deviation = source.deviation_of(Rescaling(aligned, zero, bounds))
        if aligned_deviation < deviation:
            return _simplified(aligned), aligned_deviation
    return _simplified(scale), deviation


def raw_bounds(line: ClampedLine, quantizer: Quantizer) -> tuple[int, int]:
    """The least and the greatest raw integer that the quantiser makes of any unit's line."""
    low, high = quantizer.raw(np.array([line.low.min(), line.high.max()])).tolist()
    return low, high


def _clamp_name(ops: Ops, format: Format, bounds: tuple[int, int]) -> str:
    """An activation that keeps the outputs within these raw bounds. The file's own is preferred."""
    for clamp in (*reversed(ops), Clamp()):
        if isinstance(clamp, Clamp) and tuple(format.raw([clamp.low, clamp.high]).tolist()) == bounds:
            return activation_name(clamp)
    low, high = format.real(bounds).tolist()
    return activation_name(Clamp(low, max(high, low + format.step / 4)))  # a clamp's bounds must differ


def is_plain_shift(draft: LayerDraft, line: ClampedLine, quantizer: Quantizer) -> bool:
    """Whether the line and then the quantiser only move the binary point."""
    format = quantizer.format
    scales = {draft.layer.weight_format.scale, draft.product.source_format.scale, format.scale}
    if scales != {1} or format.zero or quantizer.rounding != "ROUND":
        return False
    in_steps = line.in_steps_of(quantizer)
    return bool((in_steps.gain == 2.0 ** (format.frac - draft.acc_frac)).all() and not in_steps.offset.any())


def fit_line(draft: LayerDraft, ops: Ops, quantizer: Quantizer, source: Staircase | None) -> FittedLayer:
    """A narrowing or a scale. `source` is None where the file does not round, so that nothing can deviate."""
    line = draft.line(ops)
    bounds = raw_bounds(line, quantizer)
    activation = _clamp_name(ops, quantizer.format, bounds)
    if is_plain_shift(draft, line, quantizer):
        network = draft.with_stage(output_format=quantizer.format, activation=activation)
        deviation = source.deviation_of(network.stages[0]) if source else Deviation()
        if deviation.share < RARE:
            return FittedLayer(network.layers[0], deviation)
    in_steps = line.in_steps_of(quantizer)
    if source:
        scale, deviation = fit_scale(in_steps, source, quantizer.rounding, quantizer.format.zero, bounds)
    else:
        scale = _simplified(_scale_of(in_steps, draft.acc_bound, quantizer.rounding))
        deviation = Deviation()
    network = draft.with_stage(scale, output_format=quantizer.format, activation=activation)
    return FittedLayer(network.layers[0], deviation)
