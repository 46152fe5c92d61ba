"""Adding each case's scores to the faults that lead to it."""

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.compiling import compiled
from stuckat.engine.judge import Scores


@compiled
def _add(totals: Array, cells: Array, cases: Array, scores: Array) -> None:
    for n in range(len(cells)):
        totals[cells[n]] += scores[cases[n]]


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


class Totals:
    """A column for each score that any case had. `groups` keeps the greatest, and `limit` its first pattern."""

    def __init__(self, cells: int) -> None:
        self.columns: Scores = {"groups": np.ones(cells, np.int64), "limit": np.zeros(cells, np.int32)}
        self._cells, self._batch = cells, Scores()

    def note(self, count: int, start: int, stop: int, cases: Array | slice, scores: Scores) -> None:
        """Some scores of the cases `start` to `stop`, out of `count`."""
        for name, values in scores.items():
            if name not in self._batch:
                self._batch[name] = np.zeros(
                    (count + 1, *values.shape[1:]), np.int64 if name == "groups" else float
                )
            self._batch[name][start + 1 : stop + 1][cases] += values

    def settle(self, cells: Array, cases: Array, patterns: Array) -> None:
        """Give what was noted to each item's cell. The items' cases count from 1."""
        for name, scores in self._batch.items():
            if name == "groups":
                _raise(self.columns["groups"], self.columns["limit"], cells, cases, scores, patterns)
            elif scores.any():
                if name not in self.columns:
                    self.columns[name] = np.zeros((self._cells, *scores.shape[1:]))
                (_add if scores.ndim == 1 else _add_rows)(self.columns[name], cells, cases, scores)
        self._batch = {}
