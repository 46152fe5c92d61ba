"""Faults that set a value directly: on nodes, stored bits, thresholds and table entries."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.changes import ChangeKind, Changes, bit_masks, change_kind
from stuckat.engine.downstream import Cases
from stuckat.faults.lists import FaultBlock
from stuckat.spec.fixedpoint.stages import Lookup, Thresholding

_VALUES = 1 << 16  # at a time


class Rewritten(NamedTuple):
    """In each case, a fault's cell gives the layer these `outputs[unit, case]` on a pattern."""

    cells: Array
    patterns: Array
    outputs: Array


def _levels(base: Baseline, k: int, block: FaultBlock, changes: Changes, before: Array, tile: slice) -> Array:
    return np.asarray(changes.by[:, :, None] - (base.zero(k) if k < base.network.last else 0))


def _bits(base: Baseline, k: int, block: FaultBlock, changes: Changes, before: Array, tile: slice) -> Array:
    format = base.design.fixed.source_format(k + 1)
    keep, flip = (masks[changes.effects, None] for masks in bit_masks(block.effects))
    words = format.word(before.astype(np.int64) + format.zero)
    return format.of_word(words & keep ^ flip) - format.zero


def _steps(base: Baseline, k: int, block: FaultBlock, changes: Changes, before: Array, tile: slice) -> Array:
    stage, units = base.network.stages[k], changes.places // block.shape[1]
    assert isinstance(stage, Thresholding)
    acc = base.trace.accumulators[tile, base.network.first_unit[k] + units].T[:, None]
    gained = (acc >= changes.by[:, :, None]) * 1 - (
        acc >= stage.words.reshape(-1)[changes.places, None, None]
    )
    return np.asarray(
        before + gained * np.where(stage.thresholds.falling[units], -1, 1)[:, None, None] * stage.stride
    )


#: From a unit's values `[place, 1, pattern]`, those under each effect.
_NEW_VALUES: dict[ChangeKind | None, Callable[[Baseline, int, FaultBlock, Changes, Array, slice], Array]] = {
    ChangeKind.NODE_LEVEL: _levels,
    ChangeKind.VALUE_BIT: _bits,
    ChangeKind.THRESHOLD: _steps,
}


def held_cases(
    base: Baseline, k: int, block: FaultBlock, changes: Changes, healthy: Array
) -> Iterator[tuple[Array, Cases]]:
    """Each fault and pattern on which the unit's `healthy[unit, pattern]` value changes, with the fault's cell."""
    units, width = changes.places // (block.places // block.shape[0]), max(_VALUES // changes.by.size, 1)
    for start in range(0, len(base.x), width):
        tile = slice(start, start + width)
        before = healthy[units, None, tile]
        after = _NEW_VALUES[change_kind(block)](base, k, block, changes, before, tile)
        moved = after != before
        places, effects, patterns = np.nonzero(moved)
        new = np.broadcast_to(after, moved.shape)[moved].astype(base.wide)
        cases = Cases(units[places].astype(np.uint32), (start + patterns).astype(np.uint32), new)
        yield places * changes.by.shape[1] + effects, cases


def rewritten_outputs(base: Baseline, k: int, changes: Changes, healthy: Array) -> Iterator[Rewritten]:
    """A table's entry serves every unit whose accumulator falls in its bin."""
    stage = base.network.stages[k]
    assert isinstance(stage, Lookup)
    entries, batch = (
        stage.rows(base.trace.accumulators[:, base.network.units_of(k)]).T,
        max(_VALUES // len(healthy), 1),
    )
    order = np.argsort(entries, axis=None, kind="stable")
    edges = np.searchsorted(entries.reshape(-1)[order], np.stack([changes.places, changes.places + 1]))
    for place in np.flatnonzero(edges[1] > edges[0]).tolist():
        readers = np.unique(order[edges[0, place] : edges[1, place]] % entries.shape[1])
        effects = np.flatnonzero(changes.by[place])
        which, patterns = effects.repeat(len(readers)), np.tile(readers, len(effects))
        for start in range(0, len(patterns), batch):
            own, some = which[start : start + batch], patterns[start : start + batch]
            moves = (entries[:, some] == changes.places[place]) * changes.by[place, own]
            outputs = np.ascontiguousarray(healthy[:, some] + moves, base.wide)
            yield Rewritten(place * changes.by.shape[1] + own, some.astype(np.uint32), outputs)
