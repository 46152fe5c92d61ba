"""The accumulators at which arithmetic goes wrong: finding them, steering units to them, and counting them."""

from collections import Counter
from itertools import product

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.fixedpoint.stages import FixedStage, Lookup, Narrowing
from stuckat.golden.model import Run
from stuckat.networks.fixed import FixedNetwork, require_fixed
from stuckat.networks.network import Decision

_REACH = 12  # how far each of three weights is moved to set an accumulator's lowest bits


def _narrowing(stage: FixedStage) -> Narrowing:
    return stage.bins if isinstance(stage, Lookup) else stage


def corners(stage: FixedStage) -> list[int]:
    """Accumulators about zero and about each end of the output or table, on and beside each kind of tie."""
    narrowing = _narrowing(stage)
    (low, high), shift = narrowing.bounds, max(narrowing.shift, 0)
    low, high = (end >> max(-narrowing.shift, 0) for end in (low, high))
    half = 1 << shift >> 1
    about = product((low - 1, low, -2, -1, 0, 1, high - 1, high), (0, half - 1, half, half + 1))
    past = (high + 1, 2 * high + 2, 2 * low - 1, 4 * low)
    return sorted({-1, 1, *(n << shift for n in past), *((n << shift) + offset for n, offset in about)})


def steer(
    network: FixedNetwork, k: int, values: Array, targets: dict[int, int], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Layer k's weights and biases, changed so that on `values` each unit in `targets` comes as near as it can."""
    layer, shift = network.layers[k], network.bias_shift(k)
    weights, bias, limit = layer.weights.copy(), layer.bias.copy(), layer.weight_format.max
    live = rng.permutation(np.flatnonzero(values))
    fine = live[np.argsort(~values[live] & 1, kind="stable")][:3]  # odd values reach every remainder
    reach = min(_REACH, limit // 4)
    moves = np.indices((2 * reach + 1,) * len(fine)).reshape(len(fine), -1 if len(fine) else 1).T - reach
    moves = moves[np.argsort(np.abs(moves).sum(axis=1), kind="stable")]
    gains, mask, bound = moves @ values[fine], (1 << shift) - 1, network.accumulator_bound(k)
    for unit, target in targets.items():
        row = weights[unit]
        rest = max(-bound, min(target, bound)) - int(row @ values)
        for n in live[np.argsort(-np.abs(values[live]), kind="stable")].tolist():
            if abs(rest) <= layer.bias_format.max << shift >> 1:
                break
            moved = max(reach - limit, min(int(row[n]) + rest // int(values[n]), limit - reach))
            rest, row[n] = rest - (moved - int(row[n])) * int(values[n]), moved
        best = np.argmin((rest - gains) & mask)
        row[fine] = np.clip(row[fine] + moves[best], -limit - 1, limit)
        bias[unit] = np.clip((rest - gains[best]) >> shift, layer.bias_format.min, layer.bias_format.max)
    return weights, bias


def count_corners(design: Design, run: Run) -> Counter[str]:
    """How often a run met each kind of corner that the network has, going by the run's own accumulators."""
    network, met = require_fixed(design.network, "counting corners"), Counter[str]()
    for k, stage in enumerate(network.stages):
        if k == network.last:
            acc = design.redundancy.mean(run.accumulators)
        elif run.copies:
            acc = run.copies[0].accumulators[:, network.units_of(k)]
        else:
            continue
        narrowing = _narrowing(stage)
        if isinstance(stage, Lookup):
            met["table_ends"] += int(np.isin(narrowing(acc), narrowing.bounds).sum())
            continue
        met["overflows"] += narrowing.count_overflows(acc)
        if narrowing.shift > 0:
            dropped = narrowing.clamped(acc) & ((1 << narrowing.shift) - 1)
            met["rounding_ties"] += int((dropped == 1 << (narrowing.shift - 1)).sum())
    acc = run.accumulators
    if network.decision is Decision.SIGN:
        met["decision_ties"] += int((acc == 0).sum())
    elif network.decision is Decision.ARGMAX:
        met["decision_ties"] += int(((acc == acc.max(axis=1, keepdims=True)).sum(axis=1) > 1).sum())
    return met
