"""Tolerance against the number of replicated groups, from one pass over one copy's faults.

A fault that moves one copy's last accumulator from z to z + d leaves G copies with G z + d, so the one pass
says for every G which decisions are wrong.
"""

from dataclasses import dataclass

import numpy as np

from stuckat.campaign.fast import EngineJob
from stuckat.campaign.run import check_list_size
from stuckat.campaign.schedule import Execution, run_chunks
from stuckat.errors import InputError
from stuckat.faults.design import Design
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.names import Fault
from stuckat.networks.dataset import Data, as_dataset
from stuckat.networks.network import Network
from stuckat.redundancy.groups import NEVER
from stuckat.redundancy.scheme import MAX_GROUPS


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
    """`minimum_groups` tolerates every fault on these patterns, and is None if no number does.

    The limiting fault and pattern are those that need it. They are None where one group is enough.
    """

    fault_list: FaultList
    patterns: int
    curve: list[Point]
    tmr: Point
    minimum_groups: int | None
    limiting_fault: Fault | None
    limiting_pattern: int | None


def study_replication(
    network: Network,
    data: Data,
    *,
    kind: str | None = None,
    keep: Filter | None = None,
    w: float | None = None,
    max_groups: int = 7,
    execution: Execution | None = None,
) -> Replication:
    """The tolerance of 1 to `max_groups` summed copies and of TMR, and the least number that is complete."""
    if network.decision == "none":
        raise InputError(
            "a regression network makes no decision to protect; compare MSE with faults --replicate G"
        )
    if not 1 <= max_groups <= MAX_GROUPS:
        raise InputError(f"the curve takes 1 to {MAX_GROUPS} groups; got {max_groups}")
    design = Design(network, w=w)
    faults, x = FaultList(design, kind, keep), network.encode(as_dataset(data).x)
    check_list_size(faults)
    tally = run_chunks(EngineJob(faults, x, max_groups=max_groups), range(len(faults)), execution)
    needs, decisions = tally.columns["groups"], len(x) * network.decisions_per_pattern

    def point(groups: int, wrong: int, critical: int) -> Point:
        """Each copy has the same faults, with the same effects."""
        return Point(
            groups,
            groups * len(faults),
            groups * wrong,
            groups * critical,
            1 - wrong / (len(faults) * decisions),
        )

    critical = needs[needs > 1]
    curve = [
        point(g, int(wrong), int(np.count_nonzero(critical > g)))
        for g, wrong in enumerate(tally.totals["curve"], 1)
    ]
    worst = int(needs.argmax())
    return Replication(
        faults,
        len(x),
        curve,
        point(3, 0, 0),  # the median of two healthy copies and a faulty one is healthy
        None if needs[worst] == NEVER else int(needs[worst]),
        faults[worst] if needs[worst] > 1 else None,
        int(tally.columns["limit"][worst]) if needs[worst] > 1 else None,
    )
