"""A copy's last accumulators on every pattern, when any number of its weights and biases are read otherwise."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.kernels import kernel
from stuckat.engine.products import multiplied, multiplied_onto
from stuckat.engine.runs import Runs
from stuckat.engine.sparse_reads import ChangedWords
from stuckat.engine.stages import FixedStage

_DENSE = 6  # a matrix product is about so many times as fast, for each term, as adding a row
_TILE = 128  # patterns, so that the values stay in the cache


class Changed(NamedTuple):
    """Some of the values that a layer reads, by their rising `numbers` there, and what they now are."""

    numbers: Array
    values: Array


@kernel
def _add_products(sums: Array, rows: Array, values: Array, inputs: Array, by: Array) -> None:
    """`values` is `[tile, input, pattern]`."""
    for tile in range(len(values)):
        for n in range(len(by)):
            row, added, weight = (
                sums[rows[n], tile * _TILE : (tile + 1) * _TILE],
                values[tile, inputs[n]],
                by[n],
            )
            for p in range(len(row)):
                row[p] += weight * added[p]


class _Layer:
    """Its fault-free run. Only the units that a change reaches are worked out again."""

    def __init__(self, base: Baseline, k: int, dtype: type) -> None:
        network, layer = base.design.fixed, base.layers[k]
        self._stored, self._bias_shift, self._rounder = (
            network.layers[k],
            network.bias_shift(k),
            layer.rounder,
        )
        self._weights: Array = layer.weights.astype(dtype)
        self.sums = base.accumulators(k, dtype)
        self._values: Array = np.ascontiguousarray(base.sources(k)[:, :-1].T, dtype)
        self._is_live: Any = self._values.any(axis=1)  # many inputs of images are zero throughout
        self._live = np.flatnonzero(self._is_live)
        self._live_values = self._values[self._live]
        padded = np.pad(self._values, ((0, 0), (0, -len(base.x) % _TILE)))
        self._tiles = np.ascontiguousarray(padded.reshape(len(padded), -1, _TILE).swapaxes(0, 1))

    def _whole(self, units: Array, inputs: Array, deltas: Array, changed: Changed | None) -> Array:
        weights = self._weights.copy()
        weights[units, inputs] += deltas
        if changed is None:
            return multiplied(weights[:, self._live], self._live_values, self._rounder)
        if len(changed.numbers) == len(self._values):
            return multiplied(weights, changed.values, self._rounder)
        values = self._values.copy()
        values[changed.numbers] = changed.values
        return multiplied(weights, values, self._rounder)

    def __call__(
        self, weights: ChangedWords | None, biases: ChangedWords | None, changed: Changed | None
    ) -> tuple[Array, Array, Array] | None:
        """The units that may have changed, their sums, and what is still to be added to each unit's."""
        stored, dtype, bias = self._stored, self._weights.dtype, np.zeros(len(self.sums), np.int64)
        units, inputs, deltas = np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, dtype)
        if weights:
            deltas = (weights.values - stored.weights[weights.units, weights.inputs]).astype(dtype)
            kept = np.flatnonzero((deltas != 0) & (changed is not None or self._is_live[weights.inputs]))
            units, inputs = (
                each[kept].astype(np.uint32, copy=False) for each in (weights.units, weights.inputs)
            )
            deltas = deltas[kept]
        if biases:
            bias[biases.units] = (biases.values - stored.bias[biases.units]) << self._bias_shift
        if not (len(deltas) or changed or bias.any()):
            return None
        rows = np.arange(len(bias))
        work = _DENSE * len(deltas) + (1.5 * len(changed.numbers) * len(rows) if changed else 0)
        if work > self._weights.size or self._rounder[0]:
            return rows, self._whole(units, inputs, deltas, changed), bias + (stored.bias << self._bias_shift)
        if changed:
            reaching, columns = self._weights.take(changed.numbers, axis=1), np.full(len(self._values), -1)
            columns[changed.numbers] = np.arange(len(changed.numbers))
            hit = np.flatnonzero(columns[inputs] >= 0)
            reaching[units[hit], columns[inputs[hit]]] += deltas[hit]
            sums = multiplied_onto(
                self.sums, reaching, changed.values - self._values[changed.numbers], self._rounder
            )
        else:
            is_moved = bias != 0
            is_moved[units] = True
            rows, units = np.flatnonzero(is_moved), (np.cumsum(is_moved, dtype=np.uint32) - 1)[units]
            sums = self.sums[rows]
        _add_products(sums, units, self._tiles, inputs, deltas)
        return rows, sums, bias


class Rereading:
    def __init__(self, base: Baseline) -> None:
        self._base, network, count = base, base.design.fixed, len(base.layers)
        is_small = max(map(network.sum_bound, range(count))) < 1 << 21 and base.wide is np.float64
        self._layers = [_Layer(base, k, np.float32 if is_small else base.wide) for k in range(count)]
        self._sources = list(map(network.sources, range(count)))

    def __call__(self, weights: Sequence[ChangedWords], biases: Sequence[ChangedWords]) -> Array | None:
        """`[output, pattern]`, or None if nothing reaches them."""
        new_weights, new_biases = ({each.layer: each for each in part} for part in (weights, biases))
        earlier: list[Changed] = []
        for k, (layer, span, stage) in enumerate(
            zip(self._layers, self._sources, self._base.stages, strict=True)
        ):
            read = [each for each in earlier if each.numbers[0] >= span.start]
            changed = (
                Changed(*map(np.concatenate, zip(*read, strict=True))) if read[1:] else next(iter(read), None)
            )
            changed = changed and changed._replace(numbers=changed.numbers - span.start)
            if (found := layer(new_weights.get(k), new_biases.get(k), changed)) is None:
                continue
            rows, sums, bias = found
            if layer is self._layers[-1]:
                acc = layer.sums.astype(self._base.wide)
                acc[rows] = sums + bias[rows, None].astype(acc.dtype)
                stage.wrap(acc)
                return acc
            assert isinstance(stage, FixedStage)
            stage(sums, Runs(np.arange(len(rows) + 1) * sums.shape[1], rows), bias)
            earlier.append(Changed(span.stop + rows, sums))
        return None
