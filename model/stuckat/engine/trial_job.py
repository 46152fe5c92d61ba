"""The fast engine's work on chips with many faults each."""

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
    from stuckat.engine.chips import Chips

_CHUNK_SECONDS = 1.0


def trial_seconds(trials: BitErrorTrials, patterns: int) -> float:
    """Nominal, for one chip."""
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
        return {f.name: getattr(self, f.name) for f in fields(self)}

    @property
    def chunk_size(self) -> int:
        return max(int(_CHUNK_SECONDS / trial_seconds(self.trials, len(self.x))), 1)

    @cached_property
    def _healthy(self) -> Run:
        return run_design(self.trials.design, self.x)

    @cached_property
    def _chips(self) -> "Chips":
        from stuckat.engine.baseline import Baseline  # they import Numba
        from stuckat.engine.chips import Chips

        return Chips(Baseline(self.trials.design, self.x, self._healthy.copies[0]), self.trials.singles)

    def _row(self, run: Run) -> dict[str, float]:
        return score(self.trials.design, self.x, self._healthy, run, self.expected, errors=False)

    def _trial(self, index: int) -> dict[str, float]:
        raise_if_stopped()
        moved = self._chips(self.trials.drawn(index))
        if all(acc is None for acc in moved):
            return self._unharmed
        design, healthy = self.trials.design, self._healthy.copies[0]
        if len(moved) == 1 and moved[0] is not None and not design.criterion:  # no need of the outputs
            return self._row(
                replace(
                    self._healthy, decisions=design.network.decide(moved[0].T.astype(np.int64, order="C"))
                )
            )
        if design.redundancy.vote and not design.criterion:
            fault_free = self._healthy.accumulators
            voted = median(
                [fault_free if acc is None else acc.T.astype(np.int64, order="C") for acc in moved]
            )
            return self._row(replace(self._healthy, decisions=design.network.decide(voted)))
        copies = [
            healthy if acc is None else Trace(acc.T.astype(np.int64, order="C"), self.x[:, :0])
            for acc in moved
        ]
        return self._row(combine_copies(design, copies))

    @cached_property
    def _unharmed(self) -> dict[str, float]:
        return self._row(self._healthy)

    def fault_free(self) -> Tally:
        return Tally(columns_of([self._unharmed]))

    def __call__(self, indices: Indices) -> Tally:
        return Tally(columns_of(list(map(self._trial, indices))))
