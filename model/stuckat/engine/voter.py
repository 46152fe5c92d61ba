"""The voter's median, for many cases at once."""

from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array


def median(accumulators: Sequence[Array]) -> Array:
    """By an odd-even sorting network, which is far quicker than sorting each few values. NaN counts as the greatest."""
    rows = list(accumulators)
    for step in range(len(rows)):
        for n in range(step % 2, len(rows) - 1, 2):
            rows[n], rows[n + 1] = np.fmin(rows[n], rows[n + 1]), np.maximum(rows[n], rows[n + 1])
    return rows[len(rows) // 2]
