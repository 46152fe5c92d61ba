"""Where in a network a campaign's harm lies: by layer, part, bit and site, and the worst faults."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stuckat.analysis.campaign.results import Campaign
from stuckat.arrays import Array
from stuckat.engine.job import EngineJob
from stuckat.faults.lists import FaultBlock, FaultList
from stuckat.faults.sources import as_array
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import site_named
from stuckat.spec.words import Effect


@dataclass(frozen=True)
class Share:
    """Some of a campaign's faults. The counts are of those tried; a sample's other figures are weighted."""

    faults: int
    critical: int
    wrong: int
    tolerance: float | None
    mse: float | None
    active: int
    critical_share: float | None  # of the active faults


Shares = dict[tuple[int | str, ...], Share]


class _Sums(NamedTuple):
    faults: float
    active: float
    critical: float
    wrong: float
    mse: float


@dataclass(frozen=True)
class Worst:
    """`pattern` is the limiting one: where the fault overshoots the fault-free margin by the most margins."""

    fault: Fault
    wrong: int
    pattern: int | None
    mse: float | None
    max_error: float | None


def _by_effect(campaign: Campaign) -> Iterator[tuple[FaultBlock, Effect, Array]]:
    """For each effect of each block, two rows of `_Sums`: of the faults tried, and weighted for a sample."""
    for block, span in campaign.fault_list.split(campaign.indices):
        wrong = campaign.columns["wrong"][span]
        is_active = campaign.columns["active"][span]
        mse = campaign.columns["mse"][span] if "mse" in campaign.columns else None
        harmful = np.flatnonzero(wrong > 0 if mse is None else (wrong > 0) | (mse > 0))
        indices, effects = campaign.indices[span], len(block.effects)
        if isinstance(indices, range) and not block.by_sign:
            tried, which = np.full(effects, len(indices) // effects), harmful % effects
            active = is_active.reshape(-1, effects).sum(axis=0)
        else:
            every = block.locate(as_array(indices))[2]
            tried, which = np.bincount(every, minlength=effects), every[harmful]
            active = np.bincount(every, is_active, effects)
        harms = (wrong[harmful] > 0, wrong[harmful], np.zeros(len(harmful)) if mse is None else mse[harmful])
        sums = np.stack([tried, active, *(np.bincount(which, harm, effects) for harm in harms)], axis=1)
        weight = 1.0 if campaign.weights is None else campaign.weights[span.start]
        for effect, row in zip(block.effects, sums, strict=True):
            if row[0]:
                yield block, effect, np.stack([row, weight * row])


def _share(campaign: Campaign, counted: _Sums, weighted: _Sums) -> Share:
    decisions = campaign.decisions
    return Share(
        faults=int(counted.faults),
        critical=int(counted.critical),
        wrong=int(counted.wrong),
        tolerance=1 - weighted.wrong / (weighted.faults * decisions) if decisions else None,
        mse=weighted.mse / weighted.faults if "mse" in campaign.columns else None,
        active=int(counted.active),
        critical_share=weighted.critical / weighted.active if decisions and counted.active else None,
    )


def breakdown(campaign: Campaign, *keys: str) -> Shares:
    """Group the faults by any of `layer`, `part`, `effect` and `bit`. Faults without a bit are left out by bit."""
    return _grouped(campaign, _by_effect(campaign), keys)


def breakdowns(campaign: Campaign, *keys: str) -> dict[str, Shares]:
    """By each key alone, in one pass over the faults."""
    rows = list(_by_effect(campaign))
    return {key: _grouped(campaign, rows, [key]) for key in keys}


def _grouped(
    campaign: Campaign, rows: Iterable[tuple[FaultBlock, Effect, Array]], keys: Sequence[str]
) -> Shares:
    sums: dict[tuple[int | str, ...], Array] = defaultdict(lambda: np.zeros((2, len(_Sums._fields))))
    for block, effect, row in rows:
        place: dict[str, int | str] = {"layer": block.layer, "part": block.part, "effect": effect.value}
        if effect.bit is not None:
            place["bit"] = effect.bit
        if place.keys() >= set(keys):
            sums[tuple(place[key] for key in keys)] += row
    return {key: _share(campaign, *map(_Sums._make, both.tolist())) for key, both in sums.items()}


def by_site(campaign: Campaign, layer: int, part: str = "weight") -> Array:
    """The worst fault's wrong decisions (for regression, MSE) at each `[unit, input]`; NaN where none was tried."""
    harm = campaign.columns["wrong" if campaign.decisions else "mse"]
    worst = np.full(site_named(part).shape(campaign.design, layer), np.nan)
    for block, span in campaign.fault_list.split(campaign.indices):
        if (block.layer, block.part) == (layer, part):
            if campaign.sample:
                np.fmax.at(worst.reshape(-1), block.locate(as_array(campaign.indices[span]))[1], harm[span])
            else:
                worst.reshape(-1)[:] = harm[span].reshape(-1, worst.size, block.per_place).max(axis=(0, 2))
    return worst


def _largest(harm: Array, count: int) -> list[int]:
    """The rows with the most harm, and the first of equals."""
    rows = np.flatnonzero(harm != 0)
    if 0 < count < len(rows):
        rows = rows[harm[rows] >= -np.partition(-harm[rows], count - 1)[count - 1]]
    return list(map(int, rows[np.argsort(-harm[rows], kind="stable")[:count]]))


def _limiting_patterns(campaign: Campaign, indices: list[int]) -> list[int]:
    """A pattern's margin belongs to one copy, so they are found in the list of a single copy."""
    listed, design = campaign.fault_list, campaign.design
    single = FaultList(
        replace(design, redundancy=replace(design.redundancy, copies=1)), listed.kind, listed.keep
    )
    twins = list(zip(listed.blocks, single.blocks, strict=True))
    same = [
        next(t.start + (index - b.start) % t.size for b, t in twins if index < b.stop) for index in indices
    ]
    tried = sorted(set(same))
    limits = EngineJob(single, campaign.x, max_groups=1)(np.array(tried)).columns["limit"]
    return [int(limits[tried.index(index)]) for index in same]


def worst_faults(campaign: Campaign, count: int = 10) -> list[Worst]:
    """Those with the most wrong decisions or, for regression, the largest MSE."""
    columns, found = campaign.columns, []
    rows = _largest(columns["wrong" if campaign.decisions else "mse"], count)
    indices = [int(campaign.indices[row]) for row in rows]
    patterns = _limiting_patterns(campaign, indices) if rows and campaign.decisions else [None] * len(rows)
    for row, index, pattern in zip(rows, indices, patterns, strict=True):
        mse, largest = (
            float(columns[name][row]) if name in columns else None for name in ("mse", "max_error")
        )
        found.append(Worst(campaign.fault_list[index], int(columns["wrong"][row]), pattern, mse, largest))
    return found
