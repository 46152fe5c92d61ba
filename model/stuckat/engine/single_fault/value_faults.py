"""The cases of faults that set a value directly: on a node, an input, a threshold, a scale or a table entry.

Nothing is pruned or merged here. A fault gets a case on each pattern where it changes a value.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.changes import ChangeKind, Changes, bit_masks
from stuckat.engine.propagation import Cases
from stuckat.spec.signals import Signal
from stuckat.spec.sites.catalog import SCALES
from stuckat.spec.sites.values import ValueSite

_BATCH_VALUES = 1 << 16


class TableCases(NamedTuple):
    """In case n, the fault `fault_ids[n]` gives the whole layer the `outputs[:, n]` on the pattern `patterns[n]`."""

    fault_ids: Array
    patterns: Array
    outputs: Array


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


def _faulty_values(baseline: Baseline, k: int, changes: Changes, before: Array, patterns: slice) -> Array:
    """`[place, effect, pattern]`, from the fault-free values `before[place, 1, pattern]` of each place's unit."""
    amounts = changes.amounts[:, :, None]
    if changes.kind is ChangeKind.NODE_LEVEL:  # a last layer's level is an accumulator, with no zero point
        return amounts - baseline.zero_point(k) if k < baseline.network.last else amounts
    if changes.kind is ChangeKind.VALUE_BIT:
        return _with_bad_bits(baseline, changes, before)
    if changes.kind is ChangeKind.SCALE:
        return _with_bad_scales(baseline, k, changes, patterns)
    format = baseline.design.fixed.layers[k].output_format
    thresholds = baseline.design.fixed.layers[k].thresholds
    assert thresholds is not None
    acc = baseline.golden_accumulators(k)[patterns, changes.units].T[:, None]
    fault_free = thresholds.values.reshape(-1)[changes.places, None, None]
    more_reached = (acc >= amounts).astype(np.int64) - (acc >= fault_free)
    strides = np.where(thresholds.falling[changes.units], -format.stride, format.stride)
    return np.asarray(before + more_reached * strides[:, None, None])


def value_cases(
    baseline: Baseline, k: int, changes: Changes, fault_free: Array
) -> Iterator[tuple[Array, Cases]]:
    """Batches of fault ids, each with its own case: wherever it changes its unit's `fault_free[unit, pattern]`."""
    if changes.kind is ChangeKind.VALUE_BIT and not changes.amounts.any():  # the decoder corrects them all
        return
    width = max(_BATCH_VALUES // changes.amounts.size, 1)
    for start in range(0, len(baseline.x), width):
        patterns = slice(start, start + width)
        before = fault_free[changes.units, None, patterns]
        after = _faulty_values(baseline, k, changes, before, patterns)
        differs = after != before
        rows, columns, offsets = np.nonzero(differs)
        values = np.broadcast_to(after, differs.shape)[differs].astype(baseline.acc_dtype)
        cases = Cases(changes.units[rows].astype(np.uint32), (start + offsets).astype(np.uint32), values)
        yield changes.fault_ids(rows, columns), cases


def table_cases(baseline: Baseline, k: int, changes: Changes, fault_free: Array) -> Iterator[TableCases]:
    """A faulty entry changes every unit whose accumulator falls in its bin, so a case has all the layer's outputs."""
    numbers = np.arange(changes.block.places)
    entry_of = baseline.network.stages[k].with_memories({Signal.TABLE: numbers}.get)
    entries = entry_of(baseline.golden_accumulators(k)).T  # [unit, pattern]
    by_entry = np.argsort(entries, axis=None, kind="stable")
    sorted_entries = entries.reshape(-1)[by_entry]
    starts, stops = np.searchsorted(sorted_entries, [changes.places, changes.places + 1])
    size = max(_BATCH_VALUES // len(fault_free), 1)
    for row in np.flatnonzero(stops > starts).tolist():
        reading_patterns = np.unique(by_entry[starts[row] : stops[row]] % len(baseline.x))
        active_columns = np.flatnonzero(changes.amounts[row])
        all_columns = active_columns.repeat(len(reading_patterns))
        all_patterns = np.tile(reading_patterns, len(active_columns))
        for start in range(0, len(all_patterns), size):
            columns, patterns = all_columns[start : start + size], all_patterns[start : start + size]
            moves = np.where(entries[:, patterns] == changes.places[row], changes.amounts[row, columns], 0)
            outputs = np.ascontiguousarray(fault_free[:, patterns] + moves, baseline.acc_dtype)
            yield TableCases(changes.fault_ids(row, columns), patterns.astype(np.uint32), outputs)
