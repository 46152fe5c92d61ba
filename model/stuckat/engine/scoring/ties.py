"""Finding the cases of a float network that are too near a tie to call.

The engine adds its terms in another order than the golden model, so their sums differ slightly. A result stands only
if it is the same at both ends of a generous bound on that difference. Any other is *uncertain*, and the golden model
runs its fault again.
"""

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import ORDER_ERROR, Baseline
from stuckat.engine.replication import groups_needed, needs_and_curve
from stuckat.engine.scoring.case_results import CaseResults
from stuckat.spec.networks.network import Decision
from stuckat.spec.redundancy.scheme import MAX_GROUPS


def _distance_from_tie(decision: Decision, scores: Array) -> Array:
    if decision is Decision.SIGN:
        return np.asarray(np.abs(scores).min(axis=0))
    if decision is Decision.NONE or len(scores) == 1:
        return np.full(scores.shape[1], np.inf)
    top, second = scores[0], np.full(scores.shape[1], -np.inf)
    for row in scores[1:]:
        second = np.maximum(second, np.minimum(top, row))
        top = np.maximum(top, row)
    return np.asarray(top - second)


class TieDetector:
    def __init__(self, baseline: Baseline) -> None:
        self._network = baseline.network
        self._fault_free_error = baseline.order_error
        self._last_gain = max(float(np.abs(baseline.layers[-1].weights).max()), 1.0)
        #: For each pattern, without a fault.
        self.is_near_tie = ~self._is_clear(baseline.accumulators(self._network.last), baseline.order_error)

    def _is_clear(self, acc: Array, error: Array) -> Array:
        """Whether each column's decision stays while its accumulators move by the `error`."""
        network = self._network
        if not network.decides_on_outputs:
            return np.asarray(_distance_from_tie(network.decision, acc) > error)
        ends = np.stack([network.scores(acc - error), network.scores(acc + error)])
        winner = network.scores(acc).argmax(axis=0)
        worst = np.where(np.arange(len(acc))[:, None] == winner, ends.min(axis=0), ends.max(axis=0))
        return np.asarray((worst.argmax(axis=0) == winner) & np.isfinite(acc).all(axis=0))

    def _order_error(self, acc: CaseResults) -> Array:
        size = np.abs(acc.values).max(axis=0)
        if acc.magnitude is not None:
            size += acc.magnitude * self._last_gain
        return np.asarray(self._fault_free_error.take(acc.patterns) + ORDER_ERROR * size)

    def uncertain_decisions(self, acc: CaseResults) -> Array:
        is_clear = self._is_clear(acc.values, self._order_error(acc))
        return np.asarray(~is_clear | self.is_near_tie.take(acc.patterns))

    def uncertain_groups(self, acc: CaseResults, fault_free: Array, faulty: Array) -> Array:
        """Whether the errors could change how many groups a case needs. The two arrays are `[case, output]`."""
        network = self._network
        if network.decision is Decision.SIGN:
            wins = fault_free > 0
        else:
            wins = fault_free == fault_free.max(axis=1, keepdims=True)
        helping = np.where(wins, 1, -1)  # the direction that strengthens the fault-free decision
        faulty_error = helping * self._order_error(acc)[:, None]
        copy_error = helping * self._fault_free_error.take(acc.patterns)[:, None]
        if network.decides_on_outputs:
            error = faulty_error + copy_error * MAX_GROUPS
            fewest, _ = needs_and_curve(network, fault_free, faulty + error, 0)
            most, _ = needs_and_curve(network, fault_free, faulty - error, 0)
            return np.asarray(fewest != most)
        fewest = groups_needed(network.decision, fault_free, faulty + faulty_error, fault_free + copy_error)
        most = groups_needed(network.decision, fault_free, faulty - faulty_error, fault_free - copy_error)
        return np.asarray((fewest != most).any(axis=1))
