"""Searching the fault lists: for the single faults that give a capture, and the nearest ones."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from stuckat.analysis.bringup.scene import DECIMALS, Fit, Scene, distance
from stuckat.analysis.campaign.schedule import run_chunks
from stuckat.arrays import Array
from stuckat.engine.changes import ChangeKind, change_kind
from stuckat.engine.job import EngineJob
from stuckat.engine.wanted import Reference
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.sources import Indices, as_array
from stuckat.formats.captures.capture import Holds
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault

LINE_KINDS = ("dead-lane", "address-line", "data-line")
#: The likeliest cause first. Faults of whole words mostly mimic a bad bit. The kinds left out repeat these.
TRIED_KINDS = (
    *LINE_KINDS,
    *("node-bit", "input-bit", "table-bit", "threshold-bit", "stuck-bit"),
    *("stuck-node", "node-top", "stuck-value", "zero", "negate"),
)
_SIEVES = (1, 4, 16, 64, 256)  # the rows after which the faults that missed one are dropped
_RANKING_WORK = 5e7  # faults x rows
_SECOND_ROUND_ROWS, _MOST_FINALISTS = 64, 200
_SAME_DISTANCE = 1e-3  # far more than any order of adding changes one


class Near(NamedTuple):
    fit: Fit
    fault: Fault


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
    scene: Scene, faults: FaultList, indices: Indices, capture: Array, rows: Array, measured: bool = False
) -> tuple[Array, Array]:
    """Each fault's `Fit` on these rows. Unless it is `measured`, the distance is the number of rows too."""
    if scene.holds is Holds.DECISIONS:
        job, column = EngineJob(faults, scene.x[rows], expected=capture[rows]), "correct"
    else:
        reference = Reference(
            capture[rows], scene.holds is Holds.ACCUMULATORS, distance if measured else None
        )
        job, column = EngineJob(faults, scene.x[rows], reference=reference), "matching"
    columns = run_chunks(job, indices, None).columns
    missed = len(rows) - columns[column]
    return missed, columns["distance"].round(DECIMALS) if "distance" in columns else missed


def _some(indices: Indices, places: Array) -> Array:
    return places + indices.start if isinstance(indices, range) else as_array(indices)[places]


def _suspects(scene: Scene, faults: FaultList, values: Array) -> Indices:
    """A weight cannot have changed a row on which its input is zero. All the faults, unless that spares most."""
    rows = np.flatnonzero((scene.healthy != values).any(axis=1))[: _SIEVES[-1]]
    is_spared = np.asarray(scene.is_zero[rows].any(axis=0))
    is_suspect = np.ones(len(faults), np.bool_)
    for block in faults.blocks:
        if change_kind(block) is ChangeKind.WEIGHT:
            by_input = is_suspect[block.start : block.stop].reshape(-1, block.shape[1] * block.per_place)
            by_input[:] = np.repeat(~is_spared[scene.network.sources(block.layer)], block.per_place)
    return (
        np.flatnonzero(is_suspect) if 3 * np.count_nonzero(is_suspect) < len(faults) else range(len(faults))
    )


def _best(missed: Array, distances: Array, count: int) -> Array:
    """The places of the best by each measure, in order."""
    count, scale = min(count, len(missed)), distances.max() + 1
    keys = (distances, missed + distances / scale)
    return np.unique([np.argpartition(key, count - 1)[:count] for key in keys])


class Search:
    """Among the single faults of some lists. What a list gives on the first rows is worked out only once."""

    def __init__(self, scene: Scene, lists: Sequence[FaultList], capture: Array) -> None:
        self.scene, self.lists, self.capture = scene, lists, capture
        self._order = scene.telling(capture)
        self._affordable = max(int(_RANKING_WORK / max(sum(map(len, lists)), 1)), 4)
        self._glances: dict[FaultList, tuple[Array, Array]] = {}

    def _glance(self, faults: FaultList) -> tuple[Array, Array]:
        """Every fault's `Fit` on the rows that are affordable."""
        if faults not in self._glances:
            rows = self._order[: self._affordable]
            self._glances[faults] = _fits(
                self.scene, faults, range(len(faults)), self.capture, rows, measured=True
            )
        return self._glances[faults]

    def _candidates(self, faults: FaultList, values: Array) -> Indices:
        """A fault that gives these values fits the capture as they do."""
        is_costly = all(change_kind(block) is ChangeKind.MANY_WEIGHTS for block in faults.blocks)
        if not (faults in self._glances or (is_costly and self._affordable <= _SECOND_ROUND_ROWS)):
            return _suspects(self.scene, faults, values)
        rows, (missed, distances) = self._order[: self._affordable], self._glance(faults)
        fit = self.scene.fit(values[rows], self.capture[rows])
        alike = np.flatnonzero(missed == fit.missed)
        alike = alike[np.abs(distances[alike] - fit.distance) <= _SAME_DISTANCE * (1 + fit.distance)]
        return alike if 3 * len(alike) < len(faults) else _suspects(self.scene, faults, values)

    def exact(self, values: Array) -> list[Fault]:
        """Every fault that gives these values. Each list is sieved on one differing row, and then on ever more."""
        found, sieves = list[Fault](), list(filter(len, np.split(self.scene.telling(values), _SIEVES)))
        for faults in self.lists:
            indices = self._candidates(faults, values)
            for rows in sieves:
                if len(indices):
                    missed = _fits(self.scene, faults, indices, values, rows)[0]
                    indices = _some(indices, np.flatnonzero(missed == 0))
            found += faults.faults_at(indices)
        return found

    def _measured(self, faults: FaultList, indices: Indices, rows: int) -> tuple[Array, Array]:
        if isinstance(indices, range) and len(self._order[:rows]) == len(self._order[: self._affordable]):
            return self._glance(faults)
        return _fits(self.scene, faults, indices, self.capture, self._order[:rows], measured=True)

    def near(self) -> list[Near]:
        """The best of each list, where they improve on no fault. Long lists are first thinned out on a few rows."""
        healthy, found = self.scene.fit(self.scene.healthy, self.capture), []
        rows, sizes = len(self._order), (self._affordable, max(self._affordable, _SECOND_ROUND_ROWS))
        for faults in self.lists:
            indices: Indices = range(len(faults))
            finalists = min(max(len(faults) // 64, 4), _MOST_FINALISTS)
            for size, kept in zip(sizes, (8 * finalists, finalists), strict=True):
                if size < rows and 2 * kept < len(indices):
                    indices = _some(indices, _best(*self._measured(faults, indices, size), kept))
            missed, distances = self._measured(faults, indices, rows)
            for n in _best(missed, distances, finalists).tolist():
                if (fit := Fit(int(missed[n]), float(distances[n]))).improves_on(healthy):
                    found.append(Near(fit, faults[indices[n]]))
        return found
