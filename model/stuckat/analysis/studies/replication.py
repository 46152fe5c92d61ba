"""Tolerance against the number of replicated groups, from one pass over one copy's faults.

A fault that moves one copy's last accumulator from z to z + d leaves G copies with G z + d, so the one pass
says for every G which decisions are wrong. This is Phatak and Koren's synthesis procedure, steps 2 and 3.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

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
from stuckat.result import Result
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
class ReplicationPoint:
    """The exhaustive campaign of a design with so many copies."""

    groups: int
    faults: int
    wrong: int
    critical: int
    tolerance: float


@dataclass(frozen=True)
class Replication(Result):
    """`minimum_groups` tolerates every fault on these patterns, and is None if no number does, or if the
    number is `countless`: past 10**15, where float64 no longer counts one by one, or past the 1,024 that are
    tried on a network that decides on its outputs.

    The limiting fault and pattern are those that need it. They are None where one group is enough.
    `essential_links` are the links into the outputs whose loss changes a decision. `tmr` is measured: `voted`
    inferences, in which the faulty copy alone decides wrongly, went through the voter.
    """

    fault_list: FaultList
    patterns: int
    curve: list[ReplicationPoint]
    tmr: ReplicationPoint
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


class _Limit(NamedTuple):
    """The groups that are needed, and the fault and the pattern that need them."""

    groups: int
    fault: Fault
    pattern: int


class _SingleBiases:
    """Output biases that are each one register holding G b: a stuck one loses every group's share."""

    def __init__(self, design: Design, x: Array, faults: list[Fault]) -> None:
        self.network = design.network
        self.faults = faults
        self.fault_free = run_design(design, x).accumulators
        # For each fault: the accumulators of the group that has it, and of each further group.
        self.faulty = [run_design(design, x, [fault]).accumulators for fault in faults]
        zeroed = [replace(fault, effect=Effect("0")) for fault in faults]
        self.further = [run_design(design, x, [fault]).accumulators for fault in zeroed]

    def wrong(self, groups: int) -> list[Array]:
        """Per fault, the wrong decisions on each pattern."""
        right = self.network.decide(self.fault_free)
        sums = [
            float(groups - 1) * further + faulty
            for further, faulty in zip(self.further, self.faulty, strict=True)
        ]
        return [(self.network.decide(acc) != right).sum(axis=1) for acc in sums]

    def raised(self, limit: _Limit) -> _Limit:
        """To what these faults need. More groups can also make them worse."""
        for fault, further, faulty in zip(self.faults, self.further, self.faulty, strict=True):
            needs = groups_needed(self.network.decision, self.fault_free, faulty, further).max(axis=1)
            if needs.max() > limit.groups:
                limit = _Limit(int(needs.max()), fault, int(needs.argmax()))
        if limit.groups < NEVER:
            for fault, wrong in zip(self.faults, self.wrong(limit.groups), strict=True):
                if wrong.any():
                    return _Limit(NEVER, fault, int(wrong.argmax()))
        return limit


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


def _already_counted(campaign: Campaign | None, job: EngineJob) -> Tally | None:
    """The campaign's own curve, if it is that of this job."""
    if not (campaign and campaign.curve) or len(campaign.curve.totals["curve"]) != job.max_groups:
        return None
    campaigns_job = replace(job, faults=campaign.fault_list, x=campaign.x)
    is_same = fingerprint(campaigns_job, campaign.indices) == fingerprint(job, range(len(job.faults)))
    return campaign.curve if is_same else None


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
    faults = FaultList(design, kind, keep)
    x = network.encode(as_dataset(data).x)
    check_list_size(faults)
    if faults.reaches_last_stage:
        raise InputError(
            f"the last layer's {faults.blocks[-1].site.plural} follow the combiner, so no copies protect them; "
            "keep to other layers with --layer"
        )
    copied = len(faults)  # the faults that each group has
    if single_output_bias:
        final = faults.blocks[-1]
        if faults.kind not in ("stuck-value", "zero") or keep not in (None, Filter()):
            raise InputError("a single output bias is studied with all of the stuck-value or the zero faults")
        if network.decides_on_outputs or final.site is not BIAS or final.layer != network.last:
            raise InputError(
                "a single output bias needs a last layer with biases that decides on its accumulators"
            )
        copied = final.start
    biases = _SingleBiases(design, x, [faults[n] for n in range(copied, len(faults))])
    job = EngineJob(faults, x, max_groups=max_groups, voter=TMR)
    tally = None if single_output_bias else _already_counted(campaign, job)
    tally = tally or run_chunks(job, range(copied), execution)
    decisions = len(x) * network.decisions_per_pattern

    # Under TMR, each copy has its own output biases.
    parts = [tally, job(range(copied, len(faults)))] if single_output_bias else [tally]
    wrong = sum(int(part.totals["voter"].sum()) for part in parts)
    critical = sum(int(_bits_set(part.columns["outvotes"]).sum()) for part in parts)
    harmful_faults = _bits_set(tally.columns["critical"])
    tmr = ReplicationPoint(3, 3 * len(faults), wrong, critical, 1 - wrong / (3 * len(faults) * decisions))

    def point(groups: int) -> ReplicationPoint:
        """Each copy has the same faults, with the same effects."""
        alone = [int(wrong.sum()) for wrong in biases.wrong(groups)]
        total = groups * copied + len(alone)
        wrong = groups * int(tally.totals["curve"][groups - 1]) + sum(alone)
        harmful = groups * int(harmful_faults[groups - 1]) + sum(map(bool, alone))
        return ReplicationPoint(groups, total, wrong, harmful, 1 - wrong / (total * decisions))

    worst = int(tally.columns["groups"].argmax())
    of_copies = _Limit(int(tally.columns["groups"][worst]), faults[worst], int(tally.columns["limit"][worst]))
    least, fault, pattern = biases.raised(of_copies)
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
