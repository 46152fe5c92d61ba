"""Random chips with many faults each, as a `Job`. `multi_fault/` gives each copy's last accumulators."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.voter import median
from stuckat.faults.sources import Indices
from stuckat.faults.tally import Tally, columns_of, score
from stuckat.faults.trials import BitErrorTrials
from stuckat.spec.golden import Run, Trace, combine_copies, run_design
from stuckat.threads import raise_if_stopped

if TYPE_CHECKING:
    from stuckat.engine.multi_fault.evaluator import MultiFaultEvaluator

_CHUNK_SECONDS = 1.0


def trial_seconds(trials: BitErrorTrials, patterns: int) -> float:
    """A nominal time for one chip. It only sizes work."""
    design = trials.design
    return design.redundancy.copies * (3e-4 + 1e-11 * design.network.parameters * patterns)


@dataclass(frozen=True, eq=False)
class TrialJob:
    """Gives the columns `wrong` and `correct`, as `TargetJob` does on the golden model."""

    trials: BitErrorTrials
    x: Array
    expected: Array | None = None
    parallel: ClassVar[bool] = True

    def __getstate__(self) -> dict[str, Any]:
        """What is derived is not sent to other machines."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def chunk_size(self) -> int:
        return max(int(_CHUNK_SECONDS / trial_seconds(self.trials, len(self.x))), 1)

    @cached_property
    def _fault_free_run(self) -> Run:
        return run_design(self.trials.design, self.x)

    @cached_property
    def _fault_free_acc(self) -> Array:
        """One copy's last accumulators."""
        trace = self._fault_free_run.copies[0]
        return np.ascontiguousarray(trace.accumulators[:, -self.trials.design.network.outputs :])

    @cached_property
    def _fault_free_row(self) -> dict[str, float]:
        return self._score(self._fault_free_run)

    @cached_property
    def _evaluator(self) -> "MultiFaultEvaluator":
        from stuckat.engine.baseline import Baseline  # they import Numba
        from stuckat.engine.multi_fault.evaluator import MultiFaultEvaluator

        baseline = Baseline(self.trials.design, self.x, self._fault_free_run.copies[0])
        return MultiFaultEvaluator(baseline, self.trials.singles)

    def _score(self, run: Run) -> dict[str, float]:
        return score(self.trials.design, self.x, self._fault_free_run, run, self.expected, errors=False)

    def _run_trial(self, index: int) -> dict[str, float]:
        raise_if_stopped()
        design, fault_free = self.trials.design, self._fault_free_run
        of_copies = self._evaluator.last_accumulators(self.trials.drawn(index))
        if all(acc is None for acc in of_copies):
            return self._fault_free_row
        accumulators = [
            self._fault_free_acc if acc is None else acc.T.astype(np.int64, order="C") for acc in of_copies
        ]
        # Without a criterion or a sum of copies, only the median's decisions are needed.
        if not design.criterion and (design.redundancy.vote or len(accumulators) == 1):
            return self._score(replace(fault_free, decisions=design.network.decide(median(accumulators))))
        return self._score(combine_copies(design, [Trace(acc, self.x[:, :0]) for acc in accumulators]))

    def fault_free(self) -> Tally:
        return Tally(columns_of([self._fault_free_row]))

    def __call__(self, indices: Indices) -> Tally:
        return Tally(columns_of(list(map(self._run_trial, indices))))
