"""Searching the fault lists: for the single faults that give a capture, the nearest ones, and pairs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.bringup.scene import DECIMALS, Fit, Scene, distance
from stuckat.campaign.schedule import run_chunks
from stuckat.design.design import Design
from stuckat.design.site import Signal
from stuckat.engine.wanted import Reference
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.names import Fault
from stuckat.faults.sources import Indices, as_array
from stuckat.golden.model import Damage
from stuckat.readers.capture import Holds
from stuckat.targets.engine import EngineJob

LINE_KINDS = ("dead-lane", "address-line", "data-line")
#: The likeliest cause first. Faults of whole words mostly mimic a bad bit. The kinds left out repeat these.
TRIED_KINDS = (
    *LINE_KINDS,
    *("node-bit", "input-bit", "table-bit", "threshold-bit", "stuck-bit"),
    *("stuck-node", "node-top", "stuck-value", "zero", "negate"),
)
_SIEVES = (1, 4, 16, 64, 256)  # the rows after which the faults that missed one are dropped
_RANKING_WORK, _PAIRING_WORK = 5e7, 1.5e8  # faults x rows; faults x first faults
_SECOND_ROUND_ROWS, _MOST_FINALISTS = 64, 200
_FEWEST_FIRSTS, _MOST_FIRSTS, _PARTNERS_PER_FIRST = 8, 100, 8

Pair = tuple[Fault, Fault]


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


def exact_faults(scene: Scene, lists: Sequence[FaultList], capture: Array) -> list[Fault]:
    """Every fault that gives this capture. Each list is sieved on one differing row, and then on ever more."""
    found, sieves = list[Fault](), list(filter(len, np.split(scene.telling(capture), _SIEVES)))
    for faults in lists:
        indices: Indices = range(len(faults))
        for rows in sieves:
            if len(indices):
                indices = _some(indices, np.flatnonzero(_fits(scene, faults, indices, capture, rows)[0] == 0))
        found += [faults[index] for index in indices]
    return found


def _best(missed: Array, distances: Array, count: int) -> Array:
    """The places of the best by each measure, in order."""
    count, scale = min(count, len(missed)), distances.max() + 1
    keys = (distances, missed + distances / scale)
    return np.unique([np.argpartition(key, count - 1)[:count] for key in keys])


def near_faults(scene: Scene, lists: Sequence[FaultList], capture: Array) -> list[Near]:
    """The best of each list, where they improve on no fault. Long lists are first thinned out on a few rows."""
    order, healthy = scene.telling(capture), scene.fit(scene.healthy, capture)
    affordable, found = max(int(_RANKING_WORK / sum(map(len, lists))), 4), []
    for faults in lists:
        indices: Indices = range(len(faults))
        finalists = min(max(len(faults) // 64, 4), _MOST_FINALISTS)
        for size, kept in ((affordable, 8 * finalists), (max(affordable, _SECOND_ROUND_ROWS), finalists)):
            if size < len(order) and 2 * kept < len(indices):
                fits = _fits(scene, faults, indices, capture, order[:size], measured=True)
                indices = _some(indices, _best(*fits, kept))
        missed, distances = _fits(scene, faults, indices, capture, order, measured=True)
        for n in _best(missed, distances, finalists).tolist():
            if (fit := Fit(int(missed[n]), float(distances[n]))).improves_on(healthy):
                found.append(Near(fit, faults[indices[n]]))
    return found


def can_pair(design: Design) -> bool:
    """A first fault is written into the network, which no single copy and no code could follow."""
    return design.redundancy.copies == 1 and not design.redundancy.is_coded


def _is_in_the_words(design: Design, fault: Fault) -> bool:
    return fault.site.signal(design, fault.layer) in (Signal.WEIGHTS, Signal.BIASES)


def _baked(scene: Scene, fault: Fault) -> Scene | None:
    """With the weights and biases that this fault gives, if it acts on those and a network can hold them."""
    design, network = scene.design, scene.network
    if not _is_in_the_words(design, fault):
        return None
    read = Damage(design, [fault])
    with suppress(InputError):
        layers = [
            replace(n, weights=read(k, Signal.WEIGHTS, n.weights), bias=read(k, Signal.BIASES, n.bias))
            for k, n in enumerate(network.layers)
        ]
        return replace(scene, design=replace(design, network=replace(network, layers=layers)))
    return None


def _firsts(near: Sequence[Near]) -> list[Fault]:
    """By distance, and one of those that fit alike. The one that misses the fewest rows leads."""
    bits = [each for each in near if each.fault.effect.bit is not None or not each.fault.site.is_in_a_layer]
    one_each = {each.fit: each.fault for each in reversed(bits)}
    fits = sorted(one_each)[:1] + sorted(one_each, key=lambda fit: fit.distance)
    return [one_each[fit] for fit in dict.fromkeys(fits)]


class _Pairing:
    def __init__(self, scene: Scene, capture: Array, most: int) -> None:
        self._scene, self._capture, self._most, self._tried = scene, capture, most, set[object]()
        self.pairs: dict[frozenset[Fault], Pair] = {}

    def partners(self, first: Fault, kinds: Sequence[str]) -> list[Fault]:
        if (first, *kinds) in self._tried or not (baked := _baked(self._scene, first)):
            return []
        self._tried.add((first, *kinds))
        found = exact_faults(baked, fault_lists(baked.design, kinds), self._capture)[
            : self._most * _PARTNERS_PER_FIRST
        ]
        # A fault of a line acts after a cell's, whichever was written in; so the golden model has the last word.
        found = [fault for fault in found if np.array_equal(self._scene.under([first, fault]), self._capture)]
        for fault in found:
            self.pairs.setdefault(frozenset((first, fault)), (first, fault))
        return found

    def search(self, firsts: Sequence[Fault], kinds: Sequence[str]) -> bool:
        """Until one has partners. Those are then tried as the first, which finds the pairs that look alike."""
        for first in firsts:
            if partners := self.partners(first, kinds):
                for partner in partners[: self._most // 8]:
                    self.partners(partner, kinds)
                return True
        return False


def exact_pairs(scene: Scene, lists: Sequence[FaultList], capture: Array, near: Sequence[Near]) -> list[Pair]:
    """Some pairs that give this capture: one of the `near` faults, and any other. The search is not complete."""
    if not can_pair(scene.design):
        return []
    kinds = [faults.kind for faults in lists]
    cells = ["stuck-bit"] if "stuck-bit" in kinds else kinds
    most = int(np.clip(_PAIRING_WORK / sum(map(len, lists)), _FEWEST_FIRSTS, _MOST_FIRSTS))
    pairing = _Pairing(scene, capture, most)
    if near and min(each.fit.missed for each in near) == 1:  # likelier a glitch than a long search's find
        most = _FEWEST_FIRSTS
    firsts = _firsts([each for each in near if _is_in_the_words(scene.design, each.fault)])[:most]
    if firsts and not pairing.search(firsts, cells):
        # The best first fault may only resemble the true one. What it leaves over still points to the other.
        for baked in filter(None, (_baked(scene, first) for first in firsts[: 1 + most // 40])):
            seconds = _firsts(near_faults(baked, fault_lists(baked.design, cells), capture))
            if pairing.search(seconds[: most // 4], cells):
                break
        else:
            others = [kind for kind in kinds if kind not in cells]
            pairing.search(firsts[:2], others)
    return list(pairing.pairs.values())
