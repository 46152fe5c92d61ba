"""The accumulators at which arithmetic goes wrong: finding them, and counting them."""

import math
from collections import Counter
from itertools import product

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.fixedpoint.stages import UNBOUNDED, Lookup, Narrowing, Rescaling, Thresholding
from stuckat.golden.model import Run
from stuckat.networks.fixed import FixedNetwork, require_fixed
from stuckat.networks.network import Decision
from stuckat.rtl.stages import front


def _of_narrowing(narrowing: Narrowing) -> set[int]:
    """About zero, each clamp and each end of the output or table, on and beside each kind of tie."""
    (low, high), shift = narrowing.bounds, max(narrowing.shift, 0)
    low, high = (end >> max(-narrowing.shift, 0) for end in (low, high))
    half = 1 << shift >> 1
    about = product((low - 1, low, -2, -1, 0, 1, high - 1, high), (0, half - 1, half, half + 1))
    past = (high + 1, 2 * high + 2, 2 * low - 1, 4 * low)
    clamps = [end for end in (narrowing.floor, narrowing.ceiling) if 0 < abs(end) < UNBOUNDED]
    return {
        *(-1, 1),
        *(n << shift for n in past),
        *((n << shift) + offset for n, offset in about),
        *(end + offset for end, offset in product(clamps, (-1, 0, 1))),
    }


def _of_rescaling(stage: Rescaling, unit: int) -> set[int]:
    """Each side of the steps about zero and about each end, and the exact ties that are nearest to zero."""
    scale, (low, high) = stage.scale, (end - stage.zero for end in stage.bounds)
    multiplier, shift, offset = (int(v[unit % len(v)]) for v in (scale.multiplier, scale.shift, scale.offset))
    if multiplier == 0:
        return {-1, 0, 1}
    half, levels = 1 << shift >> 1, (2 * low - 2, low - 1, low, -2, -1, 0, high - 1, high, 2 * high + 2)
    found = {((n << shift) + half - offset) // multiplier + side for n, side in product(levels, (0, 1))}
    common = math.gcd(multiplier, 1 << shift)
    if shift and (half - offset) % common == 0:
        period = (1 << shift) // common
        tie = (half - offset) // common * pow(multiplier // common, -1, period) % period
        found |= {tie + n * period for n in (-2, -1, 0, 1)}
    return found


def corners(network: FixedNetwork, k: int, unit: int = 0) -> list[int]:
    """The sums worth giving that unit. Where its accumulator wraps, some lie past the ends."""
    if isinstance(stage := front(network.stages[k]), Thresholding):
        found = {value - side for value, side in product(stage.thresholds.values[unit].tolist(), (0, 1))}
    else:
        found = _of_narrowing(stage) if isinstance(stage, Narrowing) else _of_rescaling(stage, unit)
    if network.wraps(k):
        low, high = network.accumulator_range(k)
        found |= {low - 1, low, high, high + 1}
    return sorted(found)


def _ties(values: Array, shift: int | Array) -> int:
    return int(((values & ((1 << shift) - 1) == 1 << shift >> 1) & (shift > 0)).sum())


def _at_stage(network: FixedNetwork, k: int, acc: Array) -> dict[str, int]:
    stage, met = front(network.stages[k]), {}
    if isinstance(stage, Thresholding):
        return {"threshold_ties": int((acc[..., None] == stage.thresholds.values).any(axis=-1).sum())}
    if isinstance(stage, Rescaling):
        scale = stage.scale
        met["rounding_ties"] = _ties(acc * scale.multiplier + scale.offset, scale.shift)
    if isinstance(network.stages[k], Lookup):
        met["table_ends"] = int(np.isin(stage(acc), stage.bounds).sum())
    elif isinstance(stage, Rescaling):
        met["overflows"] = int((stage(acc) - stage.zero != stage.scale(acc)).sum())
    else:
        met["overflows"] = stage.count_overflows(acc)
        if stage.shift > 0:
            met["rounding_ties"] = _ties(stage.clamped(acc), stage.shift)
    return met


def count_corners(design: Design, run: Run) -> Counter[str]:
    """How often a run met each kind of corner that the network has, going by the run's own accumulators."""
    network, met = require_fixed(design.network, "counting corners"), Counter[str]()
    for k in range(network.last if run.copies else 0):
        met.update(_at_stage(network, k, run.copies[0].accumulators[:, network.units_of(k)]))
    met.update(_at_stage(network, network.last, design.redundancy.mean(run.accumulators)))
    scores = network.scores(run.accumulators, design.redundancy.summed)
    if network.decision is Decision.SIGN:
        met["decision_ties"] += int((scores == 0).sum())
    elif network.decision is Decision.ARGMAX:
        met["decision_ties"] += int(((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1).sum())
    return met


def count_wraps(design: Design, x: Array, run: Run) -> Counter[str]:
    """In a run without faults: the accumulators that differ from the whole sum of the run's own values."""
    network, met = require_fixed(design.network, "counting corners"), Counter[str]()
    for trace, (k, layer) in product(run.copies[:1], enumerate(network.layers)):
        if network.wraps(k):
            values = np.hstack([x, trace.hidden])[:, network.sources(k)]
            sums = network.sums(k, values, layer.weights, layer.bias)
            met["wraps"] += int((sums != trace.accumulators[:, network.units_of(k)]).sum())
    return met
