"""Solving for weights and biases that make chosen units reach chosen sums."""

from itertools import product

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.networks.fixed import FixedNetwork

_FINE_WEIGHTS = 3  # how many weights are searched to set a sum's lowest bits
_FINE_STEPS = 12  # how far each of them may move, either way
_MAX_SUM = 1 << 61


def _fine_moves(weights: int, steps: int) -> Array:
    """Every way to move that many weights by up to `steps` each, as `[move, weight]`, the smallest first."""
    moves = np.array(list(product(range(-steps, steps + 1), repeat=weights)), np.int64)
    return np.asarray(moves[np.argsort(np.abs(moves).sum(axis=1), kind="stable")])


def solve_weights(
    network: FixedNetwork, k: int, inputs: Array, target_sums: dict[int, int], rng: np.random.Generator
) -> tuple[Array, Array]:
    """New weights and biases for layer k. On the raw `inputs`, each unit named gets as near its sum as it can."""
    layer = network.layers[k]
    weights, bias = layer.weights.copy(), layer.bias.copy()
    format = layer.weight_format
    bias_shift, product_shift = network.bias_shift(k), network.product_shift(k)
    bias_min, bias_max = layer.bias_format.min, layer.bias_format.max
    bias_centre = ((bias_min + bias_max) << bias_shift) // 2
    bias_reach = ((bias_max - bias_min) << bias_shift) // 4
    sum_limit = min(network.accumulator_bound(k) * (2 if network.wraps(k) else 1), _MAX_SUM)

    factors = inputs - network.source_format(k).zero
    nonzero = rng.permutation(np.flatnonzero(factors))
    largest_first = nonzero[np.argsort(-np.abs(factors[nonzero]), kind="stable")].tolist()
    # Odd factors come first, since they can reach every remainder.
    fine = nonzero[np.argsort(factors[nonzero] % 2 == 0, kind="stable")][:_FINE_WEIGHTS]
    headroom = min(_FINE_STEPS, (format.max - format.min) // 8)
    moves = format.stride * _fine_moves(len(fine), max(headroom, 1))

    def shortfall(unit: int) -> int:
        """What the unit's bias would have to add, with the weights as they are now."""
        products = network.sums(k, inputs[None], weights, np.zeros_like(bias))[0, unit]
        return max(-sum_limit, min(target_sums[unit], sum_limit)) - int(products)

    for unit in target_sums:
        # Coarse: move the weights of the largest inputs until the bias can make up the rest.
        row = weights[unit]
        error = (shortfall(unit) - bias_centre) << product_shift
        for n in largest_first:
            if abs(error) <= bias_reach << product_shift:
                break
            old_weight, factor = int(row[n]), int(factors[n])
            ideal_weight = old_weight + round(error / factor / format.stride) * format.stride
            row[n] = max(format.min + headroom, min(ideal_weight, format.max - headroom))
            error -= (int(row[n]) - old_weight) * factor

        # Fine: take the move that leaves the least error once the bias is set.
        candidates = np.clip(row[fine] + moves, format.min, format.max)
        shortfalls = shortfall(unit) - (((candidates - row[fine]) @ factors[fine]) >> product_shift)
        from_bias = np.clip(shortfalls >> bias_shift, bias_min, bias_max) << bias_shift
        row[fine] = candidates[np.argmin(np.abs(shortfalls - from_bias))]
        bias[unit] = max(bias_min, min(shortfall(unit) >> bias_shift, bias_max))
    return weights, bias
