"""Output stages that are a scale and then a table."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx.chain import Affine, Quantizer, Step, is_curved, through
from stuckat.formats.onnx.registers import Sums
from stuckat.formats.onnx.scales import Fit, largest_value, raw_bounds, rescaling, staircase_of
from stuckat.formats.onnx.staircase import Gap
from stuckat.spec.fixedpoint.activations import Activation, SCurve, activation_name
from stuckat.spec.fixedpoint.constants import MAX_TABLE_SIZE, Table
from stuckat.spec.fixedpoint.formats import MAX_BITS, Format

log = logging.getLogger(__name__)
_SQUASH_BINS = Format(15, 11)
_SAMPLE = 2048  # accumulator values of each unit


def curve_name(steps: Sequence[Step]) -> str:
    """Of the curve that ends the steps, which also sets the level of a `sign` decision."""
    last = next((step for step in reversed(steps) if not isinstance(step, Quantizer)), None)
    return activation_name(last) if isinstance(last, Activation) else "linear"


def _of_one_unit(steps: Sequence[Step]) -> list[Step]:
    return [step.of_units(np.array([0])) if isinstance(step, Affine) else step for step in steps]


def tabled(sums: Sums, steps: Sequence[Step], place: int, end: Quantizer, name: str) -> Fit:
    """A scale up to the quantiser at `place`, and a table of what follows it."""
    index = steps[place]
    assert isinstance(index, Quantizer)
    size, first = 1 << index.format.bits, index.format.word_range[0]
    middle, reals = first + size // 2, sums.line(steps[:place])
    bounds = raw_bounds(reals, index)
    line = reals.in_steps_of(index).times(1, index.format.zero - middle)
    scale, gap = rescaling(line, staircase_of(sums, steps[:place], index), index.rounding, middle, bounds)
    inputs = index.format.real(np.arange(first, first + size).clip(*bounds)).astype(sums.precision)
    entries = end.raw(through(_of_one_unit(steps[place + 1 :]), inputs))
    table = Table(index.format.frac, entries)
    alone = sums.alone(scale=scale, table=table, output_format=end.format, activation=name)
    return Fit(alone.layers[0], gap._replace(largest=gap.largest * int(np.abs(np.diff(entries)).max())))


def index_place(steps: Sequence[Step]) -> int | None:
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


def holding(outputs: Array) -> Quantizer:
    """For a table's values that the file leaves in float."""
    return Quantizer.into(Format(MAX_BITS, MAX_BITS - 2 - math.frexp(float(np.abs(outputs).max()))[1]))


def _bins(sums: Sums, head: Sequence[Step], tail: Sequence[Step], end: Quantizer | None) -> Format:
    """They span the inputs over which the outputs change."""
    if not end and isinstance(tail[0], SCurve):
        return _SQUASH_BINS
    reach = largest_value(sums.line(head), sums.bound if end else sums.reach)
    if end:
        probes = reach * np.exp2(-np.arange(1024) / 16)
        outputs = end.raw(through(tail, np.stack([-probes, probes])))
        reach = probes[max((outputs != outputs[:, :1]).any(axis=0).argmax() - 1, 0)]
    return Format.fit(16, [-reach, reach])


def binned_curve(sums: Sums, steps: Sequence[Step], end: Quantizer | None) -> Fit:
    """A table for a curve whose input the file does not quantise. Its gap is measured on a sample."""
    place = next(n for n, step in enumerate(steps) if is_curved(step))
    if not _are_uniform(steps[place:]):
        raise InputError(
            "its units are scaled apart after a curve, and share one table; scale them before it"
        )
    head, tail = steps[:place], _of_one_unit(steps[place:])
    bins = _bins(sums, head, tail, end)
    log.info(
        "layer %d's curve has a float input; here it is a table of %d bins of %g, within +-%g",
        *(sums.k, bins.levels, bins.step, -bins.min * bins.step),
    )
    # Bins that end at their upper edge keep zero, and no more, on the low side of a `sign` decision.
    binned = [*head, Quantizer.into(bins, "CEIL"), Affine(np.ones(1), np.full(1, -bins.step / 2)), *tail]
    output = end or holding(through(tail, bins.real(np.arange(bins.min, bins.max + 1))))
    layer = tabled(sums, binned, place, output, curve_name(steps)).layer
    if not end:
        return Fit(layer, Gap())
    line, stage = sums.line(head), replace(sums.bare, layers=[layer]).stages[0]
    inputs = np.random.default_rng(0).uniform(bins.min, bins.max, (_SAMPLE, layer.units)) * bins.step
    acc = np.clip((inputs - line.offset) / np.where(line.gain, line.gain, 1), -sums.bound, sums.bound).astype(
        np.int64
    )
    errors = np.abs(stage(acc) - end.raw(sums.values(steps, acc)))
    return Fit(layer, Gap(float((errors > 0).mean()), largest=int(errors.max())))
