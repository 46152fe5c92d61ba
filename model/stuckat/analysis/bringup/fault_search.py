"""Searching the fault lists: for the single faults that give a capture, and for the nearest ones."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from stuckat.analysis.bringup.context import DECIMALS, CaptureContext, Fit, distance
from stuckat.analysis.campaign.schedule import run_chunks
from stuckat.arrays import Array
from stuckat.engine.changes import ChangeKind, change_kind
from stuckat.engine.job import EngineJob
from stuckat.engine.metrics import Reference
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.sources import Indices
from stuckat.formats.captures.capture import Holds
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault

LINE_KINDS = ("dead-lane", "address-line", "data-line")
#: The likeliest cause first. Faults of whole words mostly mimic a bad bit. The kinds left out repeat these.
TRIED_KINDS = (
    *LINE_KINDS,
    *("node-bit", "input-bit", "table-bit", "threshold-bit", "scale-bit", "zero-point-bit", "stuck-bit"),
    *("stuck-node", "node-top", "stuck-value", "zero", "negate"),
)
_DROP_AFTER = (1, 4, 16, 64, 256)  # the rows after which the faults that missed one are dropped
_FIRST_ROUND_WORK = 5e7  # faults x rows
_SECOND_ROUND_ROWS = 64
_MOST_FINALISTS = 200
_SAME_DISTANCE = 1e-3  # far more than any order of adding changes one


class NearFault(NamedTuple):
    fit: Fit
    fault: Fault


class _Fits(NamedTuple):
    """The fields of `Fit`, for each of many faults."""

    missed: Array
    distance: Array

    def best(self, count: int) -> Array:
        """The places of the best few by distance, and of the best few by rows missed, in rising order."""
        count = min(count, len(self.missed))
        by_rows_missed = self.missed + self.distance / (self.distance.max() + 1)
        return np.unique([np.argpartition(key, count - 1)[:count] for key in (self.distance, by_rows_missed)])


def fault_lists(design: Design, kinds: Sequence[str]) -> list[FaultList]:
    """Of those kinds that the design can have."""
    lists = []
    for kind in kinds:
        # Beside stuck-value, which has the weights at zero, only the biases are new.
        keep = Filter(parts=["bias"]) if kind == "zero" and "stuck-value" in kinds else None
        with suppress(InputError):
            lists.append(FaultList(design, kind, keep))
    return lists


def _fits(
    context: CaptureContext,
    faults: FaultList,
    indices: Indices,
    capture: Array,
    rows: Array,
    with_distance: bool,
) -> _Fits:
    """On these rows. Where no distance is worked out, the rows missed stand for it."""
    x = context.x[rows]
    if context.holds is Holds.DECISIONS:
        columns = run_chunks(EngineJob(faults, x, expected=capture[rows]), indices, None).columns
        missed = len(rows) - columns["correct"]
        return _Fits(missed, missed)
    reference = Reference(
        capture[rows], context.holds is Holds.ACCUMULATORS, distance if with_distance else None
    )
    columns = run_chunks(EngineJob(faults, x, reference=reference), indices, None).columns
    missed = len(rows) - columns["matching"]
    return _Fits(missed, columns["distance"].round(DECIMALS) if with_distance else missed)


def _take(indices: Indices, places: Array) -> Array:
    return places + indices.start if isinstance(indices, range) else indices[places]


def _is_worth_listing(count: int, faults: FaultList) -> bool:
    """The engine is about three times as fast on a whole list as on scattered faults."""
    return 3 * count < len(faults)


def _suspects(context: CaptureContext, faults: FaultList, values: Array) -> Indices:
    """A weight cannot have changed a row on which its input is zero."""
    changed_rows = np.flatnonzero((context.fault_free != values).any(axis=1))[: _DROP_AFTER[-1]]
    is_cleared = np.asarray(context.is_zero[changed_rows].any(axis=0))
    is_suspect = np.ones(len(faults), np.bool_)
    for block in faults.blocks:
        if change_kind(block) is ChangeKind.WEIGHT:
            of_each_unit = is_suspect[block.start : block.stop].reshape(-1, block.shape[1] * block.per_place)
            of_each_unit[:] = np.repeat(~is_cleared[context.network.sources(block.layer)], block.per_place)
    suspects = np.flatnonzero(is_suspect)
    return suspects if _is_worth_listing(len(suspects), faults) else range(len(faults))


class FaultSearch:
    """Among the single faults of some lists. The first round runs a whole list on a few rows, and is kept."""

    def __init__(self, context: CaptureContext, lists: Sequence[FaultList], capture: Array) -> None:
        self.context = context
        self.lists = lists
        self.capture = capture
        self._rows = context.rows_by_information(capture)
        total = sum(map(len, lists))
        self._first_round_size = max(int(_FIRST_ROUND_WORK / max(total, 1)), 4)
        self._first_round_rows = self._rows[: self._first_round_size]
        self._first_rounds: dict[FaultList, _Fits] = {}

    def _first_round(self, faults: FaultList) -> _Fits:
        if faults not in self._first_rounds:
            self._first_rounds[faults] = _fits(
                self.context,
                faults,
                range(len(faults)),
                self.capture,
                self._first_round_rows,
                with_distance=True,
            )
        return self._first_rounds[faults]

    def _candidates(self, faults: FaultList, values: Array) -> Indices:
        """A fault that gives these values fits the capture as they do."""
        is_costly = all(change_kind(block) is ChangeKind.MANY_WEIGHTS for block in faults.blocks)
        if faults in self._first_rounds or (is_costly and self._first_round_size <= _SECOND_ROUND_ROWS):
            fits = self._first_round(faults)
            fit = self.context.fit(values[self._first_round_rows], self.capture[self._first_round_rows])
            alike = np.flatnonzero(fits.missed == fit.missed)
            alike = alike[np.abs(fits.distance[alike] - fit.distance) <= _SAME_DISTANCE * (1 + fit.distance)]
            if _is_worth_listing(len(alike), faults):
                return alike
        return _suspects(self.context, faults, values)

    def exact(self, values: Array) -> list[Fault]:
        """Every fault that gives these values. Each list is tried on one differing row, and then on ever more."""
        rounds = [
            rows for rows in np.split(self.context.rows_by_information(values), _DROP_AFTER) if len(rows)
        ]
        exact = []
        for faults in self.lists:
            indices = self._candidates(faults, values)
            for rows in rounds:
                if len(indices):
                    fits = _fits(self.context, faults, indices, values, rows, with_distance=False)
                    indices = _take(indices, np.flatnonzero(fits.missed == 0))
            exact += faults.faults_at(indices)
        return exact

    def _on_first_rows(self, faults: FaultList, indices: Indices, count: int) -> _Fits:
        rows = self._rows[:count]
        if isinstance(indices, range) and len(rows) == len(self._first_round_rows):
            return self._first_round(faults)
        return _fits(self.context, faults, indices, self.capture, rows, with_distance=True)

    def near(self) -> list[NearFault]:
        """The best of each list that fit better than no fault does. Long lists are first thinned out on a few rows."""
        baseline = self.context.fit(self.context.fault_free, self.capture)
        round_sizes = (self._first_round_size, max(self._first_round_size, _SECOND_ROUND_ROWS))
        near = []
        for faults in self.lists:
            indices: Indices = range(len(faults))
            finalists = min(max(len(faults) // 64, 4), _MOST_FINALISTS)
            for size, survivors in zip(round_sizes, (8 * finalists, finalists), strict=True):
                if size < len(self._rows) and 2 * survivors < len(indices):
                    indices = _take(indices, self._on_first_rows(faults, indices, size).best(survivors))
            fits = self._on_first_rows(faults, indices, len(self._rows))
            for place in fits.best(finalists).tolist():
                fit = Fit(int(fits.missed[place]), float(fits.distance[place]))
                if fit.improves_on(baseline):
                    near.append(NearFault(fit, faults[indices[place]]))
        return near
