"""One copy's last accumulators on every pattern, when any number of its weights and biases are read otherwise.

Each layer starts from its fault-free sums, and adds only the terms that changed. If many did, it multiplies in full.
The network is fixed-point, so both ways give exactly the golden model's sums.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import UnitRuns
from stuckat.engine.arithmetic.products import multiply, multiply_add
from stuckat.engine.baseline import Baseline
from stuckat.engine.kernels import kernel
from stuckat.engine.sparse_reads import ChangedWords
from stuckat.engine.stages import FixedStage

#: What it costs to update the sums for one changed weight, or for one product of a changed input. A product in a full
#: multiplication costs 1.
_WEIGHT_COST, _INPUT_COST = 6, 1.5
_STRIP = 128  # patterns at a time, so that the inputs stay in the cache


class _ChangedValues(NamedTuple):
    numbers: Array  # rising
    values: Array  # [number, pattern]


class _WeightDeltas(NamedTuple):
    units: Array
    inputs: Array
    deltas: Array


class _NewSums(NamedTuple):
    units: Array  # those that may have changed
    sums: Array  # [row for each of them, pattern]
    bias: Array  # for every unit of the layer: what is still to be added


@kernel
def _add_weight_deltas(sums: Array, rows: Array, strips: Array, inputs: Array, deltas: Array) -> None:
    """Add `deltas[n]` times the input `inputs[n]` to `sums[rows[n]]`. `strips` is `[strip, input, pattern]`."""
    for strip in range(len(strips)):
        for n in range(len(deltas)):
            row = sums[rows[n], strip * _STRIP : (strip + 1) * _STRIP]
            values = strips[strip, inputs[n]]
            delta = deltas[n]
            for pattern in range(len(row)):
                row[pattern] += delta * values[pattern]


class _LayerRecomputer:
    def __init__(self, baseline: Baseline, k: int, dtype: type) -> None:
        self._layer = baseline.design.fixed.layers[k]
        self._bias_shift = baseline.design.fixed.bias_shift(k)
        weights, self._bias, self._rounding = baseline.layers[k]
        self._weights: Array = weights.astype(dtype)
        self.fault_free = baseline.accumulators(k, dtype)
        self._inputs: Array = np.ascontiguousarray(baseline.sources(k)[:, :-1].T, dtype)
        self._is_live: Any = self._inputs.any(axis=1)  # many inputs of images are zero on every pattern
        self._live = np.flatnonzero(self._is_live)
        self._live_inputs = self._inputs[self._live]
        padded = np.pad(self._inputs, ((0, 0), (0, -len(baseline.x) % _STRIP)))
        self._strips = np.ascontiguousarray(padded.reshape(len(padded), -1, _STRIP).swapaxes(0, 1))

    def _weight_deltas(self, weights: ChangedWords | None, inputs_changed: bool) -> _WeightDeltas:
        """Without those that can have no effect."""
        dtype = self._weights.dtype
        if weights is None:
            return _WeightDeltas(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, dtype))
        deltas = (weights.values - self._layer.weights[weights.units, weights.inputs]).astype(dtype)
        effective = np.flatnonzero((deltas != 0) & (inputs_changed or self._is_live[weights.inputs]))
        units = weights.units[effective].astype(np.uint32, copy=False)
        inputs = weights.inputs[effective].astype(np.uint32, copy=False)
        return _WeightDeltas(units, inputs, deltas[effective])

    def _multiply_in_full(self, faulty: _WeightDeltas, changed: _ChangedValues | None) -> Array:
        weights = self._weights.copy()
        weights[faulty.units, faulty.inputs] += faulty.deltas
        if changed is None:
            return multiply(weights[:, self._live], self._live_inputs, self._rounding)
        if len(changed.numbers) == len(self._inputs):
            return multiply(weights, changed.values, self._rounding)
        inputs = self._inputs.copy()
        inputs[changed.numbers] = changed.values
        return multiply(weights, inputs, self._rounding)

    def _add_input_moves(self, faulty: _WeightDeltas, changed: _ChangedValues) -> Array:
        """The fault-free sums, plus the faulty weights times the moves of the inputs."""
        weights = self._weights.take(changed.numbers, axis=1)
        column_of_input = np.full(len(self._inputs), -1)
        column_of_input[changed.numbers] = np.arange(len(changed.numbers))
        both_changed = np.flatnonzero(column_of_input[faulty.inputs] >= 0)
        columns = column_of_input[faulty.inputs[both_changed]]
        weights[faulty.units[both_changed], columns] += faulty.deltas[both_changed]
        moves = changed.values - self._inputs[changed.numbers]
        return multiply_add(self.fault_free, weights, moves, self._rounding)

    def sums(
        self, weights: ChangedWords | None, biases: ChangedWords | None, changed: _ChangedValues | None
    ) -> _NewSums | None:
        """With these weights, biases and inputs changed. None if no sum changes."""
        faulty = self._weight_deltas(weights, changed is not None)
        bias_deltas = np.zeros(self._layer.units, np.int64)
        if biases:
            bias_deltas[biases.units] = (biases.values - self._layer.bias[biases.units]) << self._bias_shift
        if not (len(faulty.deltas) or changed or bias_deltas.any()):
            return None
        units = np.arange(len(bias_deltas))
        changed_products = len(changed.numbers) * len(units) if changed else 0
        cost = _WEIGHT_COST * len(faulty.deltas) + _INPUT_COST * changed_products
        if cost > self._weights.size or self._rounding.shift:  # a rounded product is not linear
            return _NewSums(units, self._multiply_in_full(faulty, changed), self._bias + bias_deltas)
        if changed:
            rows = faulty.units
            sums = self._add_input_moves(faulty, changed)
        else:
            is_moved = bias_deltas != 0
            is_moved[faulty.units] = True
            units = np.flatnonzero(is_moved)
            rows = (np.cumsum(is_moved, dtype=np.uint32) - 1)[faulty.units]
            sums = self.fault_free[units]
        _add_weight_deltas(sums, rows, self._strips, faulty.inputs, faulty.deltas)
        return _NewSums(units, sums, bias_deltas)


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
            new = layer.sums(weights_of_layer.get(k), biases_of_layer.get(k), changed)
            if new is None:
                continue
            stage = self._baseline.stages[k]
            assert isinstance(stage, FixedStage)
            if layer is self._layers[-1]:
                acc = layer.fault_free.astype(self._baseline.acc_dtype)
                acc[new.units] = new.sums + new.bias[new.units, None].astype(acc.dtype)
                stage.wrap(acc)
                return acc
            stage.apply(new.sums, UnitRuns.of_rows(new.sums, new.units), new.bias)
            changed_outputs.append(_ChangedValues(self._sources[k].stop + new.units, new.sums))
        return None
