"""How far the last accumulators can move before a decision changes."""

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.inverse import acc_ranges
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Decision

_SAFELY = 1 - 1e-12  # past 53 bits, float64 rounds the integers


class Margins:
    """No decision changes while one copy's accumulators each move by `low` to `high`, `[output, pattern]`.

    If there is a `lead`, no output may also gain that much on the pattern's `best`.
    """

    def __init__(self, base: Baseline) -> None:
        network, last, summed = base.network, base.network.last, base.design.redundancy.summed
        self.acc = acc = base.accumulators(last, np.float64)
        whole = base.trace.accumulators[:, -network.outputs :]
        scores, slack = network.scores(whole).T, 0.5 if base.is_fixed else base.slack
        self.best = scores.argmax(axis=0)
        self.lead = np.zeros((0, 0))
        self.low, self.high = np.full_like(acc, -np.inf), np.full_like(acc, np.inf)
        if isinstance(network, FixedNetwork) and network.decides_on_outputs:
            level = network.decision_level - base.zero(last)
            least, most = (end + level for end in self._keeping(scores, network.decision))
            reach = np.full(acc.shape, 2.0 * network.accumulator_bound(last))
            ranges = acc_ranges(
                base.stages[last], np.arange(len(acc)), base.accumulators(last), reach, least, most
            )
            self.low, self.high = (summed * _SAFELY * end for end in ranges)
        elif network.decision is Decision.SIGN:
            self.low = np.where(acc > 0, slack - summed * _SAFELY * acc, -np.inf)
            self.high = np.where(acc > 0, np.inf, (0.5 if base.is_fixed else -slack) - summed * _SAFELY * acc)
        else:
            self.lead = np.ascontiguousarray(summed * _SAFELY * (scores.max(axis=0) - scores) - slack)
            self.lead[self.best, np.arange(len(self.best))] = np.inf
        if isinstance(network, FixedNetwork) and network.wraps(last):
            first, final = network.accumulator_range(last)
            self.low, self.high = (
                np.maximum(self.low, first * _SAFELY - acc),
                np.minimum(self.high, final * _SAFELY - acc),
            )
        self.is_tied = (self.low > 0).any(axis=0) | (self.high < 0).any(axis=0)
        if self.lead.size:
            self.is_tied |= self.lead.min(axis=0) <= 0

    def _keeping(self, scores: Array, decision: Decision) -> tuple[Array, Array]:
        """A range for each score. The best one and its rivals stay on their sides of a level between them."""
        if decision is Decision.SIGN:
            return np.where(scores > 0, 1, -np.inf), np.where(scores > 0, np.inf, 0)
        order = np.arange(len(scores))[:, None]
        is_best, is_earlier, top = order == self.best, order < self.best, scores.max(axis=0)
        level = np.ceil((top + np.where(is_best, -np.inf, scores + is_earlier).max(axis=0)) / 2)
        return np.where(is_best, level, -np.inf), np.where(is_best, np.inf, level - is_earlier)

    def alone(self) -> tuple[Array, Array]:
        """How far each output may move while the others stay."""
        low, high = self.low, self.high
        if self.lead.size:
            is_best = np.arange(len(low))[:, None] == self.best
            low, high = (
                np.maximum(low, np.where(is_best, -self.lead.min(axis=0), -np.inf)),
                np.minimum(high, self.lead),
            )
        return np.where(self.is_tied, 0, np.minimum(low, 0)), np.where(self.is_tied, 0, np.maximum(high, 0))
