"""Comparing a capture with the model, and finding what explains a difference."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.bringup.mistakes import Scene, explaining, shifts
from stuckat.bringup.reading import choose_reading
from stuckat.bringup.vectors import random_inputs
from stuckat.campaign.schedule import run_chunks
from stuckat.design.design import Design
from stuckat.engine.wanted import Reference
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.faults.names import Fault
from stuckat.faults.sources import Indices, as_array
from stuckat.golden.model import run_design
from stuckat.networks.dataset import Data, as_dataset
from stuckat.networks.fixed import require_fixed
from stuckat.networks.network import Network
from stuckat.readers.capture import Capture, Holds, Reading
from stuckat.redundancy.scheme import Redundancy
from stuckat.targets.base import Golden
from stuckat.targets.engine import EngineJob

_SEPARATING_SECONDS = 2.0  # nominal
_MOST_SUGGESTIONS = 16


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
    """

    matches: bool
    candidates: list[Fault] = field(default_factory=list)
    mistakes: list[str] = field(default_factory=list)
    inputs: Array | None = None
    groups: list[list[Fault]] = field(default_factory=list)
    holds: Holds = Holds.OUTPUTS


def _scene(
    network: Network, data: Data, capture: ArrayLike, redundancy: Redundancy | None, partial: bool, slack: int
) -> tuple[Scene, Array]:
    fixed, seen = require_fixed(network, "a capture"), np.asarray(capture)
    design, scaled = Design(fixed, redundancy), fixed.scaled(as_dataset(data).x)
    if isinstance(capture, Capture) and capture.readings:
        readings = capture.readings()
    elif seen.ndim == 2 and seen.shape[1] == network.outputs and seen.dtype.kind in "iu" and len(seen):
        readings = iter([Reading(seen.astype(np.int64))])
    else:
        raise InputError(
            f"a capture holds raw integers as [pattern, {network.outputs}]; got {seen.dtype} {list(seen.shape)}"
        )
    chosen = choose_reading(readings, run_design(design, fixed.converted(scaled)), partial, slack)
    return Scene(
        design, fixed, scaled[: len(chosen.values)] if partial else scaled, chosen.holds
    ), chosen.values


def compare(
    network: Network,
    data: Data,
    capture: ArrayLike,
    *,
    redundancy: Redundancy | None = None,
    partial: bool = False,
) -> Comparison:
    """`capture` has a row for every pattern or, with `partial`, for the first ones."""
    scene, seen = _scene(network, data, capture, redundancy, partial, slack=0)
    return Comparison(scene.healthy, seen, scene.holds)


def _candidates(scene: Scene, capture: Array, kind: str | None) -> list[Fault]:
    """Sieve the whole list on one differing pattern, the survivors on a few more, and then on all."""
    faults = FaultList(scene.design, kind)
    order = np.argsort((scene.healthy == capture).all(axis=1), kind="stable")
    indices: Indices = range(len(faults))
    for rows in filter(len, np.split(order, [1, 9])):
        if scene.holds is Holds.DECISIONS:
            job, column = EngineJob(faults, scene.x[rows], expected=capture[rows]), "correct"
        else:
            reference = Reference(capture[rows], of_accumulators=scene.holds is Holds.ACCUMULATORS)
            job, column = EngineJob(faults, scene.x[rows], reference=reference), "matching"
        indices = as_array(indices)[run_chunks(job, indices, None).columns[column] == len(rows)]
        if not len(indices):
            break
    return [faults[index] for index in indices]


def _separate(scene: Scene, candidates: Sequence[Fault], seed: int) -> tuple[Array | None, list[list[Fault]]]:
    """From random patterns, take in turn the one that splits the candidates into the most groups."""
    affordable = _SEPARATING_SECONDS / (Golden().seconds(scene.design) * len(candidates))
    if affordable < 1:
        return None, [list(candidates)]
    pool = random_inputs(scene.network, int(min(affordable, 2048)), np.random.default_rng(seed))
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


def diagnose(
    network: Network,
    data: Data,
    capture: ArrayLike,
    *,
    kind: str | None = None,
    redundancy: Redundancy | None = None,
    partial: bool = False,
    seed: int = 0,
) -> Diagnosis:
    """Try every single fault of `kind` (stuck-bit), and the usual mistakes, against a capture."""
    scene, seen = _scene(network, data, capture, redundancy, partial, slack=1)
    if np.array_equal(scene.healthy, seen):
        return Diagnosis(matches=True, holds=scene.holds)
    mistakes = shifts(scene.healthy, seen)
    if len(seen) != len(scene.x):
        if not mistakes:
            _scene(network, data, capture, redundancy, partial, slack=0)  # no shift excuses its length
        return Diagnosis(False, mistakes=mistakes, holds=scene.holds)
    candidates = _candidates(scene, seen, kind)
    inputs, groups = (
        _separate(scene, candidates, seed)
        if len(candidates) > 1
        else (None, [[fault] for fault in candidates])
    )
    return Diagnosis(False, candidates, mistakes + explaining(scene, seen), inputs, groups, scene.holds)
