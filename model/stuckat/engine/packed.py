"""`Downstream`'s work where values have at most 16 bits: two to an int32, a tile of cases at a time.

A processor multiplies such pairs four times as fast as float64, and a layer's sums never leave the first-level cache.
Weights whose sums could overflow an int32 are split into a low and a high byte, as two rows.
"""

from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.engine.baseline import Baseline
from stuckat.engine.stages import FixedStage, Tables, activate
from stuckat.native.kernels import compiled, inlined
from stuckat.native.vectors import add_pair_products, load, repeated, store
from stuckat.networks.fixed import FixedNetwork
from stuckat.networks.network import Reads

TILE = 256  # cases
_ROWS, _LANES, _WIDE_LANES = 4, 64, 8
_SPAN = TILE + _WIDE_LANES  # of a row of sums: a vector may begin at the last case


class _Layer(NamedTuple):
    weights: Array  # [block, pair of inputs, row]
    is_split: bool
    bias: Array
    tables: Tables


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
    healthy: Array, direct: Array, layer: _Layer, units: Array, patterns: Array, moves: Array, sums: Array, out: Array
) -> None:
    """The layer that reads the moved unit. It had the sums `healthy[pattern, unit]`, and has `direct[that unit, unit]`.

    A run of cases with one unit and pattern is written in whole vectors, whose overhang the next run writes over.
    """
    starts = sums[_ROWS]
    for tile in range(len(out)):
        first, vectors, last = tile * TILE, 0, -_WIDE_LANES
        for n in range(min(TILE, len(units) - first)):
            case = first + n
            is_new = (units[case] != units[case - 1]) | (patterns[case] != patterns[case - 1])
            is_new |= n - last >= _WIDE_LANES
            starts[vectors], last = n, n if is_new else last
            vectors += is_new
        for unit in range(0, len(layer.bias), _ROWS):
            for n in starts[:vectors]:
                case = np.uint64(first + n)
                own, weights, by = healthy[patterns[case]], direct[units[case]], load(moves, case, _WIDE_LANES)
                for row in range(_ROWS):
                    j = np.uint64(unit + row)
                    store(sums, row * _SPAN + n, by * weights[j] + own[j])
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


class Packed:
    def __init__(self, base: Baseline, k: int, later: list[_Layer]) -> None:
        self._wide, self._later, stage = base.wide, later, base.stages[k + 1]
        assert isinstance(stage, FixedStage)
        weights = base.layers[k + 1].weights
        self._first = later[0]._replace(bias=np.zeros(len(weights), np.int64), tables=stage.tables)
        spare = ((0, 0), (0, -len(weights) % _ROWS))
        self._healthy = np.ascontiguousarray(np.pad(base.trace.accumulators[:, base.network.units_of(k + 1)], spare))
        self._direct = np.ascontiguousarray(np.pad(weights.T, spare))
        self._pairs = max(layer.weights.shape[1] for layer in later)

    @classmethod
    def of(cls, base: Baseline, k: int) -> "Packed | None":
        """From layer k's outputs, if two layers follow and this arithmetic holds them."""
        network, later = base.network, []
        if not isinstance(network, FixedNetwork) or any(n.reads is Reads.ALL for n in network.layers[1:]):
            return None
        for n in range(k + 2, len(network.layers)):
            format, layer, stage = network.source_format(n), base.layers[n], base.stages[n]
            low, high = (end - format.zero for end in format.word_range)
            if low < -(1 << 15) or high >= 1 << 15 or (limbs := _rows(layer.weights, format.reach)) is None:
                return None
            assert isinstance(stage, FixedStage)
            later.append(_Layer(_blocks(limbs), len(limbs) > 1, layer.bias, stage.tables))
        is_exact = not any(layer.rounder[0] for layer in base.layers[k + 1 :])
        return cls(base, k, later) if later and is_exact else None

    def __call__(self, units: Array, patterns: Array, moves: Array) -> Array:
        """The last sums, `[output, case]`, where each case moves a unit's output on a pattern."""
        tiles, steps = -(-len(moves) // TILE), np.zeros(len(moves) + _WIDE_LANES, np.int64)
        steps[: len(moves)] = moves
        sums, parts = aligned(np.int64, _ROWS + 1, _SPAN), aligned(np.int32, _ROWS, TILE)
        pairs, out = aligned(np.int32, 2, tiles, self._pairs, TILE)
        acc = np.empty((len(self._later[-1].bias), len(moves)), self._wide)
        _begin(self._healthy, self._direct, self._first, units, patterns, steps, sums, pairs)
        for layer in self._later:
            _go_on(layer, pairs, parts, sums, out, acc if layer is self._later[-1] else acc[:0])
            pairs, out = out, pairs
        return acc
