"""One copy's last accumulators on every pattern, when any number of its weights and biases are read otherwise.

Each layer starts from its fault-free sums, and adds only the terms that changed. If many did, it multiplies in full,
in packed arithmetic where that holds the faulty weights. The network is fixed-point, so every way gives exactly the
golden model's sums.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.engine.arithmetic.indexing import UnitRuns
from stuckat.engine.arithmetic.products import multiply, multiply_add
from stuckat.engine.baseline import Baseline
from stuckat.engine.kernels import borrowed, kernel
from stuckat.engine.packed.layers import GeneralStage, PackedScratch, in_tiles, last_layer
from stuckat.engine.packed.sums import PackedWeights, fits_int16
from stuckat.engine.sparse_reads import ChangedWords
from stuckat.engine.stages import FixedStage
from stuckat.engine.vectors import WIDEST_LANES, load, repeated, store

#: What it costs to update the sums for one changed weight, or for one product of a changed input. A product in a full
#: multiplication costs 1, or less in packed arithmetic.
_WEIGHT_COST, _INPUT_COST, _PACKED_COST = 2.5, 1.5, 0.4
#: Patterns at a time, so that their sums stay in registers and their inputs in the cache.
_STRIP = WIDEST_LANES


class _ChangedValues(NamedTuple):
    numbers: Array  # rising
    values: Array  # [number, pattern]


class _WeightDeltas(NamedTuple):
    units: Array
    inputs: Array
    deltas: Array


_NO_DELTAS = _WeightDeltas(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, np.int64))


@kernel
def _find_deltas(units: Array, inputs: Array, deltas: Array, weights: Array, is_live: Array) -> int:
    """The `deltas` begin as the new weights. Those that differ, on a live input, move to the front.

    Returns how many.
    """
    count = np.uint64(0)
    for n in range(len(deltas)):
        unit, input_ = units[n], inputs[n]
        delta = deltas[n] - weights[unit, input_]
        units[count], inputs[count], deltas[count] = unit, input_, delta
        count += np.uint64((delta != 0) & is_live[input_])
    return int(np.int64(count))


@kernel
def _add_to_weights(weights: Array, units: Array, inputs: Array, deltas: Array) -> None:
    for n, delta in enumerate(deltas):
        weights[units[n], inputs[n]] += delta


@kernel
def _add_weight_deltas(sums: Array, rows: UnitRuns, strips: Array, inputs: Array, deltas: Array) -> None:
    """Add `deltas[n]` times the input `inputs[n]` to its run's row of `sums`. `strips` is `[strip, input, pattern]`."""
    sums, rows, strips, inputs, deltas = borrowed((sums, rows, strips, inputs, deltas))
    added = np.empty(_STRIP, sums.dtype)
    for strip in range(len(strips)):
        values = strips[strip]
        for run, row in enumerate(rows.units):
            total = repeated(sums.dtype.type(0), _STRIP)
            for n in range(np.uint64(rows.bounds[run]), np.uint64(rows.bounds[run + 1])):
                total = total + load(values, inputs[n] * _STRIP, _STRIP) * deltas[n]
            store(added, 0, total)
            of_strip = sums[row, strip * _STRIP : (strip + 1) * _STRIP]
            for pattern in range(len(of_strip)):
                of_strip[pattern] += added[pattern]


