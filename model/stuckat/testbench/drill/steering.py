"""Choosing weights and biases that give chosen sums."""

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.networks.fixed import FixedNetwork

_REACH = 12  # how far each of three weights is moved to set a sum's lowest bits


def steer(
    network: FixedNetwork, k: int, values: Array, targets: dict[int, int], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Layer k's weights and biases, changed so that on raw `values` each unit in `targets` comes as near as it can."""
    layer, shift, dropped = network.layers[k], network.bias_shift(k), network.product_shift(k)
    weights, bias, format = layer.weights.copy(), layer.bias.copy(), layer.weight_format
    factors, biases = values - network.source_format(k).zero, (layer.bias_format.min, layer.bias_format.max)
    live = rng.permutation(np.flatnonzero(factors))
    fine = live[np.argsort(~factors[live] & 1, kind="stable")][:3]  # odd values reach every remainder
    largest_first = live[np.argsort(-np.abs(factors[live]), kind="stable")].tolist()
    spare = min(_REACH, (format.max - format.min) // 8)
    reach = max(spare, 1)
    moves = np.indices((2 * reach + 1,) * len(fine)).reshape(len(fine), -1 if len(fine) else 1).T - reach
    moves = format.stride * moves[np.argsort(np.abs(moves).sum(axis=1), kind="stable")]
    bound = min(network.accumulator_bound(k) << network.wraps(k), 1 << 61)
    middle, play = sum(biases) << shift >> 1, biases[1] - biases[0] << shift >> 2

    def lacking(unit: int) -> int:
        """What the unit's bias would have to add."""
        products = network.sums(k, values[None], weights, np.zeros_like(bias))[0, unit]
        return max(-bound, min(targets[unit], bound)) - int(products)

    for unit in targets:
        row, rest = weights[unit], lacking(unit) - middle << dropped
        for n in largest_first:
            if abs(rest) <= play << dropped:
                break
            old, factor = int(row[n]), int(factors[n])
            wanted = old + round(rest / factor / format.stride) * format.stride
            row[n] = max(format.min + spare, min(wanted, format.max - spare))
            rest -= (int(row[n]) - old) * factor
        tried = np.clip(row[fine] + moves, format.min, format.max)
        rests = lacking(unit) - ((tried - row[fine]) @ factors[fine] >> dropped)
        row[fine] = tried[np.argmin(np.abs(rests - (np.clip(rests >> shift, *biases) << shift)))]
        bias[unit] = max(biases[0], min(lacking(unit) >> shift, biases[1]))
    return weights, bias
