"""How many summed copies it takes to outweigh one faulty copy."""

import numpy as np

from stuckat.arrays import Array
from stuckat.networks.network import Decision, Network
from stuckat.redundancy.scheme import Redundancy

#: The number of groups for a decision that sits on a tie, where no number is enough.
NEVER = np.iinfo(np.int64).max
#: Past this many, float64 no longer counts groups one by one. A float fault that needs more is given NEVER - 1.
COUNTLESS = 10**15


def _need(margin: Array, faulty: Array, tie_is_right: Array) -> Array:
    """The least G for which (G - 1) * margin + faulty is above zero, or at zero where that is right."""
    divisor = np.where(margin > 0, margin, 1)
    whole = np.clip(-faulty // divisor, 0, NEVER // 2).astype(np.int64)
    need = whole + 2 - (tie_is_right & (whole * divisor == -faulty))
    if margin.dtype.kind == "f":
        need = np.where(whole >= COUNTLESS, NEVER - 1, need)
    return np.where((faulty > 0) | ((faulty == 0) & tie_is_right), 1, np.where(margin > 0, need, NEVER))


def groups_needed(decision: Decision, healthy: Array, faulty: Array, added: Array | None = None) -> Array:
    """For each [pattern, decision], from one copy's last accumulators without and with the fault.

    `added` is what each further group adds, if that is not `healthy`.
    """
    both = (healthy if added is None else added, faulty)
    if decision is Decision.SIGN:
        margins = (np.where(healthy > 0, acc, -acc) for acc in both)
        return _need(next(margins), next(margins), healthy <= 0)
    best = healthy.argmax(axis=1)[:, None]
    margins = (np.take_along_axis(acc, best, axis=1) - acc for acc in both)
    return np.asarray(
        _need(next(margins), next(margins), best <= np.arange(healthy.shape[1])).max(axis=1, keepdims=True)
    )


def replication_curve(
    network: Network, healthy: Array, faulty: Array, most: int
) -> tuple[int, int, list[int]]:
    """One fault's least number of groups, its limiting pattern, and its wrong decisions with 1 to `most` groups.

    The curve comes from the combiner itself, since near a tie in float a sum can round otherwise than the formula.
    """
    needs = groups_needed(network.decision, healthy, faulty).max(axis=1)
    least, pattern, curve = int(needs.max()), int(needs.argmax()), []
    last_wrong = (1, pattern)
    for groups in range(1, most + 1):
        before, after = (
            network.decide(Redundancy(groups).combine(np.stack([first, *[healthy] * (groups - 1)]))[0])
            for first in (healthy, faulty)
        )
        curve.append(int(np.count_nonzero(before != after)))
        if curve[-1]:
            last_wrong = (groups + 1, int((before != after).any(axis=1).argmax()))
    if curve[-1] == 0 or least < last_wrong[0]:
        least, pattern = last_wrong
    return least, pattern, curve