class _LayerRecomputer:
    """Its results are a hidden layer's outputs, or the last layer's sums."""

    def __init__(self, baseline: Baseline, k: int, dtype: type) -> None:
        network, stage = baseline.design.fixed, baseline.stages[k]
        assert isinstance(stage, FixedStage)
        self._layer = network.layers[k]
        self._stage = stage
        self._is_hidden = k < network.last
        self._all_units = np.arange(self._layer.units)
        self._bias_shift = network.bias_shift(k)
        self._weights, self._bias, self._rounding = baseline.layers[k]
        self.fault_free = baseline.accumulators(k, dtype)

        self._inputs: Array = np.ascontiguousarray(baseline.sources(k)[:, :-1].T, dtype)
        self._input_format = network.source_format(k)
        self._is_live: Any = self._inputs.any(axis=1)  # many inputs of images are zero on every pattern
        padded = np.pad(self._inputs, ((0, 0), (0, -len(baseline.x) % _STRIP)))
        self._strips = aligned(dtype, padded.shape[1] // _STRIP, len(padded), _STRIP)
        self._strips[:] = padded.reshape(len(padded), -1, _STRIP).swapaxes(0, 1)
        self._packs = fits_int16(self._input_format) and not self._rounding.shift
        self._full_cost = self._weights.size * (_PACKED_COST if self._packs else 1)

    @cached_property
    def _tiles(self) -> Array:
        return in_tiles(self._inputs)

    def _weight_deltas(self, weights: ChangedWords | None, inputs_changed: bool) -> _WeightDeltas:
        """Without those that can have no effect."""
        if weights is None:
            return _NO_DELTAS
        units = weights.units.astype(np.uint32)
        inputs = weights.inputs.astype(np.uint32)
        deltas = weights.values.astype(np.int64)
        count = _find_deltas(units, inputs, deltas, self._layer.weights, self._is_live | inputs_changed)
        return _WeightDeltas(units[:count], inputs[:count], deltas[:count])

    def _all_inputs(self, changed: _ChangedValues | None) -> Array:
        if changed is None:
            return self._inputs
        if len(changed.numbers) == len(self._inputs):
            return changed.values
        inputs = self._inputs.copy()
        inputs[changed.numbers] = changed.values
        return inputs

    def _results(self, units: Array, sums: Array, bias: Array) -> _ChangedValues:
        """From the `sums` of these units. `bias` is what is still to be added, for every unit of the layer."""
        if self._is_hidden:
            self._stage.apply(sums, UnitRuns.of_rows(sums, units), bias)
        else:
            sums += bias[units, None].astype(sums.dtype)
        return _ChangedValues(units, sums)

    def _in_full(self, faulty: _WeightDeltas, bias: Array, changed: _ChangedValues | None) -> _ChangedValues:
        weights = self._weights.copy()
        _add_to_weights(weights, *faulty)
        inputs = self._all_inputs(changed)
        packed = self._packs and PackedWeights.of(weights, self._input_format.magnitude)
        if not packed:
            sums = multiply(weights.astype(inputs.dtype), inputs, self._rounding)
            return self._results(self._all_units, sums, bias)
        tiles = in_tiles(inputs) if changed else self._tiles
        results = np.empty_like(self.fault_free)
        stage = GeneralStage(bias, self._stage.tables)
        last_layer(packed, stage, self._is_hidden, tiles, PackedScratch.of(packed), results)
        return _ChangedValues(self._all_units, results)

    def _add_input_moves(self, faulty: _WeightDeltas, changed: _ChangedValues) -> Array:
        """The fault-free sums, plus the faulty weights times the moves of the inputs."""
        weights = self._weights.take(changed.numbers, axis=1)
        if len(faulty.deltas):
            column_of_input = np.full(len(self._inputs), -1)
            column_of_input[changed.numbers] = np.arange(len(changed.numbers))
            both_changed = np.flatnonzero(column_of_input[faulty.inputs] >= 0)
            columns = column_of_input[faulty.inputs[both_changed]]
            weights[faulty.units[both_changed], columns] += faulty.deltas[both_changed]
        moves = changed.values - self._inputs[changed.numbers]
        return multiply_add(self.fault_free, weights.astype(moves.dtype), moves, self._rounding)

    def _updated(
        self, faulty: _WeightDeltas, bias_deltas: Array, changed: _ChangedValues | None
    ) -> _ChangedValues:
        if changed:
            units = self._all_units
            sums = self._add_input_moves(faulty, changed)
        else:
            is_moved = bias_deltas != 0
            is_moved[faulty.units] = True
            units = np.flatnonzero(is_moved)
            sums = self.fault_free[units]
        if len(faulty.deltas):
            runs = UnitRuns.of(faulty.units)
            rows = runs._replace(units=units.searchsorted(runs.units))
            _add_weight_deltas(sums, rows, self._strips, faulty.inputs, faulty.deltas.astype(sums.dtype))
        return self._results(units, sums, bias_deltas)

    def results(
        self, weights: ChangedWords | None, biases: ChangedWords | None, changed: _ChangedValues | None
    ) -> _ChangedValues | None:
        """With these weights, biases and inputs changed. None if no sum changes."""
        faulty = self._weight_deltas(weights, changed is not None)
        bias = self._bias
        if biases:
            bias = bias.copy()
            bias[biases.units] = biases.values << self._bias_shift
        if not (len(faulty.deltas) or changed or (bias != self._bias).any()):
            return None
        changed_products = len(changed.numbers) * len(bias) if changed else 0
        cost = _WEIGHT_COST * len(faulty.deltas) + _INPUT_COST * changed_products
        if cost > self._full_cost or self._rounding.shift:  # a rounded product is not linear
            return self._in_full(faulty, bias, changed)
        return self._updated(faulty, bias - self._bias, changed)


def _changed_inputs(changed_outputs: list[_ChangedValues], sources: slice) -> _ChangedValues | None:
    """Those that a layer reads, numbered as its inputs."""
    read = [outputs for outputs in changed_outputs if outputs.numbers[0] >= sources.start]
    if not read:
        return None
    numbers, values = read[0] if len(read) == 1 else map(np.concatenate, zip(*read, strict=True))
    return _ChangedValues(numbers - sources.start, values)


class Recomputer:
    def __init__(self, baseline: Baseline) -> None:
        network = baseline.design.fixed
        layers = range(len(network.layers))
        fits_float32 = max(map(network.sum_bound, layers)) < 1 << 21 and baseline.acc_dtype is np.float64
        dtype = np.float32 if fits_float32 else baseline.acc_dtype
        self._baseline = baseline
        self._layers = [_LayerRecomputer(baseline, k, dtype) for k in layers]
        self._sources = list(map(network.sources, layers))

    def last_accumulators(
        self, weights: Sequence[ChangedWords], biases: Sequence[ChangedWords]
    ) -> Array | None:
        """`[output, pattern]`, or None if no change reaches them."""
        weights_of_layer = {words.layer: words for words in weights}
        biases_of_layer = {words.layer: words for words in biases}
        changed_outputs: list[_ChangedValues] = []  # numbered as in `Network.sources`
        for k, layer in enumerate(self._layers):
            changed = _changed_inputs(changed_outputs, self._sources[k])
            new = layer.results(weights_of_layer.get(k), biases_of_layer.get(k), changed)
            if new is None:
                continue
            if layer is self._layers[-1]:
                acc = layer.fault_free.astype(self._baseline.acc_dtype)
                acc[new.numbers] = new.values
                self._baseline.stages[k].wrap(acc)
                return acc
            changed_outputs.append(_ChangedValues(self._sources[k].stop + new.numbers, new.values))
        return None
