"""The end of step 5: adding each case's scores to every fault that leads to it.

Cases are numbered from 1 here. Case 0 has no scores, and stands for a fault whose output was safe.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.kernels import kernel
from stuckat.engine.scoring.case_results import ALL_CASES, ScoredCases, Scores
from stuckat.engine.scoring.output_errors import LARGEST, RELATIVE, SQUARED

_DTYPES = {
    "wrong": np.int32,
    "confused": np.int32,
    "raised": np.int32,
    "groups": np.int64,
}  # others are float64
_RAISED, _LOWERED = 1, 2  # in the flat confusion matrix of a sign


@kernel
def _add(totals: Array, fault_ids: Array, cases: Array, scores: Array) -> None:
    for n in range(len(fault_ids)):
        totals[fault_ids[n]] += scores[cases[n]]


@kernel
def _add_rows(totals: Array, fault_ids: Array, cases: Array, scores: Array) -> None:
    for n in range(len(fault_ids)):
        for column in range(scores.shape[1]):
            totals[fault_ids[n], column] += scores[cases[n], column]


@kernel
def _add_errors(totals: Array, fault_ids: Array, cases: Array, errors: Array) -> None:
    for n in range(len(fault_ids)):
        of_fault, of_case = totals[fault_ids[n]], errors[cases[n]]
        squared, relative, largest = of_case[SQUARED], of_case[RELATIVE], of_case[LARGEST]
        of_fault[SQUARED] += squared
        of_fault[RELATIVE] += relative
        of_fault[LARGEST] = largest if largest > of_fault[LARGEST] else of_fault[LARGEST]


@kernel
def _keep_greatest(
    greatest: Array, first_patterns: Array, fault_ids: Array, cases: Array, scores: Array, patterns: Array
) -> None:
    for n in range(len(fault_ids)):
        if scores[cases[n]] > greatest[fault_ids[n]]:
            greatest[fault_ids[n]] = scores[cases[n]]
            first_patterns[fault_ids[n]] = patterns[cases[n] - 1]


@kernel
def _add_requested(
    totals: Array, bins: Array, is_requested: Array, fault_ids: Array, cases: Array, scores: Array
) -> None:
    """Add the score of each requested fault's case to that case's bin. `bins` begins with case 1."""
    for n in range(len(fault_ids)):
        totals[np.uint64(bins[cases[n] - np.uint32(1)])] += scores[cases[n]] * is_requested[fault_ids[n]]


@kernel
def _select(fault_ids: Array, cases: Array, has_score: Array, out: Array) -> int:
    """Copy the fault ids and cases that have a score to the two rows of `out`. Returns how many."""
    out_ids, out_cases = out[0], out[1]
    count = np.uint64(0)
    for n in range(len(fault_ids)):
        fault_id, case, is_kept = fault_ids[n], cases[n], has_score[cases[n]]
        out_ids[count], out_cases[count] = fault_id, case
        count += is_kept
    return int(np.int64(count))


class BlockTotals(NamedTuple):
    """The totals of one block's faults, with a row for each."""

    scores: Scores  # a score that is zero throughout may be left out
    uncertain: dict[int, Array]  # by row: the patterns on which only the golden model can tell


