"""How many summed copies, or *groups*, it takes to outweigh one faulty copy. It is the score `groups` of step 5.

With G groups, the combined accumulators are `faulty + (G - 1) * fault_free`. If the decision is made on them, its
margin is linear in G, and a division gives the answer. If it is made on the outputs, the answer is searched for.
"""

from collections.abc import Callable

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.redundancy.scheme import MAX_GROUPS, Redundancy

#: The number of groups for a decision that sits on a tie, where no number is enough.
NEVER = np.iinfo(np.int64).max
_TOO_MANY = NEVER - 1  # some number is enough, but it is too great to work out
_MOST_IN_FLOAT = 10**15  # past this many, float64 no longer counts groups one by one
_FEW_GROUPS = 4  # a bound of up to so many is not worth tightening
_BATCH_VALUES = 1 << 18

#: `Network.scores` for `acc[output, row]`, which it may overwrite.
ScoresOf = Callable[[Array], Array]


def _outweighing_groups(margin: Array, faulty: Array, tie_is_right: Array) -> Array:
    """The least G for which (G - 1) * margin + faulty is above zero, or at zero where a tie is right.

    It flattens the transposes, since the engine's arrays run along the patterns.
    """
    margin, faulty, tie_is_right = np.broadcast_arrays(margin, faulty, tie_is_right)
    needs = np.ones(faulty.T.shape, np.int64)
    is_right = (faulty > 0) | ((faulty == 0) & tie_is_right)
    wrong = np.flatnonzero(~is_right.T)
    margin, faulty, tie_is_right = (array.T.take(wrong) for array in (margin, faulty, tie_is_right))
    divisor = np.where(margin > 0, margin, 1)
    margins_lost = np.clip(-faulty // divisor, 0, NEVER // 2).astype(np.int64)
    wins_on_tie = tie_is_right & (margins_lost * divisor == -faulty)
    groups = margins_lost + np.where(wins_on_tie, 1, 2)
    if margin.dtype.kind == "f":
        groups = np.where(margins_lost >= _MOST_IN_FLOAT, _TOO_MANY, groups)
    needs.reshape(-1)[wrong] = np.where(margin > 0, groups, NEVER)
    return needs.T


def groups_needed(decision: Decision, fault_free: Array, faulty: Array, added: Array | None = None) -> Array:
    """For each `[pattern, decision]`, from one copy's last accumulators without and with the fault.

    `added` is what each further group adds, if that is not `fault_free`.
    """
    added = fault_free if added is None else added
    if decision is Decision.SIGN:
        margin, faulty_margin = (np.where(fault_free > 0, acc, -acc) for acc in (added, faulty))
        return _outweighing_groups(margin, faulty_margin, fault_free <= 0)
    best = fault_free.argmax(axis=1)[:, None]
    patterns = np.arange(len(best))[:, None]
    margin, faulty_margin = (acc[patterns, best] - acc for acc in (added, faulty))
    best_wins_tie = (np.arange(fault_free.shape[1])[:, None] >= best.T).T
    return np.asarray(_outweighing_groups(margin, faulty_margin, best_wins_tie).max(axis=1, keepdims=True))


class _GroupSearch:
    """For a network that decides on its outputs, where rounding can tie them at any number of groups.

    It finds a number from which on a decision surely holds, and then tries each smaller one. Its arrays are
    `[output, row]`, since NumPy is slow along a short axis.
    """

    def __init__(self, network: Network, fault_free: Array, faulty: Array, scores_of: ScoresOf) -> None:
        self._network = network
        self._scores_of = scores_of
        self._level = network.decision_level
        self._is_monotone = network.stages[-1].monotone_window(-np.inf, np.inf) == (-np.inf, np.inf)
        self._acc = np.ascontiguousarray(fault_free.T)
        self._moves = np.ascontiguousarray((faulty - fault_free).T)
        self._scores = np.ascontiguousarray(scores_of(self._acc.copy()))
        self._decisions = network.decision.of(self._scores.T).T
        if network.decision is Decision.SIGN:
            self._wins = self._decisions > 0
        else:
            self._wins = self._decisions == np.arange(network.outputs)[:, None]

    def _misses(self, rows: Array, scores: Array) -> Array:
        decisions = self._network.decision.of(scores.T).T
        return np.asarray((decisions != self._decisions.take(rows, axis=1)).sum(axis=0))

    def _mean(self, rows: Array, groups: Array | int) -> Array:
        moves = self._moves.take(rows, axis=1)
        share = moves / groups if moves.dtype.kind == "f" else moves // groups
        return np.asarray(self._acc.take(rows, axis=1) + share)

    def wrong(self, rows: Array, groups: Array | int) -> Array:
        """The wrong decisions with one faulty copy among so many."""
        return self._misses(rows, self._scores_of(self._mean(rows, groups)))

    def _score_bounds(self, rows: Array, groups: Array | int) -> tuple[Array, Array]:
        """From so many groups on. With more, each mean lies between this one and the fault-free accumulator."""
        mean = self._mean(rows, groups)
        if self._is_monotone:
            ends = self._scores.take(rows, axis=1), self._scores_of(mean)
            return np.minimum(*ends), np.maximum(*ends)
        ends = self._acc.take(rows, axis=1).T, mean.T
        least, greatest = self._network.stages[-1].output_bounds(np.minimum(*ends), np.maximum(*ends))
        return least.T - self._level, greatest.T - self._level

    def _surely_holds(self, rows: Array, groups: Array | int) -> Array:
        """From so many groups on."""
        worst = np.where(self._wins.take(rows, axis=1), *self._score_bounds(rows, groups))
        return np.asarray(self._misses(rows, worst) == 0)

    def _enough_groups(self) -> Array:
        """Nearly the fewest that surely hold. It doubles and then bisects, since most rows need few and drop out."""
        rows = np.arange(self._acc.shape[1])
        enough = np.full(len(rows), MAX_GROUPS + 1)
        groups = 1
        while len(rows) and groups <= MAX_GROUPS:
            holds = self._surely_holds(rows, groups)
            enough[rows[holds]] = groups
            rows = rows[~holds]
            if groups == _FEW_GROUPS:  # drop the rows that no doubling would settle
                rows = rows[self._surely_holds(rows, MAX_GROUPS)]
            groups *= 2
        rows = np.flatnonzero((enough > _FEW_GROUPS) & (enough <= MAX_GROUPS))
        steps = enough[rows] // 4
        while len(rows):
            holds = self._surely_holds(rows, enough[rows] - steps)
            enough[rows[holds]] -= steps[holds]
            rows, steps = rows[steps > 1], steps[steps > 1] // 2
        return enough

    def needs(self) -> Array:
        """One more than the most groups that decide wrongly. Each pass tries the next `width` numbers down."""
        enough = self._enough_groups()
        needs = np.ones(len(enough), np.int64)
        rows = np.flatnonzero(enough > 1)
        width = 1
        while len(rows):
            tried = np.maximum(enough[rows] - 1 - np.arange(width)[:, None], 1)
            is_wrong = self.wrong(np.tile(rows, width), tried.reshape(-1)).reshape(tried.shape) > 0
            needs[rows] = np.where(is_wrong, tried, 0).max(axis=0) + 1
            enough[rows] = tried[-1]
            rows = rows[(needs[rows] == 1) & (enough[rows] > 1)]
            width = max(min(2 * width, _BATCH_VALUES // (len(rows) * len(self._acc) + 1)), 1)
        return np.where(needs > MAX_GROUPS, _TOO_MANY, needs)


def needs_and_curve(
    network: Network, fault_free: Array, faulty: Array, max_groups: int, scores_of: ScoresOf | None = None
) -> tuple[Array, Array]:
    """Per row of last accumulators: the groups that it needs, and its wrong decisions with 1 to `max_groups`.

    `scores_of` is a faster way to the network's scores, if the caller has one.
    """
    if not network.decides_on_outputs:
        needs = groups_needed(network.decision, fault_free, faulty)
        is_wrong = np.arange(1, max_groups + 1)[:, None, None] < needs.T
        return needs.max(axis=1), is_wrong.sum(axis=1).T
    search = _GroupSearch(network, fault_free, faulty, scores_of or (lambda acc: network.scores(acc.T).T))
    needs = search.needs()
    curve = np.zeros((max_groups, len(needs)), np.int64)
    for groups in range(1, min(max_groups + 1, needs.max())):
        rows = np.flatnonzero(needs > groups)
        curve[groups - 1, rows] = search.wrong(rows, groups)
    return needs, curve.T


def replication_curve(
    network: Network, fault_free: Array, faulty: Array, max_groups: int
) -> tuple[int, int, list[int]]:
    """One fault's fewest groups, its limiting pattern, and its wrong decisions with 1 to `max_groups`.

    The curve comes from the combiner itself, since near a tie a float sum can round otherwise than the formula.
    """

    def decisions(first_copy: Array, groups: int) -> Array:
        combined, _ = Redundancy(groups).combine(np.stack([first_copy, *[fault_free] * (groups - 1)]))
        return network.decide(combined, groups)

    needs, _ = needs_and_curve(network, fault_free, faulty, 0)
    by_formula, formula_pattern = int(needs.max()), int(needs.argmax())
    by_curve, curve_pattern = 1, formula_pattern
    curve = []
    for groups in range(1, max_groups + 1):
        is_wrong = decisions(faulty, groups) != decisions(fault_free, groups)
        curve.append(int(np.count_nonzero(is_wrong)))
        if curve[-1]:
            by_curve, curve_pattern = groups + 1, int(is_wrong.any(axis=1).argmax())
    curve_is_complete = curve[-1] == 0 and not network.decides_on_outputs
    if curve_is_complete or by_formula < by_curve:
        return by_curve, curve_pattern, curve
    return by_formula, formula_pattern, curve
