"""Choosing how many top bits of each layer to triplicate."""

from collections.abc import Iterator
from dataclasses import replace

from stuckat.analysis.campaign.breakdown import breakdown
from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.campaign.schedule import run_chunks
from stuckat.engine.job import EngineJob
from stuckat.faults.lists import FaultList, Filter
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.redundancy.scheme import MAX_WORD_BITS, Redundancy
from stuckat.spec.sites.catalog import REGISTERS
from stuckat.spec.sites.cells import RegisterSite


def _options(
    campaign: Campaign, k: int, left: dict[tuple[int | str, ...], int]
) -> Iterator[tuple[int, int, int, int]]:
    """For each count of top bits in layer k: the design's stored bits, and the layer's faults and wrong decisions.

    Triplicating a bit removes exactly the wrong decisions that `left` has for it. Faults of whole words are run.
    """
    layer = require_fixed(campaign.design.network, "selective protection").layers[k]
    widths = {site.name: site.format(layer).bits for site in REGISTERS}
    widest = max(widths.values())
    for top in range(min(widest, (MAX_WORD_BITS - widest) // 2) + 1):
        tops = tuple(top if n == k else 0 for n in range(len(campaign.design.network.layers)))
        design = replace(campaign.design, redundancy=Redundancy(triplicate=tops))
        faults = FaultList(design, campaign.fault_list.kind, Filter(layers=[k]))
        if left:
            wrong = sum(
                left.get((k, part, bit), 0) for part, bits in widths.items() for bit in range(bits - top)
            )
        else:
            wrong = int(
                run_chunks(EngineJob(faults, campaign.x), range(len(faults)), None).columns["wrong"].sum()
            )
        yield top, design.stored_bits, len(faults), wrong
        if wrong == 0 or not isinstance(faults.blocks[0].site, RegisterSite):  # more bits would mend nothing
            return


def choose_top_bits(campaign: Campaign, target: float) -> tuple[int, ...]:
    """The choice that reaches a tolerance of `target` with the fewest bits; failing that, the nearest.

    `campaign` is an exhaustive campaign of the unprotected network. A single fault lies in one layer, so this is a
    knapsack, solved exactly by keeping its Pareto front.
    """
    allowed = (1 - target) * campaign.decisions  # wrong decisions per fault
    left = {place: share.wrong for place, share in breakdown(campaign, "layer", "part", "bit").items()}
    front: list[tuple[int, float, tuple[int, ...]]] = [(0, 0.0, ())]
    for k in range(len(campaign.design.network.layers)):
        options = list(_options(campaign, k, left))
        extended = sorted(
            (cost + stored, excess + wrong - allowed * faults, (*tops, top))
            for cost, excess, tops in front
            for top, stored, faults, wrong in options
        )
        front = []
        for choice in extended:
            if not front or choice[1] < front[-1][1]:
                front.append(choice)
    return next((tops for _, excess, tops in front if excess <= 0), front[-1][2])
