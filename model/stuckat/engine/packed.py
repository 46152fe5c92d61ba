"""`Downstream`'s work where values have at most 16 bits: two to an int32, a tile of cases at a time.

A processor multiplies such pairs four times as fast as float64, and a layer's sums never leave the first-level cache.
Weights whose sums could overflow an int32 are split into a low and a high byte, as two rows.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.engine.baseline import Baseline
from stuckat.engine.runs import LANES, SPAN, TILE, vector_starts
from stuckat.engine.stages import FixedStage, Tables, activate
from stuckat.native.kernels import compiled, inlined
from stuckat.native.vectors import add_pair_products, load, repeated, store
from stuckat.networks.network import Reads

_ROWS, _LANES = 4, 64  # of a block of int32 sums, which stays in registers


class _Layer(NamedTuple):
    weights: Array  # [block, pair of inputs, row]
    is_split: bool
    bias: Array
    tables: Tables


class _First(NamedTuple):
    old: Array  # [pattern, unit]: the outputs of the faulty layer
    healthy: Array  # [pattern, unit]: the sums of the next
    direct: Array  # [faulty layer's unit, next layer's unit]


@inlined
def _pass_on(sums: Array, first: int, units: int, layer: _Layer, pairs: Array) -> None:
    """The `sums` of so many `units`, from the `first`, through their stage and into `pairs[pair, case]`."""
    units = min(units, len(layer.bias) - first)
    for row in range(units):
        activate(sums[row, :TILE], first + row, layer.bias[first + row], layer.tables)
    for row in range(0, units, 2):  # an odd unit's partner has no weights
        low, high, packed = sums[row], sums[row + 1], pairs[(first + row) >> 1]
        for n in range(TILE):
            packed[n] = (np.int32(low[n]) & 0xFFFF) | (np.int32(high[n]) << 16)


@compiled
def _begin(
    first: _First, layer: _Layer, units: Array, patterns: Array, new: Array, sums: Array, out: Array
) -> None:
    """The layer that reads the unit whose output is `new`."""
    for tile in range(len(out)):
        own, some = units[tile * TILE : (tile + 1) * TILE], patterns[tile * TILE : (tile + 1) * TILE]
        vectors, moves = sums[_ROWS, : vector_starts(own, some, sums[_ROWS])], sums[_ROWS + 1]
        for n in range(len(own)):
            moves[n] = np.int64(new[np.uint64(tile * TILE + n)]) - first.old[some[n], own[n]]
        for unit in range(0, len(layer.bias), _ROWS):
            for n in vectors:
                healthy, weights = first.healthy[some[np.uint64(n)]], first.direct[own[np.uint64(n)]]
                by = load(moves, n, LANES)
                for row in range(_ROWS):
                    j = np.uint64(unit + row)
                    store(sums, row * SPAN + n, by * weights[j] + healthy[j])
            _pass_on(sums, unit, _ROWS, layer, out[tile])


@inlined
def _multiply(weights: Array, pairs: Array, parts: Array) -> None:
    for start in range(0, TILE, _LANES):
        a = b = c = d = repeated(np.int32(0), _LANES)
        for pair in range(len(weights)):
            values, w = load(pairs, pair * TILE + start, _LANES), weights[pair]
            a, b = add_pair_products(a, values, w[0]), add_pair_products(b, values, w[1])
            c, d = add_pair_products(c, values, w[2]), add_pair_products(d, values, w[3])
        store(parts, start, a)
        store(parts, start + TILE, b)
        store(parts, start + 2 * TILE, c)
        store(parts, start + 3 * TILE, d)


@compiled
def _go_on(layer: _Layer, pairs: Array, parts: Array, sums: Array, out: Array, acc: Array) -> None:
    """A later layer, into the pairs `out` or, if it has any rows, into `acc[unit, case]`."""
    units = _ROWS >> layer.is_split
    for tile in range(len(pairs)):
        for block in range(len(layer.weights)):
            _multiply(layer.weights[block], pairs[tile], parts)
            for row in range(units):
                own, low, high = sums[row], parts[row], parts[row + _ROWS - units]
                for n in range(TILE):
                    own[n] = np.int64(low[n]) + (np.int64(high[n]) << 8 if layer.is_split else 0)
            if not len(acc):
                _pass_on(sums, block * units, units, layer, out[tile])
            for unit in range(block * units, min((block + 1) * units, len(acc))):
                own, bias, found = sums[unit - block * units], layer.bias[unit], acc[unit, tile * TILE :]
                for n in range(min(TILE, len(found))):
                    found[n] = own[n] + bias


def _rows(weights: Array, reach: int) -> Array | None:
    """`[limb, unit, input]`, each of which fits an int16, and its sums an int32."""
    low = (weights + 128) % 256 - 128
    for limbs in (weights[None], np.stack([low, (weights - low) >> 8])):
        if np.abs(limbs).max() < 1 << 15 and int(np.abs(limbs).sum(axis=2).max()) * reach < 1 << 31:
            return limbs
    return None


def _blocks(limbs: Array) -> Array:
    """`[block, pair of inputs, row]`. A block's rows are the low bytes of its units, and then their high ones."""
    units = _ROWS // len(limbs)
    padded = np.pad(limbs, ((0, 0), (0, -limbs.shape[1] % units), (0, limbs.shape[2] % 2))).astype(np.int32)
    pairs = (padded[:, :, ::2] & 0xFFFF) | (padded[:, :, 1::2] << 16)
    blocks = pairs.reshape(len(limbs), -1, units, pairs.shape[2]).transpose(1, 3, 0, 2)
    return np.ascontiguousarray(blocks.reshape(*blocks.shape[:2], _ROWS))


