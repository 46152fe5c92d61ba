"""Choosing the simplest output stage that equals the steps from a layer's accumulators to its outputs."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.fixedpoint.activations import Activation, Clamp, Elu, Gated, Squash, activation_name
from stuckat.fixedpoint.formats import MAX_BITS, MIN_BITS, Encoding, Format
from stuckat.fixedpoint.rounding import ScaleRounding
from stuckat.fixedpoint.stages import MAX_LEVELS, MAX_TABLE_SIZE, Rescaling, Scale, Table
from stuckat.networks.fixed import FixedLayer
from stuckat.readers.onnx.chain import Affine, Line, Quantizer, Step, is_curved, through
from stuckat.readers.onnx.registers import Sums
from stuckat.readers.onnx.staircase import Gap, Staircase

log = logging.getLogger(__name__)
FEW_LEVELS = 16  # up to here, thresholds cost no more than a multiplier
RARE = 1e-3  # a share of differing accumulator values for which thresholds are not worth their size
FINE_FRAC = 20  # scores get at least this many fraction bits, if only a fault can saturate them
_SQUASH_BINS = Format(15, 11)
_SCALE_ROUNDINGS = {
    **dict.fromkeys(("FLOOR", "DOWN", "CEIL", "UP"), ScaleRounding.FLOOR),
    "HALF_UP": ScaleRounding.HALF_UP,
}


class _Fit(NamedTuple):
    layer: FixedLayer
    gap: Gap


def _staircase(sums: Sums, steps: Sequence[Step], end: Quantizer) -> Staircase:
    return Staircase(lambda acc: end.raw(sums.values(steps, acc)), end.format, sums.layer.units, sums.bound)


def _name(steps: Sequence[Step]) -> str:
    """Of the curve that ends the steps, which also sets the level of a `sign` decision."""
    last = next((step for step in reversed(steps) if not isinstance(step, Quantizer)), None)
    return activation_name(last) if isinstance(last, Activation) else "linear"


def _compact(scale: Scale) -> Scale:
    """Without common factors of two, and with one entry where the units agree."""
    multiplier, shift, offset = np.broadcast_arrays(scale.multiplier, scale.shift, scale.offset)
    bits = multiplier | offset | 1 << shift
    spare = np.log2(bits & -bits).astype(np.int64)
    parts = (multiplier >> spare, shift - spare, offset >> spare)
    return Scale(*(part if np.ptp(part) else part[:1] for part in parts), rounding=scale.rounding)


def _scale(line: Line, bound: int, rounding: str) -> Scale:
    """With the longest multipliers that keep every product inside 63 bits."""
    length = min(30, 62 - bound.bit_length())
    shift = np.minimum(length - np.frexp(line.gain)[1], 60 - np.frexp(np.abs(line.offset) + 1)[1]).astype(
        np.int64
    )
    if shift.min() < 0 or length < 8:
        raise InputError(
            "its sums are too wide to be scaled in 64 bits; use narrower words or --input-format"
        )
    multiplier, offset = (
        np.rint(np.ldexp(part, shift)).astype(np.int64) for part in (line.gain, line.offset)
    )
    offset += ((1 << shift) - 1) * (rounding in ("CEIL", "UP"))
    return Scale(multiplier, shift, offset, _SCALE_ROUNDINGS.get(rounding, ScaleRounding.HALF_EVEN))


def _nudged(scale: Scale, stairs: Staircase, zero: int) -> Scale:
    """With offsets that put each of a unit's steps where the source has it, for the units that have such."""
    unit = 1 << scale.shift
    edges, wanted = stairs.edges.clip(-stairs.bound, stairs.bound), stairs.levels - zero
    inside = np.abs(stairs.edges) < stairs.bound
    rise = np.where(inside, wanted, 0) * unit - (scale.rounding is not ScaleRounding.FLOOR) * (unit >> 1)
    needed = rise - (edges - stairs.falling) * scale.multiplier  # for the first accumulator at the level
    least = np.where(inside, needed + 1, -(1 << 61)).max(axis=0)
    most = np.where(inside, needed + np.abs(scale.multiplier) - 1, 1 << 61).min(axis=0)
    return replace(scale, offset=np.where(least <= most, np.clip(scale.offset, least, most), scale.offset))


def _rescaling(
    line: Line, stairs: Staircase, rounding: str, zero: int, bounds: tuple[int, int]
) -> tuple[Scale, Gap]:
    """`line` gives raw integers less `zero`."""
    scale = _scale(line, stairs.bound, rounding)
    gap = stairs.gap(Rescaling(scale, zero, bounds))
    if gap.moved == 1:
        nudged = _nudged(scale, stairs, zero)
        if (smaller := stairs.gap(Rescaling(nudged, zero, bounds))) < gap:
            scale, gap = nudged, smaller
    return _compact(scale), gap


