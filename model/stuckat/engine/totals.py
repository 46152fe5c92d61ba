"""Adding each case's scores to the faults that lead to it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.distances import LARGEST, RELATIVE, SQUARED
from stuckat.engine.judge import Scores
from stuckat.engine.kernels import kernel


@kernel
def _add(totals: Array, cells: Array, cases: Array, scores: Array) -> None:
    for n in range(len(cells)):
        totals[cells[n]] += scores[cases[n]]


@kernel
def _add_errors(totals: Array, cells: Array, cases: Array, errors: Array) -> None:
    for n in range(len(cells)):
        total, own = totals[cells[n]], errors[cases[n]]
        squared, relative, largest = own[SQUARED], own[RELATIVE], own[LARGEST]
        total[SQUARED] += squared
        total[RELATIVE] += relative
        total[LARGEST] = largest if largest > total[LARGEST] else total[LARGEST]


@kernel
def _keep(cells: Array, cases: Array, is_kept: Array, kept: Array) -> int:
    count, own_cells, own_cases = np.uint64(0), kept[0], kept[1]
    for n in range(len(cells)):
        own_cells[count], own_cases[count] = cells[n], cases[n]
        count += is_kept[cases[n]]
    return int(np.int64(count))


@kernel
def _add_rows(totals: Array, cells: Array, cases: Array, scores: Array) -> None:
    for n in range(len(cells)):
        for column in range(scores.shape[1] if cases[n] else 0):
            totals[cells[n], column] += scores[cases[n], column]


@kernel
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
    """A column for each score that any case had. `groups` keeps the greatest, and `limit` its first pattern.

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
        """Some scores of the cases `start` to `stop`, out of `count`. Those of a whole slice come first."""
        for name, values in scores.items():
            if name not in self._batch:
                self._batch[name] = np.zeros(
                    (count + 1, *values.shape[1:]), np.int64 if name == "groups" else float
                )
            own = self._batch[name][start + 1 : stop + 1]
            own[cases] = values if isinstance(cases, slice) else own[cases] + values

    def _confuse(self, cells: Array, cases: Array, patterns: Array) -> None:
        wrong, doubt = map(self._batch.get, ("wrong", "doubt"))
        confused, raised = (self._batch.pop(name, None) for name in ("confused", "raised"))
        if doubt is not None and doubt.any():
            doubtful = np.flatnonzero(doubt[cases])
            self.doubts.append((cells[doubtful], patterns[cases[doubtful] - 1]))
        if wrong is None or (confused is None and raised is None):
            return
        cases = cases[self._counted[cells] & (wrong[cases] > 0) & (doubt is None or doubt[cases] == 0)]
        if confused is not None:
            self.confusions += np.bincount(confused[cases].astype(int), minlength=len(self.confusions))
        elif raised is not None:
            self.confusions[1:3] += np.array([up := raised[cases].sum(), wrong[cases].sum() - up], np.int64)

    def settle(self, cells: Array, cases: Array, patterns: Array) -> None:
        """Give what was noted to each item's cell. The items' cases count from 1."""
        if (errors := self._batch.pop("errors", None)) is not None:
            _add_errors(self._column("errors", errors), cells, cases, errors)
        if not self._batch:
            return
        # Most cases score nothing else. One with a row of scores has a single score too.
        marks = [scores != 0 for scores in self._batch.values() if scores.ndim == 1]
        is_kept: Any = reduce(np.logical_or, marks)
        kept: Array = np.empty((2, len(cells)), np.uint32)
        cells, cases = kept[:, : _keep(cells, cases, is_kept.view(np.uint8), kept)]
        self._confuse(cells, cases, patterns)
        for name, scores in self._batch.items() if len(cells) else ():
            if name == "groups":
                _raise(self.columns["groups"], self.columns["limit"], cells, cases, scores, patterns)
            else:
                (_add if scores.ndim == 1 else _add_rows)(self._column(name, scores), cells, cases, scores)
        self._batch = {}

    def _column(self, name: str, scores: Array) -> Array:
        if name not in self.columns:
            self.columns[name] = np.zeros((len(self._counted), *scores.shape[1:]))
        return self.columns[name]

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
