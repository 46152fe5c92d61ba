"""Comparing a capture with the model, and finding what explains a difference."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from stuckat.analysis.bringup.context import CaptureContext
from stuckat.analysis.bringup.explanations import (
    Cause,
    Explanation,
    as_explanations,
    exact_causes,
    in_order,
    nearest_singles,
    other_lanes,
)
from stuckat.analysis.bringup.fault_search import TRIED_KINDS, FaultSearch, fault_lists
from stuckat.analysis.bringup.mistake_search import MistakeSearch, fitting_shifts
from stuckat.analysis.bringup.pair_search import can_pair, exact_pairs
from stuckat.analysis.bringup.reading import choose_reading
from stuckat.analysis.bringup.vectors import random_inputs
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.faults.targets import Golden
from stuckat.formats.captures.capture import Capture, CaptureReading, Holds
from stuckat.result import Result
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.geometry import DEFAULT_LANES
from stuckat.spec.golden import run_design
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.spec.sites.catalog import REGISTERS

_SEPARATING_SECONDS = 1.0  # nominal, in all
_SETUP_SECONDS = 5e-4  # nominal, for one fault
_MOST_SUGGESTED = 16  # patterns
_MOST_TRIED = 512
#: Among millions of pairs, one may well mend so many rows by chance.
_CHANCE_ROWS = 2


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """What the capture `holds`, with a row per pattern."""

    model: Array
    capture: Array
    holds: Holds = Holds.OUTPUTS

    @property
    def differences(self) -> Array:
        """The (pattern, output) of each, in order."""
        return np.argwhere(self.model != self.capture)


@dataclass(frozen=True, eq=False)
class Diagnosis(Result):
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


def _read_capture(
    design: Design, data: Data, capture: ArrayLike, partial: bool, slack: int
) -> tuple[CaptureContext, Array]:
    """`slack` is how many rows the capture may have too many or too few."""
    network = design.fixed
    values = np.asarray(capture)
    scaled = network.scaled(as_dataset(data).x)
    if isinstance(capture, Capture) and capture.readings:
        readings = capture.readings()
    elif (
        values.ndim == 2 and values.shape[1] == network.outputs and values.dtype.kind in "iu" and len(values)
    ):
        readings = iter([CaptureReading(values.astype(np.int64))])
    else:
        raise InputError(
            f"a capture holds raw integers as [pattern, {network.outputs}]; got {values.dtype} {list(values.shape)}"
        )
    fault_free = run_design(design, network.converted(scaled))
    chosen = choose_reading(readings, network, fault_free, partial, slack)
    if partial:
        scaled = scaled[: len(chosen.values)]
    return CaptureContext(design, scaled, chosen.holds), chosen.values


def compare(
    network: Network,
    data: Data,
    capture: ArrayLike,
    *,
    redundancy: Redundancy | None = None,
    partial: bool = False,
) -> Comparison:
    """`capture` has a row for every pattern or, with `partial`, for the first ones."""
    context, values = _read_capture(_design(network, redundancy), data, capture, partial, slack=0)
    return Comparison(context.fault_free, values, context.holds)


def _separate(
    context: CaptureContext, candidates: Sequence[Fault], seed: int
) -> tuple[Array | None, list[list[Fault]]]:
    """From random patterns, take in turn the one that splits the candidates into the most groups."""
    if len(candidates) < 2:
        return None, [[fault] for fault in candidates]
    affordable = (_SEPARATING_SECONDS / len(candidates) - _SETUP_SECONDS) / Golden().seconds(context.design)
    if affordable < 1:
        return None, [list(candidates)]
    pool = random_inputs(context.network, int(min(affordable, _MOST_TRIED)), np.random.default_rng(seed))
    x = context.network.encode(pool)
    outputs = np.array([context.captured(run_design(context.design, x, [fault])) for fault in candidates])
    # For each pattern, a number for each candidate. Candidates with the same outputs have the same one.
    signatures = [_numbered(outputs[:, pattern]) for pattern in range(len(pool))]
    group_of = np.zeros(len(candidates), np.int64)
    chosen: list[int] = []
    while len(chosen) < _MOST_SUGGESTED:
        splits = [_numbered(group_of * len(candidates) + signature) for signature in signatures]
        best = int(np.argmax([split.max() for split in splits]))
        if splits[best].max() == group_of.max():
            break
        group_of = splits[best]
        chosen.append(best)
    groups: list[list[Fault]] = [[] for _ in range(group_of.max() + 1)]
    for fault, group in zip(candidates, group_of.tolist(), strict=True):
        groups[group].append(fault)
    return pool[chosen] if chosen else None, groups


def _numbered(rows: Array) -> Array:
    """Each row's place among the distinct ones."""
    _, numbers = np.unique(rows, axis=0, return_inverse=True)
    return numbers.reshape(-1)


def _without_a_single_cause(
    diagnosis: Diagnosis, search: FaultSearch, mistake_search: MistakeSearch
) -> Diagnosis:
    context, capture = search.context, search.capture
    near = search.near()
    singles = list(nearest_singles(search, mistake_search, near))
    pairs = [Cause(pair) for pair in exact_pairs(context, search.lists, capture, near)]
    is_far = len(capture) - singles[0].matching > _CHANCE_ROWS
    return replace(
        diagnosis,
        nearest=in_order(pairs, len(capture), singles),
        explained=bool(pairs) and is_far and context.holds is not Holds.DECISIONS,
        paired=can_pair(context.design),
        other_lanes=other_lanes(context, capture) if is_far and not pairs else [],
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
    context, values = _read_capture(design, data, capture, partial, slack=1)
    rows = len(values)
    diagnosis = Diagnosis(False, holds=context.holds, rows=rows, lanes=design.lanes)
    if np.array_equal(context.fault_free, values):
        return replace(diagnosis, matches=True, nearest=as_explanations([Cause()], rows))
    if rows != len(context.x):
        mistakes = fitting_shifts(context.fault_free, values)
        if not mistakes:
            _read_capture(
                design, data, capture, partial, slack=0
            )  # no shift excuses its length, so this refuses it
        nearest = as_explanations([Cause(mistake=name) for name in mistakes], rows)
        return replace(diagnosis, mistakes=mistakes, nearest=nearest, explained=True)
    diagnosis = replace(diagnosis, kinds=[faults.kind for faults in lists])
    search = FaultSearch(context, lists, values)
    mistake_search = MistakeSearch(context, values)
    causes = exact_causes(search, mistake_search, values)
    if not causes:
        return _without_a_single_cause(diagnosis, search, mistake_search)

    candidates = [fault for cause in causes for fault in cause.faults]
    inputs, groups = _separate(context, candidates, seed)
    is_one_row = rows > 1 and context.fit(context.fault_free, values).missed == 1
    glitch = as_explanations([Cause()], rows - 1) if is_one_row else []
    # Some table entry or stored value mimics almost any glitch. A weight or a bias acts on the other rows too.
    has_bad_parameter = any(fault.site in REGISTERS and fault.effect.bit is not None for fault in candidates)
    return replace(
        diagnosis,
        candidates=candidates,
        mistakes=[cause.mistake for cause in causes if cause.mistake],
        inputs=inputs,
        groups=groups,
        nearest=in_order(causes, rows, glitch),
        explained=not is_one_row or bool(kind) or has_bad_parameter,
    )
