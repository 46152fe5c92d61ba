"""Where in a network a campaign's harm lies: by layer, part, bit and site, and the worst faults."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stuckat.analysis.campaign.results import Campaign
from stuckat.arrays import Array
from stuckat.engine.job import EngineJob
from stuckat.faults.lists import FaultList
from stuckat.faults.sources import as_array
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import site_named


@dataclass(frozen=True)
class SubsetResults:
    """For some of a campaign's faults. The counts are of those tried; a sample's other figures are weighted."""

    faults: int
    critical: int
    wrong: int
    tolerance: float | None
    mse: float | None
    active: int
    critical_share: float | None  # of the active faults


Breakdown = dict[tuple[int | str, ...], SubsetResults]
_EffectSums = tuple[dict[str, int | str], Array]


class _Sums(NamedTuple):
    faults: float
    active: float
    critical: float
    wrong: float
    mse: float


@dataclass(frozen=True)
class WorstFault:
    """`pattern` is the limiting one: where the fault overshoots the fault-free margin by the most margins."""

    fault: Fault
    wrong: int
    pattern: int | None
    mse: float | None
    max_error: float | None


def _sums_by_effect(campaign: Campaign) -> Iterator[_EffectSums]:
    """For each effect of each block: its keys, and two rows of `_Sums`, as counted and as weighted for a sample."""
    for block, span in campaign.fault_list.split(campaign.indices):
        wrong = campaign.columns["wrong"][span]
        is_active = campaign.columns["active"][span]
        mse = campaign.columns["mse"][span] if "mse" in campaign.columns else None
        harmful = np.flatnonzero(wrong > 0 if mse is None else (wrong > 0) | (mse > 0))
        indices = campaign.indices[span]
        effects = len(block.effects)
        if isinstance(indices, range) and not block.by_sign:  # the effects repeat in order
            tried = np.full(effects, len(indices) // effects)
            active = is_active.reshape(-1, effects).sum(axis=0)
            harmful_effects = harmful % effects
        else:
            _, _, effect_of_fault = block.locate(as_array(indices))
            tried = np.bincount(effect_of_fault, minlength=effects)
            active = np.bincount(effect_of_fault, is_active, effects)
            harmful_effects = effect_of_fault[harmful]
        critical = np.bincount(harmful_effects, wrong[harmful] > 0, effects)
        total_wrong = np.bincount(harmful_effects, wrong[harmful], effects)
        total_mse = np.zeros(effects) if mse is None else np.bincount(harmful_effects, mse[harmful], effects)
        sums = np.column_stack([tried, active, critical, total_wrong, total_mse])
        weight = 1.0 if campaign.weights is None else campaign.weights[span.start]
        for n in np.flatnonzero(tried):
            effect = block.effects[n]
            keys: dict[str, int | str] = {"layer": block.layer, "part": block.part, "effect": effect.value}
            if effect.bit is not None:
                keys["bit"] = effect.bit
            yield keys, np.stack([sums[n], weight * sums[n]])


def _subset_results(campaign: Campaign, sums: Array) -> SubsetResults:
    counted, weighted = map(_Sums._make, sums.tolist())
    decisions = campaign.decisions
    return SubsetResults(
        faults=int(counted.faults),
        critical=int(counted.critical),
        wrong=int(counted.wrong),
        tolerance=1 - weighted.wrong / (weighted.faults * decisions) if decisions else None,
        mse=weighted.mse / weighted.faults if "mse" in campaign.columns else None,
        active=int(counted.active),
        critical_share=weighted.critical / weighted.active if decisions and counted.active else None,
    )


def _group_by(campaign: Campaign, rows: Iterable[_EffectSums], *keys: str) -> Breakdown:
    totals: dict[tuple[int | str, ...], Array] = defaultdict(lambda: np.zeros((2, len(_Sums._fields))))
    for row_keys, sums in rows:
        if all(key in row_keys for key in keys):
            totals[tuple(row_keys[key] for key in keys)] += sums
    return {subset: _subset_results(campaign, sums) for subset, sums in totals.items()}


def breakdown(campaign: Campaign, *keys: str) -> Breakdown:
    """Group the faults by any of `layer`, `part`, `effect` and `bit`. Faults without a bit are left out by bit."""
    return _group_by(campaign, _sums_by_effect(campaign), *keys)


def breakdowns(campaign: Campaign, *keys: str) -> dict[str, Breakdown]:
    """By each key alone, in one pass over the faults."""
    rows = list(_sums_by_effect(campaign))
    return {key: _group_by(campaign, rows, key) for key in keys}


def by_site(campaign: Campaign, layer: int, part: str = "weight") -> Array:
    """The worst fault's wrong decisions (for regression, MSE) at each `[unit, input]`; NaN where none was tried."""
    harm = campaign.harm
    worst = np.full(site_named(part).shape(campaign.design, layer), np.nan)
    for block, span in campaign.fault_list.split(campaign.indices):
        if (block.layer, block.part) == (layer, part):
            if campaign.sample:
                _, places, _ = block.locate(as_array(campaign.indices[span]))
                np.fmax.at(worst.reshape(-1), places, harm[span])
            else:
                worst.reshape(-1)[:] = harm[span].reshape(-1, worst.size, block.per_place).max(axis=(0, 2))
    return worst


def _most_harmful_rows(harm: Array, count: int) -> Array:
    """The most harmful first; equals stay in their order."""
    rows = np.flatnonzero(harm != 0)
    if 0 < count < len(rows):
        threshold = -np.partition(-harm[rows], count - 1)[count - 1]
        rows = rows[harm[rows] >= threshold]
    return rows[np.argsort(-harm[rows], kind="stable")[:count]]


def _limiting_patterns(campaign: Campaign, indices: list[int]) -> list[int]:
    """A pattern's margin belongs to one copy, so each fault is run again in a design with a single copy."""
    faults, design = campaign.fault_list, campaign.design
    one_copy = replace(design, redundancy=replace(design.redundancy, copies=1))
    one_copy_faults = FaultList(one_copy, faults.kind, faults.keep)
    one_copy_indices = []
    for index in indices:
        for block, one_copy_block in zip(faults.blocks, one_copy_faults.blocks, strict=True):
            if block.start <= index < block.stop:
                one_copy_indices.append(one_copy_block.start + (index - block.start) % one_copy_block.size)
    distinct, inverse = np.unique(one_copy_indices, return_inverse=True)
    limits = EngineJob(one_copy_faults, campaign.x, max_groups=1)(distinct).columns["limit"]
    return list(map(int, limits[inverse]))


def worst_faults(campaign: Campaign, count: int = 10) -> list[WorstFault]:
    """Those with the most wrong decisions or, for regression, the largest MSE."""
    columns = campaign.columns
    rows = _most_harmful_rows(campaign.harm, count).tolist()
    indices = [int(campaign.indices[row]) for row in rows]
    patterns = _limiting_patterns(campaign, indices) if rows and campaign.decisions else [None] * len(rows)
    worst = []
    for row, index, pattern in zip(rows, indices, patterns, strict=True):
        errors = [float(columns[name][row]) if name in columns else None for name in ("mse", "max_error")]
        worst.append(WorstFault(campaign.fault_list[index], int(columns["wrong"][row]), pattern, *errors))
    return worst
