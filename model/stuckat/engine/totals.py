"""Adding each case's scores to the faults that lead to it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.native.kernels import compiled
from stuckat.engine.judge import Scores


@compiled
def _add(totals: Array, cells: Array, cases: Array, scores: Array) -> None:
    for n in range(len(cells)):
        totals[cells[n]] += scores[cases[n]]


@compiled
def _keep_greatest(totals: Array, cells: Array, cases: Array, scores: Array) -> None:
    for n in range(len(cells)):
        totals[cells[n]] = max(totals[cells[n]], scores[cases[n]])


@compiled
def _add_rows(totals: Array, cells: Array, cases: Array, scores: Array) -> None:
    for n in range(len(cells)):
        for column in range(scores.shape[1] if cases[n] else 0):
            totals[cells[n], column] += scores[cases[n], column]


@compiled
def _raise(totals: Array, first: Array, cells: Array, cases: Array, scores: Array, patterns: Array) -> None:
    for n in range(len(cells)):
        if scores[cases[n]] > totals[cells[n]]:
            totals[cells[n]], first[cells[n]] = scores[cases[n]], patterns[cases[n] - 1]


class Sums(NamedTuple):
    """Of one block's faults: their `scores`, of which any that is all zero may be left out; and, for a fault whose
    row is in `doubts`, the patterns on which only the golden model can tell.
    """

    scores: Scores
    doubts: dict[int, Array]


class Totals:
    """A column for each score that any case had. Two keep the greatest, and `limit` the first pattern of `groups`'.

    `confusions` counts the wrong decisions of the `counted` cells by `before * classes + after`. It leaves out the
    (cell, pattern) in `doubts`.
    """

    def __init__(self, counted: Array, classes: int, groups: bool) -> None:
        self._counted, self._batch, self.columns = counted, Scores(), Scores()
        if groups:
            self.columns = {
                "groups": np.ones(len(counted), np.int64),
                "limit": np.zeros(len(counted), np.int32),
            }
        self.confusions, self.doubts = np.zeros(classes**2, np.int64), list[tuple[Array, Array]]()

    def note(self, count: int, start: int, stop: int, cases: Array | slice, scores: Scores) -> None:
        """Some scores of the cases `start` to `stop`, out of `count`."""
        for name, values in scores.items():
            if name not in self._batch:
                self._batch[name] = np.zeros(
                    (count + 1, *values.shape[1:]), np.int64 if name == "groups" else float
                )
            self._batch[name][start + 1 : stop + 1][cases] += values

    def _confuse(self, cells: Array, cases: Array, patterns: Array) -> None:
        batch = self._batch
        wrong, doubt, confused, raised = (
            batch.get("wrong"),
            batch.get("doubt"),
            batch.pop("confused", None),
            batch.pop("raised", None),
        )
        if doubt is not None and doubt.any():
            doubtful = np.flatnonzero(doubt[cases])
            self.doubts.append((cells[doubtful], patterns[cases[doubtful] - 1]))
        if wrong is None or (confused is None and raised is None):
            return
        times = np.zeros(len(wrong))
        _add(times, cases, cells, self._counted)
        times *= 1 if doubt is None else doubt == 0
        if confused is not None:
            rows = np.flatnonzero(wrong)
            self.confusions += np.bincount(
                confused[rows].astype(int), times[rows], len(self.confusions)
            ).astype(int)
        elif raised is not None:
            self.confusions[1:3] += np.array([times @ raised, times @ (wrong - raised)], np.int64)

    def settle(self, cells: Array, cases: Array, patterns: Array) -> None:
        """Give what was noted to each item's cell. The items' cases count from 1."""
        self._confuse(cells, cases, patterns)
        for name, scores in self._batch.items():
            if name == "groups":
                _raise(self.columns["groups"], self.columns["limit"], cells, cases, scores, patterns)
            elif scores.any():
                if name not in self.columns:
                    self.columns[name] = np.zeros((len(self._counted), *scores.shape[1:]))
                kernel = _keep_greatest if name == "max_error" else _add if scores.ndim == 1 else _add_rows
                kernel(self.columns[name], cells, cases, scores)
        self._batch = {}

    def add(self, cells: Array, patterns: Array, found: Iterable[tuple[Array | slice, Scores]]) -> None:
        """Where each case is one cell's."""
        for which, scores in found:
            self.note(len(cells), 0, len(cells), which, scores)
        self.settle(cells.astype(np.uint32), np.arange(1, len(cells) + 1, dtype=np.uint32), patterns)

    def sums(self, cells: range) -> Sums:
        doubts = defaultdict(list)
        for some, patterns in self.doubts:
            for cell, pattern in zip(some.tolist(), patterns.tolist(), strict=True):
                doubts[cell].append(pattern)
        scores = {name: column[cells.start : cells.stop] for name, column in self.columns.items()}
        return Sums(
            scores, {cell - cells.start: np.array(found) for cell, found in doubts.items() if cell in cells}
        )
