"""Choosing the simplest output stage that equals the steps from a layer's accumulators to its outputs."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from stuckat.formats.onnx.chain import Affine, Quantizer, Step, is_curved
from stuckat.formats.onnx.registers import Sums
from stuckat.formats.onnx.scales import RARE, Fit, is_shift, largest_value, staircase_of, straight
from stuckat.formats.onnx.staircase import Gap, Staircase
from stuckat.formats.onnx.tables import binned_curve, curve_name, holding, index_place, tabled
from stuckat.spec.fixedpoint.activations import Elu, Gated, SCurve
from stuckat.spec.fixedpoint.constants import MAX_LEVELS
from stuckat.spec.fixedpoint.formats import MAX_BITS, MIN_BITS, Encoding, Format

log = logging.getLogger(__name__)
FEW_LEVELS = 16  # up to here, thresholds cost no more than a multiplier
FINE_FRAC = 20  # scores get at least this many fraction bits, if only a fault can saturate them


def _candidates(sums: Sums, steps: Sequence[Step], end: Quantizer, stairs: Staircase) -> Iterator[Fit]:
    if not any(map(is_curved, steps)):
        yield straight(sums, steps, end, stairs)
    if (place := index_place(steps)) is not None:
        yield tabled(sums, steps, place, end, curve_name(steps))


def _reported(sums: Sums, fit: Fit) -> Fit:
    if fit.gap.share:
        log.log(
            logging.INFO if fit.gap.share < RARE or fit.gap.largest == 1 else logging.WARNING,
            "layer %d's integer stage differs from the source's float arithmetic on about 1 in %s "
            "unsaturated accumulator values, by up to %d output step(s)",
            *(sums.k, f"{1 / fit.gap.share:,.0f}", fit.gap.largest),
        )
    return fit


def _quantized(sums: Sums, steps: Sequence[Step], end: Quantizer) -> Fit:
    stairs, levels = staircase_of(sums, steps, end), end.format.levels
    turns = any(isinstance(step, Gated) or (isinstance(step, Elu) and step.alpha < 0) for step in steps)
    can_count = levels <= MAX_LEVELS and not turns
    is_normed = any(isinstance(step, Affine) and not step.is_bias and step.shift.any() for step in steps)
    fits = []
    if not (can_count and (end.format.encoding is Encoding.BIPOLAR or (is_normed and levels <= FEW_LEVELS))):
        for fit in _candidates(sums, steps, end, stairs):
            if not fit.gap.share or (levels > FEW_LEVELS and fit.gap.moved == 1 and fit.gap.share < RARE):
                return _reported(sums, fit)
            fits.append(fit)
    if can_count:
        fields = {"output_format": end.format, "activation": curve_name(steps)}
        return Fit(sums.alone(thresholds=stairs.thresholds(), **fields).layers[0], Gap())
    if fits:
        return _reported(sums, min(fits, key=lambda fit: fit.gap))
    return _reported(sums, binned_curve(sums, steps, end))


def _scores_format(sums: Sums) -> Format:
    """For outputs that the file leaves in float: exact if it can be, and otherwise as fine as 32 bits allow."""
    line, frac = sums.line(sums.steps), sums.bare.accumulator_frac(0)
    exact = Format(max(min(sums.bare.accumulator_bits(0), MAX_BITS), MIN_BITS), frac)
    if sums.bound <= -exact.min and is_shift(sums, line.in_steps_of(end := Quantizer.into(exact)), end):
        return exact
    any_fault, no_fault = (
        Format.fit(MAX_BITS, [largest_value(line, r)]).frac for r in (sums.bound, sums.reach)
    )
    return Format(MAX_BITS, max(any_fault, min(no_fault, FINE_FRAC)))


def has_overhang(steps: Sequence[Step]) -> bool:
    """Whether float steps follow the last quantiser, and no one stage can hold them and what goes before."""
    places = [place for place, step in enumerate(steps) if isinstance(step, Quantizer)]
    return bool(places) and places[-1] < len(steps) - 1 and index_place(steps) != places[0]


def fitted(sums: Sums) -> Fit:
    """For steps with no overhang."""
    steps = sums.steps
    if steps and isinstance(end := steps[-1], Quantizer):
        return _quantized(sums, steps[:-1], end)
    if (place := index_place(steps)) is not None:
        ends = sums.values(steps, np.outer([-1, 1], np.full(sums.layer.units, sums.bound)))
        return _reported(sums, tabled(sums, steps, place, holding(np.append(ends, 1)), curve_name(steps)))
    if any(map(is_curved, steps)):
        return binned_curve(sums, steps, None)
    return straight(sums, steps, Quantizer.into(_scores_format(sums)), None)


def keeps_order(sums: Sums) -> bool:
    """Whether the accumulators give the same `argmax` and `sign` as the values after the steps."""
    steps = sums.steps[:-1] if sums.steps and isinstance(sums.steps[-1], SCurve) else sums.steps
    line = sums.line(steps)
    is_affine = all(isinstance(step, Affine) for step in steps)
    return bool(is_affine and line.gain[0] > 0 and not np.ptp(line.gain) and not line.offset.any())