class FaultTotals:
    """Each fault id's sum of each score. Of `groups` it keeps the greatest, with its first pattern in `limit`.

    `confusions` and `wrong_by_pattern` count the wrong decisions of the requested faults, but not the uncertain ones.
    With `is_missed`, which takes fault ids and patterns, `missed` sums `wrong` over those for which it is true.
    """

    def __init__(
        self,
        is_requested: Array,
        classes: int,
        patterns: int,
        counts_groups: bool,
        is_missed: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        self._is_missed = is_missed
        self._is_requested = is_requested
        self._of_cases: Scores = {}
        self._of_faults: Scores = {}
        if counts_groups:
            self._of_faults["groups"] = np.ones(len(is_requested), np.int64)
            self._of_faults["limit"] = np.zeros(len(is_requested), np.int32)
        self._uncertain_patterns: dict[int, list[int]] = defaultdict(list)
        self.confusions = np.zeros(classes**2, np.int64)
        self.wrong_by_pattern = np.zeros(patterns, np.int64)

    def record(self, scored: Iterable[ScoredCases], count: int, batch: slice = ALL_CASES) -> None:
        """Keep the scores of one `batch` out of `count` cases. Scores of the whole batch must come first."""
        for cases, scores in scored:
            for name, values in scores.items():
                if name not in self._of_cases:
                    dtype = _DTYPES.get(name, np.float64)
                    self._of_cases[name] = np.zeros((count + 1, *values.shape[1:]), dtype)
                of_batch = self._of_cases[name][1:][batch]
                of_batch[cases] = values if isinstance(cases, slice) else of_batch[cases] + values

    def distribute(self, fault_ids: Array, patterns: Array, cases: Array | None = None) -> None:
        """Add the recorded scores of `cases[n]` to `fault_ids[n]`, and forget them. `patterns` are the cases' own.

        Without `cases`, each fault id has a case to itself, in the same order.
        """
        if cases is None:
            fault_ids = fault_ids.astype(np.uint32)
            cases = np.arange(1, len(fault_ids) + 1, dtype=np.uint32)
        of_cases, self._of_cases = self._of_cases, {}
        if (errors := of_cases.pop("errors", None)) is not None:
            _add_errors(self._totals("errors", errors), fault_ids, cases, errors)
        if not of_cases:
            return

        confused, raised = (
            of_cases.pop("confused", None),
            of_cases.pop("raised", None),
        )  # no fault has a total

        # Most cases score nothing else. A case that has a row of scores always has a single score too.
        is_nonzero = [scores != 0 for scores in of_cases.values() if scores.ndim == 1]
        has_score: Any = reduce(np.logical_or, is_nonzero)
        selected = np.empty((2, len(fault_ids)), np.uint32)
        count = _select(fault_ids, cases, has_score.view(np.uint8), selected)
        if not count:
            return
        fault_ids, cases = selected[0, :count], selected[1, :count]

        if (uncertain := of_cases.pop("uncertain", None)) is not None and uncertain.any():
            rows = np.flatnonzero(uncertain[cases])
            for fault_id, pattern in np.column_stack([fault_ids[rows], patterns[cases[rows] - 1]]).tolist():
                self._uncertain_patterns[fault_id].append(pattern)
        if (wrong := of_cases.get("wrong")) is not None:
            counted = wrong if uncertain is None else np.where(uncertain, 0, wrong)
            selection = self._is_requested, fault_ids, cases
            _add_requested(self.wrong_by_pattern, patterns, *selection, counted)
            if confused is not None:
                _add_requested(self.confusions, confused[1:], *selection, counted)
            elif raised is not None:
                raised = np.minimum(raised, counted)  # none where it is uncertain
                for cell, scores in ((_RAISED, raised), (_LOWERED, counted - raised)):
                    _add_requested(self.confusions, np.full(len(patterns), cell), *selection, scores)
        if self._is_missed and wrong is not None:
            missed = self._is_missed(fault_ids, patterns[cases - 1])
            _add(self._totals("missed", wrong), fault_ids[missed], cases[missed], wrong)
        for name, scores in of_cases.items():
            if name == "groups":
                groups, limit = self._of_faults["groups"], self._of_faults["limit"]
                _keep_greatest(groups, limit, fault_ids, cases, scores, patterns)
            elif scores.ndim == 1:
                _add(self._totals(name, scores), fault_ids, cases, scores)
            else:
                _add_rows(self._totals(name, scores), fault_ids, cases, scores)

    def _totals(self, name: str, scores: Array) -> Array:
        if name not in self._of_faults:
            self._of_faults[name] = np.zeros((len(self._is_requested), *scores.shape[1:]), scores.dtype)
        return self._of_faults[name]

    @property
    def sums(self) -> dict[str, Array]:
        """Over all the requested faults, by the names of a tally's totals."""
        return {"confusions": self.confusions, "wrong_by_pattern": self.wrong_by_pattern}

    def of_block(self, fault_ids: range) -> BlockTotals:
        scores = {name: totals[fault_ids.start : fault_ids.stop] for name, totals in self._of_faults.items()}
        uncertain = {
            fault_id - fault_ids.start: np.array(patterns)
            for fault_id, patterns in self._uncertain_patterns.items()
            if fault_id in fault_ids
        }
        return BlockTotals(scores, uncertain)
