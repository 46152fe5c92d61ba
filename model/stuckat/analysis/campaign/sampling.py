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


@dataclass(frozen=True, eq=False)
class Stratum:
    """`population` clusters of `cluster` neighbouring faults from `start` on, of which some were `drawn`."""

    start: int
    population: int
    cluster: int
    drawn: Array

    @property
    def indices(self) -> Array:
        return np.asarray(
            (self.start + self.drawn[:, None] * self.cluster + np.arange(self.cluster)).reshape(-1)
        )

    @property
    def weight(self) -> float:
        """How many faults of the list each drawn fault stands for."""
        return self.population / len(self.drawn)


@dataclass(frozen=True, eq=False)
class Sample:
    strata: Sequence[Stratum]

    @property
    def indices(self) -> Array:
        return np.concatenate([stratum.indices for stratum in self.strata])

    @property
    def weights(self) -> Array:
        """Per fault."""
        return np.concatenate([np.full(len(s.drawn) * s.cluster, s.weight) for s in self.strata])

    def interval(self, shares: Array, confidence: float) -> tuple[float, float]:
        """Bounds on the whole list's mean of a quantity in [0, 1], from its value for each drawn fault."""
        known = estimated = seen = 0.0  # totals: of whole strata; of the others, weighted and as drawn
        draws = unseen = start = 0
        largest = 0.0  # the most that one draw can add to the estimate
        for stratum in self.strata:
            stop = start + len(stratum.drawn) * stratum.cluster
            total, start = float(shares[start:stop].sum()), stop
            if len(stratum.drawn) == stratum.population:
                known += total
                continue
            estimated, seen = estimated + total * stratum.weight, seen + total
            draws += len(stratum.drawn)
            unseen += (stratum.population - len(stratum.drawn)) * stratum.cluster
            largest = max(largest, stratum.weight * stratum.cluster)
        low = high = 0.0
        if draws:
            scale = largest * draws
            low, high = (scale * bound for bound in hoeffding_bounds(estimated / scale, draws, confidence))
        size = sum(stratum.population * stratum.cluster for stratum in self.strata)
        return (known + max(low, seen)) / size, (known + min(high, seen + unseen)) / size


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise InputError(f"the confidence lies between 0 and 1, such as 0.95; got {confidence}")


def hoeffding_bounds(mean: float, draws: int, confidence: float) -> tuple[float, float]:
    """The true means from which `draws` values in [0, 1] could plausibly give `mean`."""
    allowed = math.log(2 / (1 - confidence)) / draws

    def divergence(q: float) -> float:
        return sum(a * math.log(a / max(b, 1e-300)) for a, b in ((mean, q), (1 - mean, 1 - q)) if a > 0)

    def edge(outside: float) -> float:
        inside = mean
        for _ in range(60):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if divergence(middle) <= allowed else (inside, middle)
        return outside

    return edge(0.0), edge(1.0)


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
    shares = [max(1, (count - len(sizes)) * size // len(faults)) for size in sizes]
    heaviest = [(-size / share, n) for n, (size, share) in enumerate(zip(sizes, shares, strict=True))]
    heapq.heapify(heaviest)
    for _ in range(count - sum(shares)):
        n = heaviest[0][1]
        shares[n] += 1
        heapq.heapreplace(heaviest, (-sizes[n] / shares[n], n))
    return Sample(
        [_draw(b.start, b.size, 1, share, rng) for b, share in zip(faults.blocks, shares, strict=True)]
    )


def draw_links(faults: FaultList, fraction: float, rng: np.random.Generator) -> Sample:
    """Phatak and Koren's strategy: all faults of every bias, and of a share of each layer's links."""
    if not 0 < fraction <= 1:
        raise InputError(f"the link fraction must be above 0 and at most 1; got {fraction}")
    strata = []
    for block in faults.blocks:
        sites = block.size // block.per_place
        count = max(1, round(sites * fraction)) if block.site is WEIGHT else sites
        strata.append(_draw(block.start, sites, block.per_place, count, rng))
    return Sample(strata)
