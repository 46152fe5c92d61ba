"""A copy's last accumulators on every pattern, when any number of its weights and biases are read otherwise."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.design.memory import Reread
from stuckat.engine.baseline import Baseline
from stuckat.engine.compiling import compiled
from stuckat.engine.products import multiplied
from stuckat.engine.stages import Runs
from stuckat.networks.network import Reads

_DENSE = 10  # a matrix product is about so many times as fast, for each term, as adding a row


@compiled
def _add_products(sums: Array, rows: Array, values: Array, inputs: Array, by: Array) -> None:
    for n in range(len(by)):
        row, added, weight = sums[rows[n]], values[inputs[n]], by[n]
        for p in range(len(row)):
            row[p] += weight * added[p]


class Rereading:
    """Only the units that a change reaches are worked out again, as differences from the fault-free run."""

    def __init__(self, base: Baseline) -> None:
        self._base, self._network = base, base.design.fixed
        largest = max(map(self._network.sum_bound, range(len(base.layers))))
        self._type = np.float32 if largest < 1 << 21 and base.wide is np.float64 else base.wide

    @cached_property
    def _healthy(self) -> tuple[Array, Array]:
        """Every value, and every accumulator, `[number, pattern]`."""
        base, layers = self._base, range(len(self._base.layers))
        values = np.vstack([base.outputs(k - 1) for k in layers], dtype=self._type, casting="unsafe")
        return values, np.vstack([base.accumulators(k, self._type) for k in layers])

    @cached_property
    def _weights(self) -> list[Array]:
        return [layer.weights.astype(self._type) for layer in self._base.layers]

    def _sums(
        self, k: int, moved: tuple[Array, Array, Array], biased: Array, changed: Array, by: Array
    ) -> tuple[Array, Array]:
        """The units that may have changed, the `biased` ones among them, and their sums with the stored biases.

        `moved` are the units, inputs and changes of some weights; and the values `changed` have moved `by` so much.
        """
        (values, accumulators), span, layer = self._healthy, self._network.sources(k), self._base.layers[k]
        healthy, weights, (units, inputs, deltas) = (
            accumulators[self._network.units_of(k)],
            self._weights[k],
            moved,
        )
        rows = np.arange(len(weights))
        if _DENSE * len(deltas) + len(changed) * len(rows) > weights.size or layer.rounder[0]:
            weights, read = weights.copy(), values[span]
            weights[units, inputs] += deltas
            if len(changed):
                read = read.copy()
                read[changed] += by
            sums = multiplied(weights, read, layer.rounder)
            sums += layer.bias[:, None].astype(self._type)
            return rows, sums
        if len(changed):
            reaching, columns = weights[:, changed], np.full(weights.shape[1], -1)
            columns[changed] = np.arange(len(changed))
            hit = np.flatnonzero(columns[inputs] >= 0)
            reaching[units[hit], columns[inputs[hit]]] += deltas[hit]
            sums = multiplied(np.ascontiguousarray(reaching), by, layer.rounder)
            sums += healthy
        else:
            rows = np.union1d(units, biased)
            units, sums = np.searchsorted(rows, units), healthy[rows]
        _add_products(sums, units, values[span], inputs, deltas)
        return rows, sums

    def __call__(self, weights: Sequence[Reread], biases: Sequence[Reread]) -> Array | None:
        """`[output, pattern]`, or None if nothing reaches them."""
        network, (values, accumulators) = self._network, self._healthy
        new_weights, new_biases = ({each.layer: each for each in part} for part in (weights, biases))
        none = np.zeros(0, np.int64)
        changed, by = none, values[:0]
        for k, layer in enumerate(network.layers):
            start, nothing = network.sources(k).start, Reread(k, none, none, none)
            skipped = np.searchsorted(changed, start)
            _, units, inputs, read = new_weights.get(k, nothing)
            kept = np.flatnonzero(deltas := read - layer.weights[units, inputs])
            _, biased, _, read = new_biases.get(k, nothing)
            shifts = (read - layer.bias[biased]) << network.bias_shift(k)
            biased, shifts = biased[shifts != 0], shifts[shifts != 0]
            if not (len(kept) or len(biased) or len(changed) > skipped):
                continue
            moved = (units[kept], inputs[kept], deltas[kept].astype(self._type))
            rows, sums = self._sums(k, moved, biased, changed[skipped:] - start, by[skipped:])
            sums[np.searchsorted(rows, biased)] += shifts[:, None].astype(self._type)
            if k == network.last:
                acc = accumulators[network.units_of(k)].astype(self._base.wide)
                acc[rows] = sums
                self._base.stages[k].wrap(acc)
                return acc
            self._base.stages[k](sums, Runs(np.arange(len(rows) + 1) * sums.shape[1], rows))
            first = network.sources(k).stop
            sums -= values[first : first + len(rows)] if len(rows) == layer.units else values[first + rows]
            if not (moving := sums.any(axis=1)).all():
                rows, sums = rows[moving], sums[moving]
            if any(later.reads is Reads.ALL for later in network.layers[k + 1 :]):
                changed, by = np.concatenate([changed, first + rows]), np.vstack([by, sums])
            else:
                changed, by = first + rows, sums
        return None
