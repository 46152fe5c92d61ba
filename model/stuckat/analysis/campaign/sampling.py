"""Stratified samples of a fault list, and intervals that hold however skewed the faults are.

A few faults carry most of the wrong decisions, so a sample often misses them and a normal interval, which
trusts the sample's variance, is far too narrow. The bound here is Hoeffding's (1963, theorem 1, in its
relative-entropy form). It needs only that each fault's share of wrong decisions lies between 0 and 1, and
it holds for sampling without replacement (his theorem 4).
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.spec.sites.catalog import WEIGHT

_BISECTIONS = 60


@dataclass(frozen=True, eq=False)
class Stratum:
    """`population` clusters of `cluster` neighbouring faults from `start` on, of which some were `drawn`."""

    start: int
    population: int
    cluster: int
    drawn: Array

    @property
    def indices(self) -> Array:
        cluster_starts = self.start + self.drawn * self.cluster
        return np.ravel(cluster_starts[:, None] + np.arange(self.cluster))

    @property
    def faults_drawn(self) -> int:
        return len(self.drawn) * self.cluster

    @property
    def weight(self) -> float:
        return self.population / len(self.drawn)


@dataclass(frozen=True, eq=False)
class Sample:
    strata: Sequence[Stratum]

    @property
    def indices(self) -> Array:
        return np.concatenate([stratum.indices for stratum in self.strata])

    @property
    def weights(self) -> Array:
        """How many faults of the list each drawn fault stands for."""
        return np.concatenate([np.full(stratum.faults_drawn, stratum.weight) for stratum in self.strata])

    def interval(self, shares: Array, confidence: float) -> tuple[float, float]:
        """Bounds on the whole list's mean of a quantity in [0, 1], from its value for each drawn fault."""
        exact_total = 0.0  # of the strata that were drawn whole
        seen_total = estimated_total = 0.0  # of the others: as drawn, and weighted
        largest_draw = 0.0  # the most that one draw can add to the estimate
        draws = start = 0
        for stratum in self.strata:
            total = float(shares[start : start + stratum.faults_drawn].sum())
            start += stratum.faults_drawn
            if len(stratum.drawn) == stratum.population:
                exact_total += total
                continue
            seen_total += total
            estimated_total += total * stratum.weight
            draws += len(stratum.drawn)
            largest_draw = max(largest_draw, stratum.weight * stratum.cluster)
        scale = largest_draw * draws
        low, high = hoeffding_bounds(estimated_total / scale, draws, confidence) if draws else (0.0, 0.0)

        # The total is at least what was seen, and at most that plus 1 for each fault that was not drawn.
        size = sum(stratum.population * stratum.cluster for stratum in self.strata)
        unseen = size - sum(stratum.faults_drawn for stratum in self.strata)
        low = max(scale * low, seen_total)
        high = min(scale * high, seen_total + unseen)
        return (exact_total + low) / size, (exact_total + high) / size


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise InputError(f"the confidence lies between 0 and 1, such as 0.95; got {confidence}")


def hoeffding_bounds(mean: float, draws: int, confidence: float) -> tuple[float, float]:
    """The true means from which `draws` values in [0, 1] could plausibly give `mean`."""
    max_divergence = math.log(2 / (1 - confidence)) / draws

    def divergence(q: float) -> float:
        return sum(a * math.log(a / max(b, 1e-300)) for a, b in ((mean, q), (1 - mean, 1 - q)) if a > 0)

    def bisect_towards(outside: float) -> float:
        inside = mean
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if divergence(middle) <= max_divergence else (inside, middle)
        return outside

    return bisect_towards(0.0), bisect_towards(1.0)


def _draw(start: int, population: int, cluster: int, count: int, rng: np.random.Generator) -> Stratum:
    return Stratum(start, population, cluster, np.sort(rng.choice(population, count, replace=False)))


def draw_faults(faults: FaultList, count: int, rng: np.random.Generator) -> Sample:
    """`count` faults. The strata are each layer's weights and biases, drawn in proportion but never empty."""
    if count < 1:
        raise InputError(f"a sample has at least 1 fault; got {count}")
    count = min(count, len(faults))
    if count < len(faults.blocks):
        return Sample([_draw(0, len(faults), 1, count, rng)])
    sizes = [block.size for block in faults.blocks]
    draws = [max(1, (count - len(sizes)) * size // len(faults)) for size in sizes]
    # Each draw that is left goes to the block whose drawn faults stand for the most.
    heaviest = [(-sizes[n] / draws[n], n) for n in range(len(sizes))]
    heapq.heapify(heaviest)
    for _ in range(count - sum(draws)):
        _, n = heapq.heappop(heaviest)
        draws[n] += 1
        heapq.heappush(heaviest, (-sizes[n] / draws[n], n))
    return Sample([_draw(block.start, block.size, 1, draws[n], rng) for n, block in enumerate(faults.blocks)])


def draw_links(faults: FaultList, fraction: float, rng: np.random.Generator) -> Sample:
    """Phatak and Koren's strategy: all faults of every bias, and of a share of each layer's links."""
    if not 0 < fraction <= 1:
        raise InputError(f"the link fraction must be above 0 and at most 1; got {fraction}")
    strata = []
    for block in faults.blocks:
        places = block.size // block.per_place
        count = max(1, round(places * fraction)) if block.site is WEIGHT else places
        strata.append(_draw(block.start, places, block.per_place, count, rng))
    return Sample(strata)