def _raw_bounds(line: Line, end: Quantizer) -> tuple[int, int]:
    """The least and greatest output of any unit, for a line in the reals that `end` takes."""
    low, high = end.raw(np.array([line.low.min(), line.high.max()])).tolist()
    return low, high


def _clamp(steps: Sequence[Step], format: Format, bounds: tuple[int, int]) -> str:
    """An activation that holds the outputs within those raw bounds: the file's own, if it does."""
    low, high = format.real(bounds).tolist()
    known = [step for step in steps[::-1] if isinstance(step, Clamp)] + [Clamp()]
    own = next((c for c in known if tuple(format.raw([c.low, c.high]).tolist()) == bounds), None)
    return activation_name(own or Clamp(low, max(high, low + format.step / 4)))


def _is_shift(sums: Sums, line: Line, end: Quantizer) -> bool:
    """Whether a line in the steps of `end` only moves the binary point."""
    scales = {sums.layer.weight_format.scale, sums.product.source.scale, end.format.scale}
    moved = 2.0 ** (end.format.frac - sums.bare.accumulator_frac(0))
    is_plain = scales == {1} and not end.format.zero and end.rounding == "ROUND"
    return bool(is_plain and (line.gain == moved).all() and not line.offset.any())


def _straight(sums: Sums, steps: Sequence[Step], end: Quantizer, stairs: Staircase | None) -> _Fit:
    """A narrowing or a scale. Without `stairs`, the source does not round, and there is nothing to compare."""
    reals = sums.line(steps)
    line, bounds = reals.in_steps_of(end), _raw_bounds(reals, end)
    fields = {"output_format": end.format, "activation": _clamp(steps, end.format, bounds)}
    if _is_shift(sums, line, end):
        alone = sums.alone(**fields)
        if (gap := stairs.gap(alone.stages[0]) if stairs else Gap()).share < RARE:
            return _Fit(alone.layers[0], gap)
    if stairs:
        scale, gap = _rescaling(line, stairs, end.rounding, end.format.zero, bounds)
    else:
        scale, gap = _compact(_scale(line, sums.bound, end.rounding)), Gap()
    return _Fit(sums.alone(scale=scale, **fields).layers[0], gap)


def _tabled(sums: Sums, steps: Sequence[Step], place: int, end: Quantizer, name: str) -> _Fit:
    """A scale up to the quantiser at `place`, and a table of what follows it."""
    index = steps[place]
    assert isinstance(index, Quantizer)
    size, first = 1 << index.format.bits, index.format.word_range[0]
    middle, reals = first + size // 2, sums.line(steps[:place])
    bounds = _raw_bounds(reals, index)
    line = reals.in_steps_of(index).times(1, index.format.zero - middle)
    scale, gap = _rescaling(line, _staircase(sums, steps[:place], index), index.rounding, middle, bounds)
    inputs = index.format.real(np.arange(first, first + size).clip(*bounds)).astype(sums.precision)
    tail = [step.of_units(np.array([0])) if isinstance(step, Affine) else step for step in steps[place + 1 :]]
    entries = end.raw(through(tail, inputs))
    table = Table(index.format.frac, entries)
    alone = sums.alone(scale=scale, table=table, output_format=end.format, activation=name)
    return _Fit(alone.layers[0], gap._replace(largest=gap.largest * int(np.abs(np.diff(entries)).max())))


def _index_place(steps: Sequence[Step]) -> int | None:
    """The first quantiser with no curve before it, and the same steps for every unit after it."""
    for place, step in enumerate(steps):
        if is_curved(step):
            break
        if (
            isinstance(step, Quantizer)
            and 2 < step.format.levels <= MAX_TABLE_SIZE
            and _are_uniform(steps[place:])
        ):
            return place
    return None


def _are_uniform(steps: Sequence[Step]) -> bool:
    return all(step.is_uniform for step in steps if isinstance(step, Affine))


def _largest(line: Line, reach: Array | int) -> float:
    ends = [np.clip(line.offset + sign * line.gain * reach, line.low, line.high) for sign in (-1, 1)]
    return float(np.abs(ends).max())


