"""Choosing how many top bits of each layer to triplicate."""

from collections.abc import Iterator

from stuckat.campaign.breakdown import Share, breakdown
from stuckat.campaign.results import Campaign
from stuckat.networks.fixed import require_fixed
from stuckat.redundancy.scheme import MAX_WORD_BITS

Shares = dict[tuple[int | str, ...], Share]


def _options(campaign: Campaign, shares: Shares, k: int, allowed: float) -> Iterator[tuple[int, int, float]]:
    """For each count of top bits in layer k: the bits that it adds, and the wrong decisions past its allowance."""
    layer = require_fixed(campaign.design.network, "selective protection").layers[k]
    parts = {
        "weight": (layer.weights.size, layer.weight_format.bits),
        "bias": (layer.units, layer.bias_format.bits),
    }
    widest = max(bits for _, bits in parts.values())
    for top in range(min(widest, (MAX_WORD_BITS - widest) // 2) + 1):
        added = sum(2 * min(top, bits) * words for words, bits in parts.values())
        stored = added + sum(words * bits for words, bits in parts.values())
        wrong = sum(
            shares[k, part, bit].wrong for part, (_, bits) in parts.items() for bit in range(bits - top)
        )
        yield top, added, wrong - allowed * 2 * stored


def choose_top_bits(campaign: Campaign, target: float) -> tuple[int, ...]:
    """The choice that reaches a tolerance of `target` with the fewest bits; failing that, the nearest.

    `campaign` is the exhaustive stuck-bit campaign of the unprotected network. Triplicating a bit removes
    exactly that bit's wrong decisions, so this is a knapsack, solved exactly by keeping its Pareto front.
    """
    allowed = (1 - target) * campaign.decisions  # wrong decisions per fault
    shares = breakdown(campaign, "layer", "part", "bit")
    front: list[tuple[int, float, tuple[int, ...]]] = [(0, 0.0, ())]
    for k in range(len(campaign.design.network.layers)):
        options = list(_options(campaign, shares, k, allowed))
        extended = sorted(
            (cost + added, excess + more, (*tops, top))
            for cost, excess, tops in front
            for top, added, more in options
        )
        front = []
        for choice in extended:
            if not front or choice[1] < front[-1][1]:
                front.append(choice)
    return next((tops for _, excess, tops in front if excess <= 0), front[-1][2])
