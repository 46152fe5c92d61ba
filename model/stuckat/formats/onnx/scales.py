"""Output stages that are a narrowing, or a multiplier, a shift and an offset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.chain import Line, Quantizer, Step
from stuckat.formats.onnx.registers import Sums
from stuckat.formats.onnx.staircase import Gap, Staircase
from stuckat.spec.fixedpoint.activations import Clamp, activation_name
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.rounding import Rounding
from stuckat.spec.fixedpoint.stages import Rescaling
from stuckat.spec.networks.fixed import FixedLayer

RARE = 1e-3  # a share of differing accumulator values for which thresholds are not worth their size
_SCALE_ROUNDINGS = {
    **dict.fromkeys(("FLOOR", "DOWN", "CEIL", "UP"), Rounding.FLOOR),
    "HALF_UP": Rounding.HALF_UP,
}


class Fit(NamedTuple):
    layer: FixedLayer
    gap: Gap


def staircase_of(sums: Sums, steps: Sequence[Step], end: Quantizer) -> Staircase:
    return Staircase(lambda acc: end.raw(sums.values(steps, acc)), end.format, sums.layer.units, sums.bound)


def largest_value(line: Line, reach: Array | int) -> float:
    ends = [np.clip(line.offset + sign * line.gain * reach, line.low, line.high) for sign in (-1, 1)]
    return float(np.abs(ends).max())


def _compact(scale: Scale) -> Scale:
    """Without common factors of two, and with one entry where the units agree."""
    multiplier, shift, offset = np.broadcast_arrays(scale.multiplier, scale.shift, scale.offset)
    bits = multiplier | offset | 1 << shift
    spare = np.log2(bits & -bits).astype(np.int64)
    parts = [part >> spare for part in (multiplier, offset)] + [shift - spare]
    multiplier, offset, shift = (part if np.ptp(part) else part[:1] for part in parts)
    return Scale(multiplier, shift, offset, scale.rounding)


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
    return Scale(multiplier, shift, offset, _SCALE_ROUNDINGS.get(rounding, Rounding.HALF_EVEN))


def _nudged(scale: Scale, stairs: Staircase, zero: int) -> Scale:
    """With offsets that put each of a unit's steps where the source has it, for the units that have such."""
    unit = 1 << scale.shift
    edges, wanted = stairs.edges.clip(-stairs.bound, stairs.bound), stairs.levels - zero
    inside = np.abs(stairs.edges) < stairs.bound
    rise = np.where(inside, wanted, 0) * unit - (scale.rounding is not Rounding.FLOOR) * (unit >> 1)
    needed = rise - (edges - stairs.falling) * scale.multiplier  # for the first accumulator at the level
    least = np.where(inside, needed + 1, -(1 << 61)).max(axis=0)
    most = np.where(inside, needed + np.abs(scale.multiplier) - 1, 1 << 61).min(axis=0)
    return replace(scale, offset=np.where(least <= most, np.clip(scale.offset, least, most), scale.offset))


def rescaling(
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


def raw_bounds(line: Line, end: Quantizer) -> tuple[int, int]:
    """The least and greatest output of any unit, for a line in the reals that `end` takes."""
    low, high = end.raw(np.array([line.low.min(), line.high.max()])).tolist()
    return low, high


def _clamp(steps: Sequence[Step], format: Format, bounds: tuple[int, int]) -> str:
    """An activation that holds the outputs within those raw bounds: the file's own, if it does."""
    low, high = format.real(bounds).tolist()
    known = [step for step in steps[::-1] if isinstance(step, Clamp)] + [Clamp()]
    own = next((c for c in known if tuple(format.raw([c.low, c.high]).tolist()) == bounds), None)
    return activation_name(own or Clamp(low, max(high, low + format.step / 4)))


def is_shift(sums: Sums, line: Line, end: Quantizer) -> bool:
    """Whether a line in the steps of `end` only moves the binary point."""
    scales = {sums.layer.weight_format.scale, sums.product.source.scale, end.format.scale}
    moved = 2.0 ** (end.format.frac - sums.bare.accumulator_frac(0))
    is_plain = scales == {1} and not end.format.zero and end.rounding == "ROUND"
    return bool(is_plain and (line.gain == moved).all() and not line.offset.any())


def straight(sums: Sums, steps: Sequence[Step], end: Quantizer, stairs: Staircase | None) -> Fit:
    """A narrowing or a scale. Without `stairs`, the source does not round, and there is nothing to compare."""
    reals = sums.line(steps)
    line, bounds = reals.in_steps_of(end), raw_bounds(reals, end)
    fields = {"output_format": end.format, "activation": _clamp(steps, end.format, bounds)}
    if is_shift(sums, line, end):
        alone = sums.alone(**fields)
        if (gap := stairs.gap(alone.stages[0]) if stairs else Gap()).share < RARE:
            return Fit(alone.layers[0], gap)
    if stairs:
        scale, gap = rescaling(line, stairs, end.rounding, end.format.zero, bounds)
    else:
        scale, gap = _compact(_scale(line, sums.bound, end.rounding)), Gap()
    return Fit(sums.alone(scale=scale, **fields).layers[0], gap)
