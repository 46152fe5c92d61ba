"""How far one copy's last accumulators can move before a decision changes. Every proof of `pruning/` ends here.

The margins err on the small side: by half a step in integers, and by the error of the order of a sum in floats.
"""

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.pruning.inverse import safe_moves
from stuckat.spec.networks.network import Decision

_JUST_UNDER_ONE = 1 - 1e-12  # past 53 bits, float64 rounds the integers


def _score_ranges(scores: Array, best: Array, decision: Decision) -> tuple[Array, Array]:
    """The least and the greatest of each integer score that keep the decision."""
    if decision is Decision.SIGN:
        return np.where(scores > 0, 1, -np.inf), np.where(scores > 0, np.inf, 0)
    # The best score stays above a level halfway to its nearest rival, and the others stay below it.
    outputs = np.arange(len(scores))[:, None]
    is_best = outputs == best
    tie_bonus = np.where(outputs < best, 1, 0)  # an earlier output wins a tie
    rival = np.where(is_best, -np.inf, scores + tie_bonus).max(axis=0)
    level = np.ceil((scores.max(axis=0) + rival) / 2)
    return np.where(is_best, level, -np.inf), np.where(is_best, np.inf, level - tie_bonus)


def _ranks_accumulators(baseline: Baseline) -> bool:
    """Whether the greatest output is always that of the greatest accumulator. A mean of copies could make a tie."""
    is_one_copy = baseline.design.redundancy.summed == 1
    return baseline.network.decision is Decision.ARGMAX and is_one_copy and baseline.stages[-1].is_identity


class DecisionMargins:
    """No decision changes while each of the fault-free `acc[output, pattern]` moves by `down` to `up`.

    If `lead` is not empty, each must also gain less than its lead on the pattern's `best` output.
    """

    def __init__(self, baseline: Baseline) -> None:
        network, last = baseline.network, baseline.network.last
        scores = network.scores(baseline.golden_accumulators(last)).T
        self.acc = acc = baseline.accumulators(last, np.float64)
        self.best = scores.argmax(axis=0)
        self.down, self.up = np.full_like(acc, -np.inf), np.full_like(acc, np.inf)
        self.lead = np.zeros((0, 0))

        copies = baseline.design.redundancy.summed * _JUST_UNDER_ONE  # one copy must outweigh their sum
        guard = 0.5 if baseline.is_fixed else baseline.order_error
        if baseline.is_fixed and network.decides_on_outputs and not _ranks_accumulators(baseline):
            self.down, self.up = (copies * moves for moves in self._through_last_stage(baseline, scores))
        elif network.decision is Decision.SIGN:
            ceiling = 0.5 if baseline.is_fixed else -guard  # a sum of exactly zero decides 0
            self.down = np.where(acc > 0, guard - copies * acc, -np.inf)
            self.up = np.where(acc > 0, np.inf, ceiling - copies * acc)
        else:
            self.lead = np.ascontiguousarray(copies * (scores.max(axis=0) - scores) - guard)
            self.lead[self.best, np.arange(len(self.best))] = np.inf
        if baseline.is_fixed and baseline.design.fixed.wraps(last):
            low, high = baseline.design.fixed.accumulator_range(last)
            self.down = np.maximum(self.down, low * _JUST_UNDER_ONE - acc)
            self.up = np.minimum(self.up, high * _JUST_UNDER_ONE - acc)

    def _through_last_stage(self, baseline: Baseline, scores: Array) -> tuple[Array, Array]:
        """The moves down and up that keep a decision which is made on the outputs."""
        network, last = baseline.design.fixed, baseline.network.last
        level = network.decision_level - baseline.zero_point(last)
        low, high = (end + level for end in _score_ranges(scores, self.best, network.decision))
        reach = np.full(scores.shape, 2.0 * network.accumulator_bound(last))
        units = np.arange(network.outputs)
        return safe_moves(baseline.stages[last], units, baseline.accumulators(last), reach, low, high)

    def of_one_output(self) -> tuple[Array, Array]:
        """How far each accumulator may move down and up while the others stay. On a tie, none may move."""
        down, up = self.down, self.up
        is_tied = (down > 0).any(axis=0) | (up < 0).any(axis=0)
        if self.lead.size:
            least_lead = self.lead.min(axis=0)
            is_tied |= least_lead <= 0
            is_best = np.arange(len(down))[:, None] == self.best
            down = np.maximum(down, np.where(is_best, -least_lead, -np.inf))
            up = np.minimum(up, self.lead)
        return np.where(is_tied, 0, np.minimum(down, 0)), np.where(is_tied, 0, np.maximum(up, 0))
