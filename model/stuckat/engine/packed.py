"""`Downstream`'s work for a chain of layers that fit the kernels in `pairs`."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.engine import pairs
from stuckat.engine.baseline import Baseline
from stuckat.engine.pair_sums import ROOM, ROWS, Weights
from stuckat.engine.pairs import Moved, Scratch, Shifting, Staged
from stuckat.engine.runs import SPAN, TILE
from stuckat.engine.stages import FixedStage
from stuckat.spec.networks.network import Reads


class _Layer(NamedTuple):
    weights: Weights
    staged: Staged
    shifting: Shifting | None


def _by_unit(values: Array, split: int | None = None) -> Array:
    """With whole blocks of units on the last axis; and, given a `split`, the low byte and the rest on one more."""
    whole = np.zeros((*values.shape[:-1], values.shape[-1] + -values.shape[-1] % ROWS), np.int64)
    whole[..., : values.shape[-1]] = values
    if split is None:
        return whole
    return np.stack([whole & ((1 << split) - 1), whole >> split], axis=-1).astype(np.int32)


def _shifting(stage: FixedStage, bias: Array, products: int, split: int) -> Shifting | None:
    """No sum of `products` is larger."""
    if stage.plain_shift is None:
        return None
    shift, nudge = stage.plain_shift
    bound = products + int(np.abs(bias).max())
    if not 0 <= shift - split < 31 or (bound + nudge) >> split >= ROOM:
        return None
    stage.rows(ends := np.array([[-bound, bound]]))
    return Shifting(_by_unit(bias + nudge, split), split, shift - split, *ends[0].tolist())


def _layer(base: Baseline, k: int) -> _Layer | None:
    """None unless this arithmetic holds layer k."""
    stage, sums = base.stages[k], base.layers[k]
    if not isinstance(stage, FixedStage) or base.network.layers[k].reads is Reads.ALL:
        return None
    format = base.design.fixed.source_format(k)
    low, high = (end - format.zero for end in format.word_range)
    if low < -(1 << 15) or high >= 1 << 15:
        return None
    if not (weights := Weights.of(sums.weights, format.magnitude, sums.rounder)):
        return None
    products = int(np.abs(sums.weights).sum(axis=1).max()) * format.magnitude
    shifting = None if sums.rounder[0] else _shifting(stage, sums.bias, products, weights.split)
    return _Layer(weights, Staged(sums.bias, stage.tables), shifting)


_layers: WeakKeyDictionary[Baseline, list[_Layer | None]] = WeakKeyDictionary()


class Packed:
    def __init__(self, base: Baseline, k: int, layers: list[_Layer]) -> None:
        self._wide, self._layers, reader = base.wide, layers, layers[0]
        sums = base.trace.accumulators[:, base.network.units_of(k + 1)] - reader.staged.bias
        split = reader.shifting.split if reader.shifting else None
        old = np.ascontiguousarray(base.outputs(k).T, np.int32)
        self._moved = Moved(
            old, _by_unit(sums, split), _by_unit(base.layers[k + 1].weights.T, split), reader.weights.rounder
        )
        self._pairs = max(len(layer.staged.bias) + ROWS for layer in layers[:-1]) // 2
        self._widest = max((layer.weights for layer in layers), key=lambda weights: weights.blocks.shape[2])

    @classmethod
    def of(cls, base: Baseline, k: int) -> "Packed | None":
        """From layer k's outputs, if at least two layers follow and this arithmetic holds them."""
        if len(base.layers) - k < 3:
            return None
        if base not in _layers:
            _layers[base] = [_layer(base, n) for n in range(len(base.layers))]
        following = _layers[base][k + 1 :]
        layers = [layer for layer in following if layer]
        return cls(base, k, layers) if len(layers) == len(following) else None

    def __call__(self, units: Array, patterns: Array, new: Array, activated: bool) -> Array:
        """The last sums or outputs, `[output, case]`, where in each case a unit has a `new` output on a pattern."""
        sums = aligned(np.int64, ROWS + 2, SPAN)
        scratch = Scratch(self._widest.plans(), aligned(np.int32, 2 * ROWS, TILE), sums)
        values, out = aligned(np.int32, 2, -(-len(new) // TILE), self._pairs, SPAN)
        reader, *between, last = self._layers
        if reader.shifting:
            pairs.begin_shifting(
                self._moved, reader.shifting, units, patterns, new, sums.view(np.int32), values
            )
        else:
            pairs.begin_staged(self._moved, reader.staged, units, patterns, new, sums, values)
        for layer in between:
            if layer.shifting:
                pairs.go_on_shifting(layer.weights, layer.shifting, values, scratch, out)
            else:
                pairs.go_on_staged(layer.weights, layer.staged, values, scratch, out)
            values, out = out, values
        found = np.empty((len(last.staged.bias), len(new)), self._wide)
        pairs.finish(last.weights, last.staged, activated, values, scratch, found)
        return found