def _binned(sums: Sums, steps: Sequence[Step], end: Callable[[Array], Quantizer]) -> FixedLayer:
    """A table for a curve whose input the file does not quantise. `end` is given the table's real values."""
    place = next(n for n, step in enumerate(steps) if is_curved(step))
    if not _are_uniform(steps[place:]):
        raise InputError(
            "its units are scaled apart after a curve, and share one table; move that step before it"
        )
    reach = _largest(sums.line(steps[:place]), sums.reach)
    bins = _SQUASH_BINS if isinstance(steps[place], Squash) else Format.fit(16, [-reach, reach])
    # Bins that end at their upper edge keep zero, and no more, on the low side of a `sign` decision.
    tail = [Affine(np.ones(1), np.full(1, -bins.step / 2)), *steps[place:]]
    outputs = through(tail, bins.real(np.arange(bins.min, bins.max + 1))[:, None][:: 1 << 6])
    log.info(
        "layer %d's curve has a float input; here it is a table of %d bins of %g, within +-%g",
        *(sums.k, bins.levels, bins.step, -bins.min * bins.step),
    )
    binned = [*steps[:place], Quantizer.into(bins, "CEIL"), *tail]
    return _tabled(sums, binned, place, end(outputs), _name(steps)).layer


def _candidates(sums: Sums, steps: Sequence[Step], end: Quantizer, stairs: Staircase) -> Iterator[_Fit]:
    if not any(map(is_curved, steps)):
        yield _straight(sums, steps, end, stairs)
    if (place := _index_place(steps)) is not None:
        yield _tabled(sums, steps, place, end, _name(steps))


def _reported(sums: Sums, fit: _Fit) -> FixedLayer:
    if fit.gap.share:
        log.log(
            logging.INFO if fit.gap.share < RARE or fit.gap.largest == 1 else logging.WARNING,
            "layer %d's integer stage differs from the source's float arithmetic on about 1 in %s "
            "unsaturated accumulator values, by up to %d output step(s)",
            *(sums.k, f"{1 / fit.gap.share:,.0f}", fit.gap.largest),
        )
    return fit.layer


def _quantized(sums: Sums, steps: Sequence[Step], end: Quantizer) -> FixedLayer:
    stairs, levels = _staircase(sums, steps, end), end.format.levels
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
        fields = {"output_format": end.format, "activation": _name(steps)}
        return sums.alone(thresholds=stairs.thresholds(), **fields).layers[0]
    if fits:
        return _reported(sums, min(fits, key=lambda fit: fit.gap))
    return _binned(sums, steps, lambda _: end)


def _scores_format(sums: Sums) -> Format:
    """For outputs that the file leaves in float: exact if it can be, and otherwise as fine as 32 bits allow."""
    line, frac = sums.line(sums.steps), sums.bare.accumulator_frac(0)
    exact = Format(max(min(sums.bare.accumulator_bits(0), MAX_BITS), MIN_BITS), frac)
    if sums.bound <= -exact.min and _is_shift(sums, line.in_steps_of(end := Quantizer.into(exact)), end):
        return exact
    any_fault, no_fault = (Format.fit(MAX_BITS, [_largest(line, r)]).frac for r in (sums.bound, sums.reach))
    return Format(MAX_BITS, max(any_fault, min(no_fault, FINE_FRAC)))


def _table_end(outputs: Array) -> Quantizer:
    return Quantizer.into(Format(MAX_BITS, MAX_BITS - 2 - math.frexp(float(np.abs(outputs).max()))[1]))


def fitted(sums: Sums) -> FixedLayer:
    steps = sums.steps
    if steps and isinstance(end := steps[-1], Quantizer):
        return _quantized(sums, steps[:-1], end)
    if (place := _index_place(steps)) is not None:
        ends = sums.values(steps, np.outer([-1, 1], np.full(sums.layer.units, sums.bound)))
        return _reported(sums, _tabled(sums, steps, place, _table_end(np.append(ends, 1)), _name(steps)))
    if any(isinstance(step, Quantizer) for step in steps):
        raise InputError(
            "the last quantiser is followed by float steps that no table can hold; end the graph at it"
        )
    if any(map(is_curved, steps)):
        return _binned(sums, steps, _table_end)
    return _straight(sums, steps, Quantizer.into(_scores_format(sums)), None).layer


def keeps_order(sums: Sums) -> bool:
    """Whether the accumulators give the same `argmax` and `sign` as the values after the steps."""
    steps = sums.steps[:-1] if sums.steps and isinstance(sums.steps[-1], Squash) else sums.steps
    line = sums.line(steps)
    is_affine = all(isinstance(step, Affine) for step in steps)
    return bool(is_affine and line.gain[0] > 0 and not np.ptp(line.gain) and not line.offset.any())
