"""Tolerance against the number of replicated groups, from one pass over one copy's faults.

A fault that moves one copy's last accumulator from z to z + d leaves G copies with G z + d, so the one pass
says for every G which decisions are wrong. This is Phatak and Koren's synthesis procedure, steps 2 and 3.
"""

from dataclasses import dataclass, replace

import numpy as np

from stuckat.analysis.campaign.fingerprint import fingerprint
from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.campaign.run import check_groups, check_list_size
from stuckat.analysis.campaign.schedule import Execution, run_chunks
from stuckat.arrays import Array
from stuckat.engine.job import EngineJob
from stuckat.engine.replication import NEVER, groups_needed
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.tally import Tally
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import run_design
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.redundancy.scheme import MAX_GROUPS, PLAIN, TMR, Redundancy
from stuckat.spec.sites.catalog import BIAS, WEIGHT
from stuckat.spec.words import Effect

CURVE_GROUPS = 7


@dataclass(frozen=True)
class Point:
    """The exhaustive campaign of a design with so many copies."""

    groups: int
    faults: int
    wrong: int
    critical: int
    tolerance: float


@dataclass(frozen=True)
class Replication:
    """`minimum_groups` tolerates every fault on these patterns, and is None if no number does, or if the
    number is `countless`: past 10**15, where float64 no longer counts one by one, or past the 1,024 that are
    tried on a network that decides on its outputs.

    The limiting fault and pattern are those that need it. They are None where one group is enough.
    `essential_links` are the links into the outputs whose loss changes a decision. `tmr` is measured: `voted`
    inferences, in which the faulty copy alone decides wrongly, went through the voter.
    """

    fault_list: FaultList
    patterns: int
    curve: list[Point]
    tmr: Point
    minimum_groups: int | None
    limiting_fault: Fault | None
    limiting_pattern: int | None
    essential_links: list[Fault]
    single_output_bias: bool
    countless: bool
    voted: int

    def replicated(self) -> Network:
        """Step 4: the network with the minimum number of groups, as its file will say."""
        if self.minimum_groups is None or self.minimum_groups > MAX_GROUPS:
            raise InputError(
                "no number of groups that can be built is enough, so there is no replicated network to write"
            )
        return Redundancy(self.minimum_groups).applied_to(self.fault_list.design.network)


class _SingleBiases:
    """Output biases that are each one register holding G b: a stuck one loses every group's share."""

    def __init__(self, design: Design, x: Array, faults: list[Fault]) -> None:
        self.network, self.faults = design.network, faults
        self.healthy = run_design(design, x).accumulators
        self.stuck = [run_design(design, x, [fault]).accumulators for fault in faults]
        zeroed = (replace(fault, effect=replace(fault.effect, value="0")) for fault in faults)
        self.per_group = [run_design(design, x, [fault]).accumulators for fault in zeroed]

    def wrong(self, groups: int) -> list[Array]:
        """Per fault, the wrong decisions on each pattern."""
        decide = self.network.decide
        sums = (
            float(groups - 1) * share + stuck for share, stuck in zip(self.per_group, self.stuck, strict=True)
        )
        return [(decide(acc) != decide(self.healthy)).sum(axis=1) for acc in sums]

    def limit(self, least: tuple[int, Fault, int]) -> tuple[int, Fault, int]:
        """Raise (groups, fault, pattern) to what these faults need. More groups can also make them worse."""
        for fault, share, stuck in zip(self.faults, self.per_group, self.stuck, strict=True):
            needs = groups_needed(self.network.decision, self.healthy, stuck, share).max(axis=1)
            least = max(least, (int(needs.max()), fault, int(needs.argmax())), key=lambda limit: limit[0])
        if least[0] < NEVER:
            for fault, wrong in zip(self.faults, self.wrong(least[0]), strict=True):
                if wrong.any():
                    return NEVER, fault, int(wrong.argmax())
        return least


def essential_links(design: Design, x: Array, execution: Execution | None = None) -> list[Fault]:
    if WEIGHT.refusal(design, design.network.last, Effect("0")):
        return []
    links = FaultList(design, "zero", Filter(layers=[design.network.last], parts=["weight"]))
    tally = run_chunks(EngineJob(links, x), range(len(links)), execution and Execution(jobs=execution.jobs))
    return links.faults_at(np.flatnonzero(tally.columns["wrong"]))