def _layer(base: Baseline, k: int) -> _Layer | None:
    """None unless this arithmetic holds layer k."""
    network, stage = base.network, base.stages[k]
    if not isinstance(stage, FixedStage) or network.layers[k].reads is Reads.ALL or base.layers[k].rounder[0]:
        return None
    format = base.design.fixed.source_format(k)
    low, high = (end - format.zero for end in format.word_range)
    if low < -(1 << 15) or high >= 1 << 15 or (limbs := _rows(base.layers[k].weights, format.reach)) is None:
        return None
    return _Layer(_blocks(limbs), len(limbs) > 1, base.layers[k].bias, stage.tables)


_packed_layers: WeakKeyDictionary[Baseline, list[_Layer | None]] = WeakKeyDictionary()


class Packed:
    def __init__(self, base: Baseline, k: int, layers: list[_Layer]) -> None:
        weights, (reader, *self._later) = base.layers[k + 1].weights, layers
        self._reader, self._wide = reader._replace(bias=0 * reader.bias), base.wide
        healthy, spare = base.trace.accumulators[:, base.network.units_of(k + 1)], (0, -len(weights) % _ROWS)
        arrays = base.outputs(k).T, np.pad(healthy, ((0, 0), spare)), np.pad(weights.T, ((0, 0), spare))
        self._first = _First(*(np.ascontiguousarray(array, np.int64) for array in arrays))
        self._pairs = max(layer.weights.shape[1] for layer in self._later)

    @classmethod
    def of(cls, base: Baseline, k: int) -> "Packed | None":
        """From layer k's outputs, if at least two layers follow and this arithmetic holds them."""
        if len(base.layers) - k < 3:
            return None
        if base not in _packed_layers:
            _packed_layers[base] = [_layer(base, n) for n in range(len(base.layers))]
        following = _packed_layers[base][k + 1 :]
        layers = [layer for layer in following if layer]
        return cls(base, k, layers) if len(layers) == len(following) else None

    def __call__(self, units: Array, patterns: Array, new: Array) -> Array:
        """The last sums, `[output, case]`, where in each case a unit has a `new` output on a pattern."""
        sums, parts = aligned(np.int64, _ROWS + 2, SPAN), aligned(np.int32, _ROWS, TILE)
        pairs, out = aligned(np.int32, 2, -(-len(new) // TILE), self._pairs, TILE)
        acc = np.empty((len(self._later[-1].bias), len(new)), self._wide)
        _begin(self._first, self._reader, units, patterns, new, sums, pairs)
        for layer in self._later:
            _go_on(layer, pairs, parts, sums, out, acc if layer is self._later[-1] else acc[:0])
            pairs, out = out, pairs
        return acc
