"""Which wrong decisions self-check lets pass in their own inference.

A fault of a bias, a node or an output stage does harm only by changing a unit's result, which the checker compares
whole. A bad weight or stored value shows only in sums of products, and so passes where it moves each of those by a
multiple of the modulus, which is prime. For a fault that changes many weights this gives an upper bound, which is
usually zero. The golden model settles the rest.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.changes import ChangeKind, Changes
from stuckat.engine.sparse_reads import ChangedWords
from stuckat.spec.checker import compared_sums, residue
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import INPUT


def _source_residues(baseline: Baseline, k: int) -> Array:
    """`[pattern, input]`"""
    return residue(baseline.sources(k)[:, :-1].astype(np.int64))


def _shows_zero_points(baseline: Baseline, k: int) -> Array:
    """`[unit, pattern]`. A bad bit moves each sum of products by a power of two, times the sum of their inputs."""
    layer = baseline.network.layers[k]
    is_compared = compared_sums(layer.units, layer.fan_in, baseline.design.lanes)[:, 1:]
    running_sums = residue(_source_residues(baseline, k).cumsum(axis=1))
    return np.asarray(is_compared.astype(float) @ running_sums.T > 0)


class MissedAlarms:
    """For the faults of these blocks, once they have their ids."""

    def __init__(
        self,
        baseline: Baseline,
        blocks: Sequence[Changes],
        weights_under: Callable[[Fault], list[ChangedWords]],
    ) -> None:
        self._baseline = baseline
        self._blocks = blocks
        self._weights_under = weights_under
        self._source_residues = cache(partial(_source_residues, baseline))
        self._shows_zero_points = cache(partial(_shows_zero_points, baseline))

    def _of_weights(self, changes: Changes, rows: Array, columns: Array, patterns: Array) -> Array:
        baseline, k = self._baseline, changes.block.layer
        inputs = baseline.network.inputs
        sources = baseline.network.sources(k).start + changes.places[rows] % changes.block.shape[1]
        is_input = sources < inputs
        values = np.empty(len(rows), np.int64)
        values[is_input] = baseline.x[patterns[is_input], sources[is_input]]
        values[~is_input] = baseline.trace.hidden[patterns[~is_input], sources[~is_input] - inputs]
        can_show = residue(changes.amounts[rows, columns]) != 0
        if second := changes.second_words:
            can_show |= residue(second.amounts[rows, columns]) != 0
        return np.asarray(~can_show | (residue(values - baseline.zero_point(k - 1)) == 0))

    def _of_many_weights(self, fault: Fault, patterns: Array) -> Array:
        """Whether it passes the checks of the whole sums in the first layer that it changes."""
        k, units, inputs, values = self._weights_under(fault)[0]
        weights = self._baseline.network.layers[k].weights
        deltas = np.zeros(weights.shape)
        deltas[units, inputs] = residue(values - weights[units, inputs])
        moves = deltas[deltas.any(axis=1)] @ self._source_residues(k)[patterns].T
        return np.asarray(~residue(moves.astype(np.int64)).any(axis=0))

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
            elif changes.kind is ChangeKind.ZERO_POINT:
                is_seen = self._shows_zero_points(changes.block.layer)
                is_missed[chosen] = ~is_seen[changes.units[rows], patterns[chosen]]
            elif changes.kind is ChangeKind.MANY_WEIGHTS and len(chosen):  # these come one fault at a time
                is_missed[chosen] = self._of_many_weights(
                    changes.fault(rows[0], columns[0]), patterns[chosen]
                )
        return is_missed
