"""Comparing a capture with the model, and finding what explains a difference."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from stuckat.analysis.bringup.explanations import (
    Cause,
    Explanation,
    entries,
    exact_causes,
    in_order,
    nearest_singles,
    other_lanes,
)
from stuckat.analysis.bringup.pairs import can_pair, exact_pairs
from stuckat.analysis.bringup.reading import choose_reading
from stuckat.analysis.bringup.scene import Scene
from stuckat.analysis.bringup.search import TRIED_KINDS, Search, fault_lists
from stuckat.analysis.bringup.trying import Trying, shifts
from stuckat.analysis.bringup.vectors import random_inputs
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.faults.targets import Golden
from stuckat.formats.captures.capture import Capture, Holds, Reading
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.geometry import DEFAULT_LANES
from stuckat.spec.golden import run_design
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.spec.sites.catalog import REGISTERS

_SEPARATING_SECONDS, _RUN_SECONDS = 1.0, 5e-4  # nominal: in all, and to set up one fault
_MOST_SUGGESTIONS, _MOST_TRIED = 16, 512
#: Among millions of pairs, one may well mend so many rows by chance.
_CHANCE_ROWS = 2


@dataclass(frozen=True, eq=False)
class Comparison:
    """What the capture `holds`, with a row per pattern."""

    model: Array
    capture: Array
    holds: Holds = Holds.OUTPUTS

    @property
    def differences(self) -> Array:
        """The (pattern, output) of each, in order."""
        return np.argwhere(self.model != self.capture)


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """`candidates` and `mistakes` each explain the whole capture exactly. Both are empty if it `matches`.

    `inputs` are real patterns whose outputs would split the candidates into `groups`. Within a group, nothing
    that was tried tells them apart.

    `nearest` has the best explanations, exact or not. The capture is `explained` if one is exact, and unlikely to be
    so by chance. Faults of the `kinds` were tried, and some pairs if `paired`. With `other_lanes`, something fits.
    """

    matches: bool
    candidates: list[Fault] = field(default_factory=list)
    mistakes: list[str] = field(default_factory=list)
    inputs: Array | None = None
    groups: list[list[Fault]] = field(default_factory=list)
    holds: Holds = Holds.OUTPUTS
    nearest: list[Explanation] = field(default_factory=list)
    explained: bool = False
    rows: int = 0
    kinds: list[str] = field(default_factory=list)
    paired: bool = False
    lanes: int = DEFAULT_LANES
    other_lanes: list[int] = field(default_factory=list)


def _design(network: Network, redundancy: Redundancy | None, lanes: int | None = None) -> Design:
    return Design(require_fixed(network, "a capture"), redundancy, lanes=lanes)


def _scene(design: Design, data: Data, capture: ArrayLike, partial: bool, slack: int) -> tuple[Scene, Array]:
    network, seen = design.fixed, np.asarray(capture)
    scaled = network.scaled(as_dataset(data).x)
    if isinstance(capture, Capture) and capture.readings:
        readings = capture.readings()
    elif seen.ndim == 2 and seen.shape[1] == network.outputs and seen.dtype.kind in "iu" and len(seen):
        readings = iter([Reading(seen.astype(np.int64))])
    else:
        raise InputError(
            f"a capture holds raw integers as [pattern, {network.outputs}]; got {seen.dtype} {list(seen.shape)}"
        )
    healthy = run_design(design, network.converted(scaled))
    chosen = choose_reading(readings, network, healthy, partial, slack)
    return Scene(design, scaled[: len(chosen.values)] if partial else scaled, chosen.holds), chosen.values


def compare(
    network: Network,
    data: Data,
    capture: ArrayLike,
    *,
    redundancy: Redundancy | None = None,
    partial: bool = False,
) -> Comparison:
    """`capture` has a row for every pattern or, with `partial`, for the first ones."""
    scene, seen = _scene(_design(network, redundancy), data, capture, partial, slack=0)
    return Comparison(scene.healthy, seen, scene.holds)


def _separate(scene: Scene, candidates: Sequence[Fault], seed: int) -> tuple[Array | None, list[list[Fault]]]:
    """From random patterns, take in turn the one that splits the candidates into the most groups."""
    affordable = (_SEPARATING_SECONDS / len(candidates) - _RUN_SECONDS) / Golden().seconds(scene.design)
    if affordable < 1:
        return None, [list(candidates)]
    pool = random_inputs(scene.network, int(min(affordable, _MOST_TRIED)), np.random.default_rng(seed))
    x = scene.network.encode(pool)
    outputs = np.array([scene.seen(run_design(scene.design, x, [fault])) for fault in candidates])
    marks = [np.unique(outputs[:, p], axis=0, return_inverse=True)[1].reshape(-1) for p in range(len(pool))]
    group, chosen = np.zeros(len(candidates), np.int64), list[int]()
    while len(chosen) < _MOST_SUGGESTIONS:
        splits = [np.unique(group * len(candidates) + mark, return_inverse=True)[1] for mark in marks]
        best = max(range(len(pool)), key=lambda p: splits[p].max())
        if splits[best].max() == group.max():
            break
        group, chosen = splits[best], [*chosen, best]
    groups = [[candidates[n] for n in np.flatnonzero(group == g).tolist()] for g in range(group.max() + 1)]
    return pool[chosen] if chosen else None, groups


def _without_a_single_cause(found: Diagnosis, search: Search, trying: Trying) -> Diagnosis:
    scene, lists, seen, near = search.scene, search.lists, search.capture, search.near()
    singles = list(nearest_singles(search, trying, near))
    pairs = list(map(Cause, exact_pairs(scene, lists, seen, near)))
    is_far = len(seen) - singles[0].matching > _CHANCE_ROWS
    return replace(
        found,
        nearest=in_order(pairs, len(seen), singles),
        explained=bool(pairs) and is_far and scene.holds is not Holds.DECISIONS,
        paired=can_pair(scene.design),
        other_lanes=other_lanes(scene, seen) if is_far and not pairs else [],
    )


def diagnose(
    network: Network,
    data: Data,
    capture: ArrayLike,
    *,
    kind: str | None = None,
    redundancy: Redundancy | None = None,
    partial: bool = False,
    seed: int = 0,
    lanes: int | None = None,
) -> Diagnosis:
    """Try the usual mistakes, and every single fault of `kind` or else of all kinds, against a capture.

    If none gives it exactly, find the nearest, and look for a pair of faults.
    """
    design = _design(network, redundancy, lanes)
    lists = [FaultList(design, kind)] if kind else fault_lists(design, TRIED_KINDS)
    scene, seen = _scene(design, data, capture, partial, slack=1)
    rows = len(seen)
    found = Diagnosis(False, holds=scene.holds, rows=rows, lanes=design.lanes)
    if np.array_equal(scene.healthy, seen):
        return replace(found, matches=True, nearest=entries([Cause()], rows))
    if rows != len(scene.x):
        if not (mistakes := shifts(scene.healthy, seen)):
            _scene(design, data, capture, partial, slack=0)  # no shift excuses its length
        nearest = entries([Cause(mistake=name) for name in mistakes], rows)
        return replace(found, mistakes=mistakes, nearest=nearest, explained=True)
    found = replace(found, kinds=[faults.kind for faults in lists])
    search, trying = Search(scene, lists, seen), Trying(scene, seen)
    if not (causes := exact_causes(search, trying, seen)):
        return _without_a_single_cause(found, search, trying)
    candidates = [fault for cause in causes for fault in cause.faults]
    inputs, groups = (
        _separate(scene, candidates, seed) if candidates[1:] else (None, [[f] for f in candidates])
    )
    is_one_row = rows > 1 and scene.fit(scene.healthy, seen).missed == 1
    return replace(
        found,
        candidates=candidates,
        mistakes=[cause.mistake for cause in causes if cause.mistake],
        inputs=inputs,
        groups=groups,
        nearest=in_order(causes, rows, entries([Cause()], rows - 1) if is_one_row else []),
        # Some table entry or stored value mimics almost any glitch. A weight or a bias acts on the other rows too.
        explained=not is_one_row
        or bool(kind)
        or any(f.site in REGISTERS and f.effect.bit is not None for f in candidates),
    )
