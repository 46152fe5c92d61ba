"""The accumulators at which arithmetic goes wrong: finding them, and counting them."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.constants import UNBOUNDED
from stuckat.spec.fixedpoint.stages import Lookup, Narrowing, Rescaling, Stage, Thresholding
from stuckat.spec.golden import Run
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Decision


def _count_ties(values: Array, shift: int | Array) -> int:
    """The values whose dropped bits are exactly a half."""
    dropped = values & ((1 << shift) - 1)
    half = 1 << shift >> 1
    return int(((dropped == half) & (shift > 0)).sum())


class _Corners(Protocol):
    """The corner cases of one class of output stage."""

    def sums(self, unit: int) -> set[int]:
        """The accumulators worth giving that unit."""

    def count(self, acc: Array) -> dict[str, int]:
        """How often these accumulators meet each kind of corner."""


@dataclass(frozen=True)
class _NarrowingCorners:
    stage: Narrowing

    def sums(self, unit: int) -> set[int]:
        """About zero, each clamp and each end of the output or table, on and beside each kind of tie."""
        stage = self.stage
        shift = max(stage.shift, 0)
        low, high = (end >> max(-stage.shift, 0) for end in stage.bounds)
        half = 1 << shift >> 1
        sums = {-1, 1}
        for output in (high + 1, 2 * high + 2, 2 * low - 1, 4 * low):  # past each end, and past one more bit
            sums.add(output << shift)
        for output in (low - 1, low, -2, -1, 0, 1, high - 1, high):
            sums |= {(output << shift) + dropped for dropped in (0, half - 1, half, half + 1)}
        for clamp in (stage.floor, stage.ceiling):
            if 0 < abs(clamp) < UNBOUNDED:
                sums |= {clamp - 1, clamp, clamp + 1}
        return sums

    def count(self, acc: Array) -> dict[str, int]:
        counts = {"overflows": self.stage.count_overflows(acc)}
        if self.stage.shift > 0:
            counts["rounding_ties"] = _count_ties(self.stage.clamped(acc), self.stage.shift)
        return counts


@dataclass(frozen=True)
class _RescalingCorners:
    stage: Rescaling

    def sums(self, unit: int) -> set[int]:
        """Each side of the steps about zero and about each end, and the exact ties that are nearest to zero."""
        scale = self.stage.scale
        low, high = (end - self.stage.zero for end in self.stage.bounds)
        multiplier, shift, offset = (
            int(values[unit % len(values)]) for values in (scale.multiplier, scale.shift, scale.offset)
        )
        if multiplier == 0:
            return {-1, 0, 1}
        half = 1 << shift >> 1
        sums = set()
        for output in (2 * low - 2, low - 1, low, -2, -1, 0, high - 1, high, 2 * high + 2):
            step = ((output << shift) + half - offset) // multiplier
            sums |= {step, step + 1}
        # A tie solves acc * multiplier + offset = half, modulo 2**shift.
        common = math.gcd(multiplier, 1 << shift)
        if shift and (half - offset) % common == 0:
            period = (1 << shift) // common
            tie = (half - offset) // common * pow(multiplier // common, -1, period) % period
            sums |= {tie + periods * period for periods in (-2, -1, 0, 1)}
        return sums

    def count(self, acc: Array) -> dict[str, int]:
        stage, scale = self.stage, self.stage.scale
        return {
            "rounding_ties": _count_ties(acc * scale.multiplier + scale.offset, scale.shift),
            "overflows": int((stage(acc) - stage.zero != scale(acc)).sum()),
        }


@dataclass(frozen=True)
class _ThresholdCorners:
    thresholds: Array

    def sums(self, unit: int) -> set[int]:
        return {threshold - below for threshold in self.thresholds[unit].tolist() for below in (0, 1)}

    def count(self, acc: Array) -> dict[str, int]:
        return {"threshold_ties": int((acc[..., None] == self.thresholds).any(axis=-1).sum())}


@dataclass(frozen=True)
class _TableCorners:
    bins: Narrowing | Rescaling

    def sums(self, unit: int) -> set[int]:
        return _corners_of(self.bins).sums(unit)

    def count(self, acc: Array) -> dict[str, int]:
        """Bins that only shift do not round, and no bin overflows: it is the table's end."""
        counts = {}
        if isinstance(self.bins, Rescaling):
            counts["rounding_ties"] = _RescalingCorners(self.bins).count(acc)["rounding_ties"]
        counts["table_ends"] = int(np.isin(self.bins(acc), self.bins.bounds).sum())
        return counts


def _corners_of(stage: Stage) -> _Corners:
    match stage:
        case Narrowing():
            return _NarrowingCorners(stage)
        case Rescaling():
            return _RescalingCorners(stage)
        case Thresholding():
            return _ThresholdCorners(stage.thresholds.values)
        case Lookup():
            return _TableCorners(stage.bins)
    raise InputError(f"the drill does not know the corners of a {type(stage).__name__} stage")


def corner_sums(network: FixedNetwork, k: int, unit: int = 0) -> list[int]:
    """The sums worth giving that unit. If its accumulator wraps, some lie outside its range."""
    sums = _corners_of(network.stages[k]).sums(unit)
    if network.wraps(k):
        low, high = network.accumulator_range(k)
        sums |= {low - 1, low, high, high + 1}
    return sorted(sums)


def count_corners(design: Design, run: Run) -> Counter[str]:
    """How often the run's accumulators hit each kind of corner that the network has."""
    network = design.fixed
    counts = Counter[str]()
    if run.copies:  # otherwise the hidden layers cannot be seen
        for k, stage in enumerate(network.stages[:-1]):
            counts.update(_corners_of(stage).count(run.copies[0].accumulators[:, network.units_of(k)]))
    counts.update(_corners_of(network.stages[-1]).count(design.redundancy.mean(run.accumulators)))
    scores = network.scores(run.accumulators, design.redundancy.summed)
    if network.decision is Decision.SIGN:
        counts["decision_ties"] = int((scores == 0).sum())
    elif network.decision is Decision.ARGMAX:
        winners = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1)
        counts["decision_ties"] = int((winners > 1).sum())
    return counts


def count_wraps(design: Design, x: Array, run: Run) -> Counter[str]:
    """How many accumulators of a fault-free run differ from the exact sum of their inputs."""
    network = design.fixed
    counts = Counter[str]()
    for k, layer in enumerate(network.layers):
        if run.copies and network.wraps(k):
            trace = run.copies[0]
            inputs = np.hstack([x, trace.hidden])[:, network.sources(k)]
            sums = network.sums(k, inputs, layer.weights, layer.bias)
            counts["wraps"] += int((sums != trace.accumulators[:, network.units_of(k)]).sum())
    return counts
