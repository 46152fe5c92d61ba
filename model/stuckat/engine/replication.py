"""How many summed copies it takes to outweigh one faulty copy."""

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.redundancy.scheme import MAX_GROUPS, Redundancy

#: The number of groups for a decision that sits on a tie, where no number is enough.
NEVER = np.iinfo(np.int64).max
#: Past this many, float64 no longer counts groups one by one. A float fault that needs more is given NEVER - 1.
COUNTLESS = 10**15
_FEW_GROUPS = 4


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


class _OnOutputs:
    """Rows of a network that decides on its outputs, where rounding can tie them at any number of groups.

    Its arrays are `[output, row]`, since NumPy is slow along a short axis.
    """

    def __init__(self, network: Network, healthy: Array, faulty: Array) -> None:
        self._network, self._window = network, network.stages[-1].monotone_window(-np.inf, np.inf)
        self._healthy, self._moves, self._scores = (
            np.ascontiguousarray(each.T) for each in (healthy, faulty - healthy, network.scores(healthy))
        )
        self._decisions = network.decision.of(self._scores.T).T
        is_sign = network.decision is Decision.SIGN
        self._wins = (
            self._decisions > 0 if is_sign else self._decisions == np.arange(network.outputs)[:, None]
        )

    def _misses(self, rows: Array, scores: Array) -> Array:
        return np.asarray(
            (self._decisions.take(rows, 1) != self._network.decision.of(scores.T).T).sum(axis=0)
        )

    def _mean(self, rows: Array, groups: Array | int) -> Array:
        moves = self._moves.take(rows, 1)
        share = moves / groups if moves.dtype.kind == "f" else moves // groups
        return np.asarray(self._healthy.take(rows, 1) + share)

    def wrong(self, rows: Array, groups: Array | int) -> Array:
        """With one faulty copy among so many."""
        return self._misses(rows, self._network.scores(self._mean(rows, groups).T).T)

    def _is_certain(self, rows: Array, groups: Array | int) -> Array:
        """Whether the decisions hold from so many groups on, each output at its worst."""
        mean, own, (low, high) = self._mean(rows, groups), self._scores.take(rows, 1), self._window
        moved = self._network.scores(mean.T).T
        worst = np.where(self._wins.take(rows, 1), np.minimum(own, moved), np.maximum(own, moved))
        holds = self._misses(rows, worst) == 0
        for end in (mean, self._healthy.take(rows, 1)) if low > -np.inf or high < np.inf else ():
            holds &= (end.min(axis=0) >= low) & (end.max(axis=0) <= high)
        return np.asarray(holds)

    def _first_certain(self) -> Array:
        """Or a few more. It doubles and then halves, since most rows need few groups and so drop out early."""
        rows = np.arange(self._healthy.shape[1])
        certain, groups = np.full(len(rows), MAX_GROUPS + 1), 1
        while len(rows) and groups <= MAX_GROUPS:
            holds = self._is_certain(rows, groups)
            certain[rows[holds]], rows, groups = groups, rows[~holds], 2 * groups
        rows = np.flatnonzero(certain > _FEW_GROUPS)
        step = certain[rows] // 4
        while len(rows):
            holds = self._is_certain(rows, certain[rows] - step)
            certain[rows[holds]] -= step[holds]
            rows, step = rows[step > 1], step[step > 1] // 2
        return certain

    def needs(self) -> Array:
        """One more than the most groups that decide wrongly."""
        below = self._first_certain()
        needs, rows, width = np.ones(len(below), np.int64), np.flatnonzero(below > 1), 1
        while len(rows):
            tried = np.maximum(below[rows] - 1 - np.arange(width)[:, None], 1)
            wrong = self.wrong(np.tile(rows, width), tried.reshape(-1)).reshape(tried.shape) > 0
            needs[rows], below[rows] = (tried * wrong).max(axis=0) + 1, tried[-1]
            rows = rows[(needs[rows] == 1) & (below[rows] > 1)]
            width = max(min(2 * width, (1 << 18) // (len(rows) * len(self._healthy) + 1)), 1)
        return np.where(needs > MAX_GROUPS, NEVER - 1, needs)


def needs_and_curve(network: Network, healthy: Array, faulty: Array, most: int) -> tuple[Array, Array]:
    """Per row of one copy's last accumulators: the groups that it needs, and its wrong decisions with 1 to `most`."""
    if not network.decides_on_outputs:
        needs = groups_needed(network.decision, healthy, faulty)
        return needs.max(axis=1), (np.arange(1, most + 1)[:, None, None] < needs.T).sum(axis=1).T
    cases = _OnOutputs(network, healthy, faulty)
    needs, curve = cases.needs(), np.zeros((most, len(healthy)), np.int64)
    for groups in range(1, min(most + 1, needs.max())):
        rows = np.flatnonzero(needs > groups)
        curve[groups - 1, rows] = cases.wrong(rows, groups)
    return needs, curve.T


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