def _bits_set(packed: Array) -> Array:
    """How many rows have each bit."""
    rows = np.flatnonzero(packed.any(axis=1))
    return np.asarray(np.unpackbits(packed[rows], axis=1).sum(axis=0))


def _counted(campaign: Campaign | None, job: EngineJob) -> Tally | None:
    if not (campaign and campaign.curve) or len(campaign.curve.totals["curve"]) != job.max_groups:
        return None
    theirs, every = replace(job, faults=campaign.fault_list, x=campaign.x), range(len(job.faults))
    return campaign.curve if fingerprint(theirs, campaign.indices) == fingerprint(job, every) else None


def study_replication(
    network: Network,
    data: Data,
    *,
    kind: str | None = None,
    keep: Filter | None = None,
    w: float | None = None,
    lanes: int | None = None,
    max_groups: int = CURVE_GROUPS,
    single_output_bias: bool = False,
    execution: Execution | None = None,
    campaign: Campaign | None = None,
) -> Replication:
    """The tolerance of 1 to `max_groups` summed copies and of TMR, and the least number that is complete.

    Each group has its share of the output biases, unless `single_output_bias` puts each in one register.
    A `campaign` that counted the curve of the same faults and patterns saves the pass.
    """
    if network.decision is Decision.NONE:
        raise InputError(
            "a regression network makes no decision to protect; compare MSE with faults --replicate G"
        )
    check_groups(max_groups)
    design = Design(network, PLAIN, w, lanes)
    faults, x = FaultList(design, kind, keep), network.encode(as_dataset(data).x)
    check_list_size(faults)
    if faults.has_shared:
        raise InputError(
            f"the last layer's {faults.blocks[-1].site.plural} follow the combiner, so no copies protect them; "
            "keep to other layers with --layer"
        )
    copied, final = len(faults), faults.blocks[-1]
    if single_output_bias:
        if faults.kind not in ("stuck-value", "zero") or keep not in (None, Filter()):
            raise InputError("a single output bias is studied with all of the stuck-value or the zero faults")
        if network.decides_on_outputs or final.site is not BIAS or final.layer != network.last:
            raise InputError(
                "a single output bias needs a last layer with biases that decides on its accumulators"
            )
        copied = final.start
    biases = _SingleBiases(design, x, [faults[n] for n in range(copied, len(faults))])
    job = EngineJob(faults, x, max_groups=max_groups, voter=TMR)
    tally = None if single_output_bias else _counted(campaign, job)
    tally = tally or run_chunks(job, range(copied), execution)
    needs, decisions = tally.columns["groups"], len(x) * network.decisions_per_pattern
    # Under TMR, each copy has its own output biases.
    parts = [tally, job(range(copied, len(faults)))] if single_output_bias else [tally]
    wrong = sum(int(part.totals["voter"].sum()) for part in parts)
    critical = sum(int(_bits_set(part.columns["outvotes"]).sum()) for part in parts)
    harmful_faults = _bits_set(tally.columns["critical"])
    tmr = Point(3, 3 * len(faults), wrong, critical, 1 - wrong / (3 * len(faults) * decisions))

    def point(groups: int) -> Point:
        """Each copy has the same faults, with the same effects."""
        alone = [int(wrong.sum()) for wrong in biases.wrong(groups)]
        total, wrong = (
            groups * copied + len(alone),
            groups * int(tally.totals["curve"][groups - 1]) + sum(alone),
        )
        harmful = groups * int(harmful_faults[groups - 1]) + sum(map(bool, alone))
        return Point(groups, total, wrong, harmful, 1 - wrong / (total * decisions))

    worst = int(needs.argmax())
    least, fault, pattern = biases.limit(
        (int(needs[worst]), faults[worst], int(tally.columns["limit"][worst]))
    )
    return Replication(
        faults,
        len(x),
        [point(groups) for groups in range(1, max_groups + 1)],
        tmr,
        None if least >= NEVER - 1 else least,
        fault if least > 1 else None,
        pattern if least > 1 else None,
        essential_links(design, x, execution),
        single_output_bias,
        countless=least == NEVER - 1,
        voted=sum(int(part.totals["voted"][0]) for part in parts),
    )
