"""An interval for the mean of independent values in [0, 1]. It holds for any distribution, and adapts to its variance.

A gambler who bets against the true mean expects to gain nothing, so by Markov's inequality a large gain rules a mean
out (Waudby-Smith and Ramdas, 2024). The capital here is spread over fixed stakes, so the values' order plays no part.
"""

import math

import numpy as np

from stuckat.arrays import Array

_STAKES = np.array([0.999, 0.9, 0.6, 0.3, 0.15, 0.07, 0.03, 0.01])[:, None]
_BISECTIONS = 40


def _lower_bound(values: Array, counts: Array, risk: float) -> float:
    """The highest mean that is ruled out from below, found by bisection."""
    low, high = 0.0, float(np.average(values, weights=counts))
    if high == 0:
        return 0.0
    for _ in range(_BISECTIONS):
        mean = (low + high) / 2
        log_capitals = np.log1p(_STAKES * (values / mean - 1)) @ counts
        is_ruled_out = np.logaddexp.reduce(log_capitals) - math.log(len(_STAKES)) >= -math.log(risk)
        low, high = (mean, high) if is_ruled_out else (low, mean)
    return low


def mean_interval(shares: Array, confidence: float) -> tuple[float, float]:
    values, counts = np.unique(np.asarray(shares, np.float64), return_counts=True)
    risk = (1 - confidence) / 2
    return _lower_bound(values, counts, risk), 1 - _lower_bound(1 - values, counts, risk)
