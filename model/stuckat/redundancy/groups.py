"""How many summed copies it takes to outweigh one faulty copy."""

import numpy as np

from stuckat.arrays import Array
from stuckat.fixedpoint.rounding import Overflow
from stuckat.fixedpoint.stages import Lookup
from stuckat.networks.network import Decision, Network
from stuckat.redundancy.scheme import MAX_GROUPS, Redundancy

#: The number of groups for a decision that sits on a tie, where no number is enough.
NEVER = np.iinfo(np.int64).max
#: Past this many, float64 no longer counts groups one by one. A float fault that needs more is given NEVER - 1.
COUNTLESS = 10**15


def _need(margin: Array, faulty: Array, tie_is_right: Array) -> Array:
    """The least G for which (G - 1) * margin + faulty is above zero, or at zero where that is right."""
    needs, (margin, faulty, tie_is_right) = (
        np.ones(faulty.size, np.int64),
        np.broadcast_arrays(margin, faulty, tie_is_right),
    )
    shape, wrong = faulty.shape, np.flatnonzero(~((faulty > 0) | ((faulty == 0) & tie_is_right)).T)
    margin, faulty, tie_is_right = (each.T.take(wrong) for each in (margin, faulty, tie_is_right))
    divisor = np.where(margin > 0, margin, 1)
    whole = np.clip(-faulty // divisor, 0, NEVER // 2).astype(np.int64)
    need = whole + 2 - (tie_is_right & (whole * divisor == -faulty))
    if margin.dtype.kind == "f":
        need = np.where(whole >= COUNTLESS, NEVER - 1, need)
    needs[wrong] = np.where(margin > 0, need, NEVER)
    return needs.reshape(shape[::-1]).T  # the engine's arrays run along the patterns


def groups_needed(decision: Decision, healthy: Array, faulty: Array, added: Array | None = None) -> Array:
    """For each [pattern, decision], from one copy's last accumulators without and with the fault.

    `added` is what each further group adds, if that is not `healthy`.
    """
    both = (healthy if added is None else added, faulty)
    if decision is Decision.SIGN:
        margins = (np.where(healthy > 0, acc, -acc) for acc in both)
        return _need(next(margins), next(margins), healthy <= 0)
    best = healthy.argmax(axis=1)[:, None]
    rows = np.arange(len(best))[:, None]
    margins = (acc[rows, best] - acc for acc in both)
    ties = (np.arange(healthy.shape[1])[:, None] >= best.T).T
    return np.asarray(_need(next(margins), next(margins), ties).max(axis=1, keepdims=True))


def _wrong(network: Network, healthy: Array, faulty: Array, groups: Array | int) -> Array:
    """Per row, with one faulty copy among so many."""
    summed = np.reshape(groups, (-1, 1))
    mean = healthy + (faulty - healthy) // summed
    return np.asarray((network.decide(mean) != network.decide(healthy)).sum(axis=1))


def _first_certain(network: Network, healthy: Array, faulty: Array) -> Array:
    """Per row, a number of groups from which on the decisions hold, each output at its worst."""
    certain, stage = np.full(len(healthy), MAX_GROUPS + 1), network.stages[-1]
    if (
        isinstance(stage, Lookup) or getattr(stage, "overflow", None) is Overflow.WRAP
    ):  # it may not be monotone
        return certain
    own = network.scores(healthy)
    decisions = network.decision.of(own)
    wins = decisions > 0 if network.decision is Decision.SIGN else decisions == np.arange(network.outputs)
    for step in MAX_GROUPS >> np.arange(MAX_GROUPS.bit_length()):
        trial = np.maximum(certain - step, 1)
        moved = network.scores(healthy + (faulty - healthy) // trial[:, None])
        worst = np.where(wins, np.minimum(own, moved), np.maximum(own, moved))
        certain = np.where((network.decision.of(worst) == decisions).all(axis=1), trial, certain)
    return certain


def _needs_on_outputs(network: Network, healthy: Array, faulty: Array) -> Array:
    """Rounding can tie outputs at any number of groups, so this is one more than the most that decide wrongly."""
    needs, below = np.ones(len(healthy), np.int64), _first_certain(network, healthy, faulty)
    rows, width = np.flatnonzero(below > 1), 1
    while len(rows):
        tried = np.maximum(below[rows, None] - 1 - np.arange(width), 1)
        each = rows.repeat(width)
        wrong = _wrong(network, healthy[each], faulty[each], tried).reshape(tried.shape) > 0
        needs[rows], below[rows] = (tried * wrong).max(axis=1) + 1, tried[:, -1]
        rows = rows[(needs[rows] == 1) & (below[rows] > 1)]
        width = max(min(4 * width, (1 << 20) // (len(rows) * network.outputs + 1)), 1)
    return np.where(needs > MAX_GROUPS, NEVER - 1, needs)


def needs_and_curve(network: Network, healthy: Array, faulty: Array, most: int) -> tuple[Array, Array]:
    """Per row of one copy's last accumulators: the groups that it needs, and its wrong decisions with 1 to `most`."""
    if not network.decides_on_outputs:
        needs = groups_needed(network.decision, healthy, faulty)
        return needs.max(axis=1), (np.arange(1, most + 1)[:, None, None] < needs.T).sum(axis=1).T
    needs, curve = _needs_on_outputs(network, healthy, faulty), np.zeros((len(healthy), most), np.int64)
    for groups in range(1, min(most + 1, needs.max())):
        rows = np.flatnonzero(needs > groups)
        curve[rows, groups - 1] = _wrong(network, healthy[rows], faulty[rows], groups)
    return needs, curve


def replication_curve(
    network: Network, healthy: Array, faulty: Array, most: int
) -> tuple[int, int, list[int]]:
    """One fault's least number of groups, its limiting pattern, and its wrong decisions with 1 to `most` groups.

    The curve comes from the combiner itself, since near a tie in float a sum can round otherwise than the formula.
    """
    needs = needs_and_curve(network, healthy, faulty, 0)[0]
    least, pattern, curve = int(needs.max()), int(needs.argmax()), []
    last_wrong = (1, pattern)
    for groups in range(1, most + 1):
        before, after = (
            network.decide(
                Redundancy(groups).combine(np.stack([first, *[healthy] * (groups - 1)]))[0], groups
            )
            for first in (healthy, faulty)
        )
        curve.append(int(np.count_nonzero(before != after)))
        if curve[-1]:
            last_wrong = (groups + 1, int((before != after).any(axis=1).argmax()))
    if (curve[-1] == 0 and not network.decides_on_outputs) or least < last_wrong[0]:
        least, pattern = last_wrong
    return least, pattern, curve
