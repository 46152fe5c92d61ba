"""Step 4 in 16 bits, for a chain of layers whose weights and values all fit in an int16, with exact products.

A processor multiplies packed pairs of int16 four times as fast as float64. This file checks that no sum can overflow,
packs each layer's constants, and calls the kernels of `layers.py` in turn. Otherwise `Propagator` does the work itself.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.engine.arithmetic.indexing import TILE, TILE_STRIDE
from stuckat.engine.baseline import Baseline
from stuckat.engine.packed import layers as kernels
from stuckat.engine.packed.layers import FirstLayer, GeneralStage, PackedScratch, ShiftStage
from stuckat.engine.packed.sums import BLOCK_UNITS, SUM_LIMIT, PackedWeights, fits_int16
from stuckat.engine.stages import FixedStage
from stuckat.spec.networks.network import Reads


class _PackedLayer(NamedTuple):
    weights: PackedWeights
    stage: GeneralStage
    shift_stage: ShiftStage | None  # the same stage in a faster form, if it has one


def _in_blocks(values: Array, low_bits: int | None) -> Array:
    """Pad `values[..., unit]` to whole blocks of units. With `low_bits`, split each on a new last axis (low, high)."""
    units = values.shape[-1]
    padded = np.zeros((*values.shape[:-1], units + -units % BLOCK_UNITS), np.int64)
    padded[..., :units] = values
    if low_bits is None:
        return padded
    return np.stack([padded & ((1 << low_bits) - 1), padded >> low_bits], axis=-1).astype(np.int32)


def _shift_stage(stage: FixedStage, bias: Array, largest_sum: int, low_bits: int) -> ShiftStage | None:
    """None unless the stage is a plain shift, and 32 bits hold every step of it."""
    if stage.plain_shift is None:
        return None
    shift, addend = stage.plain_shift
    if not 0 <= shift - low_bits < 31 or (largest_sum + addend) >> low_bits >= SUM_LIMIT:
        return None
    ends = np.array([[-largest_sum, largest_sum]])
    stage.apply_to_rows(ends)
    min_output, max_output = ends[0].tolist()
    return ShiftStage(_in_blocks(bias + addend, low_bits), low_bits, shift - low_bits, min_output, max_output)


def _pack_layer(baseline: Baseline, k: int) -> _PackedLayer | None:
    """None unless the packed arithmetic holds layer k."""
    stage = baseline.stages[k]
    if not isinstance(stage, FixedStage) or baseline.network.layers[k].reads is Reads.ALL:
        return None
    format = baseline.design.fixed.source_format(k)
    if not fits_int16(format):
        return None
    weights, bias, rounding = baseline.layers[k]
    packed = None if rounding.shift else PackedWeights.of(weights, format.magnitude)
    if packed is None:
        return None
    largest_sum = int(np.abs(weights).sum(axis=1).max()) * format.magnitude + int(np.abs(bias).max())
    shift_stage = _shift_stage(stage, bias, largest_sum, packed.low_bits)
    return _PackedLayer(packed, GeneralStage(bias, stage.tables), shift_stage)


#: Each network is packed once, for the faults of all its layers.
_packed_layers: WeakKeyDictionary[Baseline, list[_PackedLayer | None]] = WeakKeyDictionary()


class PackedForward:
    """From layer k's outputs, through the `layers` that follow."""

    def __init__(self, baseline: Baseline, k: int, layers: list[_PackedLayer]) -> None:
        self._acc_dtype = baseline.acc_dtype
        self._layers = layers
        weights, bias, _ = baseline.layers[k + 1]
        low_bits = layers[0].weights.low_bits if layers[0].shift_stage else None
        inputs = np.ascontiguousarray(baseline.outputs(k).T, np.int32)
        sums = _in_blocks(baseline.golden_accumulators(k + 1) - bias, low_bits)
        self._first = FirstLayer(inputs, sums, _in_blocks(weights.T, low_bits))
        self._most_pairs = max(len(layer.stage.bias) + BLOCK_UNITS for layer in layers[:-1]) // 2
        self._longest = max((layer.weights for layer in layers), key=lambda weights: weights.blocks.shape[2])

    @classmethod
    def of(cls, baseline: Baseline, k: int) -> "PackedForward | None":
        """None unless at least two layers follow layer k, and all of them can be packed."""
        if baseline.network.last - k < 2:
            return None
        if baseline not in _packed_layers:
            _packed_layers[baseline] = [_pack_layer(baseline, n) for n in range(len(baseline.layers))]
        following = _packed_layers[baseline][k + 1 :]
        layers = [layer for layer in following if layer]
        return cls(baseline, k, layers) if len(layers) == len(following) else None

    def run(self, units: Array, patterns: Array, new: Array, activated: bool) -> Array:
        """`[output, case]`: the last layer's sums or, if `activated`, its outputs."""
        scratch = PackedScratch.of(self._longest)
        tiles, spare = aligned(np.int32, 2, -(-len(new) // TILE), self._most_pairs, TILE_STRIDE)
        first, *middle, last = self._layers
        if first.shift_stage:
            rows = scratch.sums.view(np.int32)
            kernels.first_layer_shift(self._first, first.shift_stage, units, patterns, new, rows, tiles)
        else:
            kernels.first_layer_general(self._first, first.stage, units, patterns, new, scratch.sums, tiles)
        for layer in middle:
            if layer.shift_stage:
                kernels.middle_layer_shift(layer.weights, layer.shift_stage, tiles, scratch, spare)
            else:
                kernels.middle_layer_general(layer.weights, layer.stage, tiles, scratch, spare)
            tiles, spare = spare, tiles
        out = np.empty((len(last.stage.bias), len(new)), self._acc_dtype)
        kernels.last_layer(last.weights, last.stage, activated, tiles, scratch, out)
        return out
