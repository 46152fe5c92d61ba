"""The cases of faults on a node, an input, a threshold, a scale, a zero point or a table entry.

A fault gets a case on each pattern where it changes a value. Nothing is pruned or merged: a unit has so few of these
faults that a proof would cost as much as their cases.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import UnitRuns
from stuckat.engine.baseline import Baseline
from stuckat.engine.changes import ChangeKind, Changes, bit_masks
from stuckat.engine.kernels import kernel
from stuckat.engine.propagation import Cases
from stuckat.spec.signals import Signal
from stuckat.spec.sites.catalog import SCALES
from stuckat.spec.sites.values import ValueSite

_BATCH_VALUES = 1 << 16
_MOST_PATTERNS = 1 << 10  # in a batch


class TableCases(NamedTuple):
    """In case n, the fault `fault_ids[n]` gives the whole layer the `outputs[:, n]` on the pattern `patterns[n]`."""

    fault_ids: Array
    patterns: Array
    outputs: Array


def passed_on(baseline: Baseline, k: int, units: Array, sums: Array) -> Array:
    """From `sums[n, ...]` of `units[n]`, in place: a hidden layer's outputs, or the last layer's accumulators."""
    if k < baseline.network.last:
        baseline.stages[k].apply(sums, UnitRuns.of_rows(sums, units))
    else:
        baseline.stages[k].wrap(sums)
    return sums


def _with_bad_bits(baseline: Baseline, changes: Changes, before: Array) -> Array:
    block = changes.block
    assert isinstance(block.site, ValueSite)
    registers = block.site.words(baseline.design, block.layer).registers
    format = registers.format
    keep, flip = (masks[changes.effects, None] for masks in bit_masks(block.effects))
    words = registers.encode(before.astype(np.int64) + format.zero)
    is_wrong = words & keep ^ flip != words
    return format.of_word(words ^ is_wrong * changes.amounts[:, :, None]) - format.zero


def _with_bad_scales(baseline: Baseline, k: int, changes: Changes, patterns: slice) -> Array:
    """By a stage that has a unit for each fault."""
    design = baseline.design
    units = changes.units.repeat(changes.amounts.shape[1])
    scales = {site.read_as: site.stored(design, k)[units] for site in SCALES if site.has_words(design, k)}
    scales[changes.block.site.signal(design, k)] = changes.amounts.reshape(-1)
    stage = baseline.network.stages[k].with_memories(scales.get)
    outputs = stage(baseline.golden_accumulators(k)[patterns, units]) - baseline.zero_point(k)
    return outputs.T.reshape(*changes.amounts.shape, -1)


def _with_bad_zero_points(baseline: Baseline, k: int, changes: Changes, patterns: slice) -> Array:
    """Every weight of the unit moves the other way."""
    acc = baseline.golden_accumulators(k)[patterns, changes.units].T[:, None]
    sums = acc - changes.amounts[:, :, None] * baseline.source_totals[k][patterns]
    return passed_on(baseline, k, changes.units, np.ascontiguousarray(sums, baseline.acc_dtype))


def _faulty_values(baseline: Baseline, k: int, changes: Changes, before: Array, patterns: slice) -> Array:
    """`[place, effect, pattern]`, from the fault-free values `before[place, 1, pattern]` of each place's unit."""
    amounts = changes.amounts[:, :, None]
    if changes.kind is ChangeKind.NODE_LEVEL:  # a last layer's level is an accumulator, with no zero point
        return amounts - baseline.zero_point(k) if k < baseline.network.last else amounts
    if changes.kind is ChangeKind.VALUE_BIT:
        return _with_bad_bits(baseline, changes, before)
    if changes.kind is ChangeKind.SCALE:
        return _with_bad_scales(baseline, k, changes, patterns)
    if changes.kind is ChangeKind.ZERO_POINT:
        return _with_bad_zero_points(baseline, k, changes, patterns)
    format = baseline.design.fixed.layers[k].output_format
    thresholds = baseline.design.fixed.layers[k].thresholds
    assert thresholds is not None
    acc = baseline.golden_accumulators(k)[patterns, changes.units].T[:, None]
    fault_free = thresholds.values.reshape(-1)[changes.places, None, None]
    more_reached = (acc >= amounts).astype(np.int64) - (acc >= fault_free)
    strides = np.where(thresholds.falling[changes.units], -format.stride, format.stride)
    return np.asarray(before + more_reached * strides[:, None, None])


