"""The parts that the gate simulator judges: the gates and flip-flops, and the memory bits that have no fault site.

A cell from which no path leads to a result or a handshake is masked whatever the input, and so needs no run.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stuckat.analysis.account.netlist_parts import logic_parts
from stuckat.analysis.account.parts import LOGIC, MEMORY, Counts, Part
from stuckat.analysis.campaign.sampling import draw_strata, even_counts
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.gates.prepare import PreparedNetlist
from stuckat.analysis.gates.run import GateCampaign, draw_upsets, run_faults
from stuckat.analysis.gates.simulate import fault_seconds, simulate_faults
from stuckat.analysis.gates.spare_cells import spare_cells
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.gates.faults import GateFaults, upsets_of
from stuckat.hardware.gates.machines import MACHINES
from stuckat.hardware.gates.netlist import CellKind

FEWEST_FAULTS = 4 * MACHINES
_MOST_CYCLES = 64_000  # that each machine runs
_FEWEST_PATTERNS = 4
_MOST_UPSETS = 100_000
_NEARLY_ALL = 0.75  # of a part; it is then tried whole


@dataclass(frozen=True, eq=False)
class LogicAccount:
    campaign: GateCampaign
    parts: list[Part]
    #: For each part with flip-flops, if upsets were tried. Its faults are each flip-flop's upset in each busy cycle.
    upsets: list[Part]

    @property
    def netlist_total(self) -> Part:
        """Of the gates and flip-flops alone."""
        return Part.joined((part for part in self.parts if part.kind == LOGIC), self.campaign.confidence)


class _Listed(NamedTuple):
    """A part before its faults are run."""

    name: str
    kind: str
    sites: int
    faults: GateFaults
    flip_flops: Array  # as cells


def affordable_patterns(cycles: float) -> int:
    return max(int(_MOST_CYCLES / cycles), _FEWEST_PATTERNS)


def telling_rows(wrong_by_pattern: Array, cycles: float, seed: int) -> Array:
    """As many as the gates have time for: up to half are those that bad bits spoil most, and the rest are drawn."""
    count = affordable_patterns(cycles)
    shuffled = np.random.default_rng(seed).permutation(len(wrong_by_pattern))
    by_harm = shuffled[np.argsort(-wrong_by_pattern[shuffled], kind="stable")]
    frail = by_harm[: min(count // 2, np.count_nonzero(wrong_by_pattern))]
    drawn = shuffled[~np.isin(shuffled, frail)][: count - len(frail)]
    return np.sort(np.concatenate([frail, drawn]))


def affordable_faults(prepared: PreparedNetlist, seconds: float) -> int:
    return max(int(seconds / fault_seconds(prepared.netlist.gates, prepared.busy_cycles)), FEWEST_FAULTS)


def _list_parts(prepared: PreparedNetlist) -> list[_Listed]:
    netlist = prepared.netlist
    listed = []
    for name, faults in spare_cells(prepared).items():
        listed.append(_Listed(name, MEMORY, len(faults.cell) // 2, faults, np.zeros(0, np.int64)))
    kinds = np.array([cell.kind for cell in netlist.cells])
    pins = prepared.pins.faults(prepared.pins.numbers)
    for name, cells in logic_parts(prepared).items():
        gates = int(np.count_nonzero(kinds[cells] <= CellKind.FLOP))
        faults = pins.take(np.isin(pins.cell, cells))
        listed.append(_Listed(name, LOGIC, gates, faults, cells[kinds[cells] == CellKind.FLOP]))
    return listed


def _sample_counts(sizes: list[int], count: int) -> list[int]:
    """Half go evenly, so that a small part is tried whole, and half by size, so that the sum has a tight interval."""
    if count >= sum(sizes):
        return sizes
    evenly = even_counts(sizes, max(count // 2, len(sizes)))
    left = [size - drawn for size, drawn in zip(sizes, evenly, strict=True)]
    share = max(count - sum(evenly), 0) / max(sum(left), 1)
    counts = [drawn + int(share * untried) for drawn, untried in zip(evenly, left, strict=True)]
    return [size if drawn > _NEARLY_ALL * size else drawn for size, drawn in zip(sizes, counts, strict=True)]


def _upset_parts(
    prepared: PreparedNetlist,
    listed: list[_Listed],
    count: int,
    confidence: float,
    seed: int,
    execution: Execution | None,
) -> list[Part]:
    flops_of = {part.name: part.flip_flops[prepared.can_harm[part.flip_flops]] for part in listed}
    groups = {name: upsets_of(flops) for name, flops in flops_of.items() if len(flops)}
    if not (groups and count):
        return []
    count = min(max(count, len(groups)), _MOST_UPSETS)
    faults, sample = draw_upsets(prepared, list(groups.values()), count, np.random.default_rng(seed))
    outcomes, _ = simulate_faults(prepared, faults, execution)
    return [
        Part(name, LOGIC, len(groups[name].cell), [Counts.of(stratum.population, verdicts)], confidence)
        for name, stratum, verdicts in zip(groups, sample.strata, sample.split(outcomes.verdict), strict=True)
    ]


def judge_logic(
    prepared: PreparedNetlist,
    rows: Array,
    *,
    sample: int | None,
    upsets: int = 0,
    confidence: float = 0.95,
    seed: int = 0,
    execution: Execution | None = None,
) -> LogicAccount:
    """Run a `sample` of the stuck faults, or all; and so many `upsets`."""
    listed = _list_parts(prepared)
    in_reach = {part.name: part.faults.take(prepared.can_harm[part.faults.cell]) for part in listed}
    to_run = {name: faults for name, faults in in_reach.items() if len(faults.cell)}
    if not to_run:
        raise InputError("the design has no gates: its outputs are constants, or its inputs")
    sizes = [len(faults.cell) for faults in to_run.values()]
    drawn = draw_strata(sizes, _sample_counts(sizes, sample or sum(sizes)), np.random.default_rng(seed))
    faults = GateFaults.joined(list(to_run.values())).take(drawn.indices)
    campaign = run_faults(prepared, rows, faults, drawn, confidence, seed, execution)

    verdicts, corrected = drawn.split(campaign.outcomes.verdict), drawn.split(campaign.corrected)
    counts_of = {
        name: Counts.of(sizes[n], verdicts[n], float(corrected[n].sum()) * drawn.strata[n].weight)
        for n, name in enumerate(to_run)
    }
    parts = []
    for part in listed:
        strata = [counts_of[part.name]] if part.name in counts_of else []
        if out_of_reach := len(part.faults.cell) - len(in_reach[part.name].cell):
            strata.append(Counts(out_of_reach, (out_of_reach, 0, 0, 0)))
        parts.append(Part(part.name, part.kind, part.sites, strata, confidence, len(part.flip_flops)))
    return LogicAccount(campaign, parts, _upset_parts(prepared, listed, upsets, confidence, seed, execution))
