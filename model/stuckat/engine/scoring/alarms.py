"""Which wrong decisions self-check lets pass in their own inference.

A fault of a bias, a node or an output stage does harm only by changing a unit's result, which the checker compares
whole. A bad weight or stored value shows only in sums of products, and so passes where it moves each of those by a
multiple of the modulus. Faults that change many weights are left to the golden model.
"""

from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.changes import ChangeKind, Changes
from stuckat.spec.checker import residue
from stuckat.spec.sites.catalog import INPUT


class MissedAlarms:
    """For the faults of these blocks, once they have their ids."""

    def __init__(self, baseline: Baseline, blocks: Sequence[Changes]) -> None:
        self._baseline = baseline
        self._blocks = blocks

    def _of_weights(self, changes: Changes, rows: Array, columns: Array, patterns: Array) -> Array:
        baseline, k = self._baseline, changes.block.layer
        inputs = baseline.network.inputs
        sources = baseline.network.sources(k).start + changes.places[rows] % changes.block.shape[1]
        is_input = sources < inputs
        values = np.empty(len(rows), np.int64)
        values[is_input] = baseline.x[patterns[is_input], sources[is_input]]
        values[~is_input] = baseline.trace.hidden[patterns[~is_input], sources[~is_input] - inputs]
        moves = residue(changes.amounts[rows, columns]) * residue(values - baseline.zero_point(k - 1))
        return np.asarray(residue(moves) == 0)

    def _of_values(self, changes: Changes, rows: Array) -> Array:
        """A bad bit moves a value by a power of two, so only weights that are all such multiples can hide it."""
        network = self._baseline.network
        is_seen = np.zeros(network.inputs + network.first_unit[-1], np.bool_)
        for k, layer in enumerate(self._baseline.layers):
            is_seen[network.sources(k)] |= residue(layer.weights).any(axis=0)
        block = changes.block
        first = 0 if block.site is INPUT else network.inputs + network.first_unit[block.layer]
        return np.asarray(~is_seen[first + changes.places[rows]])

    def __call__(self, fault_ids: Array, patterns: Array) -> Array:
        """For each fault and its pattern: whether no alarm would rise, given that a decision is wrong."""
        is_missed = np.zeros(len(fault_ids), np.bool_)
        for changes in self._blocks:
            offsets = fault_ids.astype(np.int64) - changes.first_id
            chosen = np.flatnonzero((offsets >= 0) & (offsets < changes.amounts.size))
            rows, columns = np.divmod(offsets[chosen], changes.amounts.shape[1])
            if changes.kind is ChangeKind.WEIGHT:
                is_missed[chosen] = self._of_weights(changes, rows, columns, patterns[chosen])
            elif changes.kind is ChangeKind.VALUE_BIT:
                is_missed[chosen] = self._of_values(changes, rows)
        return is_missed