@kernel
def _find_cases(
    before: Array, after: Array, units: Array, first_pattern: int, cells: Array, out: Cases
) -> int:
    """Make a case of each `after[place, effect, pattern]` that differs from `before`. Returns how many.

    `cells` gets their flat `[place, effect]`. A pattern's cases follow each other, and so can share a vector later.
    """
    places, effects, patterns = after.shape
    count = np.uint64(0)
    for place in range(places):
        unit = units[place]
        for n in range(patterns):
            fault_free = before[place, 0, n]
            for effect in range(effects):
                value = after[place, effect, n]
                cells[count] = place * effects + effect
                out.units[count], out.patterns[count], out.values[count] = unit, first_pattern + n, value
                count += np.uint64(value != fault_free)  # or else it is overwritten, which needs no branch
    return int(np.int64(count))


def value_cases(
    baseline: Baseline, k: int, changes: Changes, fault_free: Array
) -> Iterator[tuple[Array, Cases]]:
    """Batches of fault ids, each with its own case: wherever it changes its unit's `fault_free[unit, pattern]`."""
    if changes.kind is ChangeKind.VALUE_BIT and not changes.amounts.any():  # the decoder corrects them all
        return
    width = min(len(baseline.x), _MOST_PATTERNS)
    for part in changes.in_parts(max(_BATCH_VALUES // (width * changes.amounts.shape[1]), 1)):
        for start in range(0, len(baseline.x), width):
            patterns = slice(start, start + width)
            before = np.ascontiguousarray(fault_free[part.units, None, patterns])
            after = np.empty((*part.amounts.shape, before.shape[2]), baseline.acc_dtype)
            after[:] = _faulty_values(baseline, k, part, before, patterns)
            cells, case_units, case_patterns = np.empty((3, after.size), np.uint32)
            cases = Cases(case_units, case_patterns, np.empty(after.size, after.dtype))
            count = _find_cases(before, after, part.units, start, cells, cases)
            yield part.first_id + cells[:count], cases.take(slice(count))


def table_cases(baseline: Baseline, k: int, changes: Changes, fault_free: Array) -> Iterator[TableCases]:
    """A faulty entry changes every unit whose accumulator falls in its bin, so a case has all the layer's outputs."""
    numbers = np.arange(changes.block.places)
    entry_of = baseline.network.stages[k].with_memories({Signal.TABLE: numbers}.get)
    entries = np.ascontiguousarray(entry_of(baseline.golden_accumulators(k)).T)  # [unit, pattern]
    count = len(baseline.x)
    read_entries, reading_patterns = np.divmod(np.unique(entries * count + np.arange(count)), count)

    # Each fault has a run of cases: one for each pattern that reads its entry.
    rows, columns = np.nonzero(changes.amounts)
    starts, stops = np.searchsorted(read_entries, [changes.places[rows], changes.places[rows] + 1])
    ends_of_runs = np.cumsum(stops - starts)
    total = int((stops - starts).sum())
    size = max(_BATCH_VALUES // len(fault_free), 1)
    for first in range(0, total, size):
        cases = np.arange(first, min(first + size, total))
        faults = ends_of_runs.searchsorted(cases, side="right")
        patterns = reading_patterns[stops[faults] - (ends_of_runs[faults] - cases)]
        row, column = rows[faults], columns[faults]
        outputs = fault_free.take(patterns, axis=1)
        outputs += (entries.take(patterns, axis=1) == changes.places[row]) * changes.amounts[row, column]
        yield TableCases(changes.fault_ids(row, column), patterns.astype(np.uint32), outputs)
