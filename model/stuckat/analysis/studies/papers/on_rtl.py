"""A fixed-point network's replication curve, with the faults that make it up run on the RTL."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stuckat.analysis.campaign.run import run_campaign
from stuckat.analysis.campaign.schedule import run_chunks
from stuckat.analysis.studies.replication import Replication, study_replication
from stuckat.faults.targets import Target
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.redundancy.scheme import Redundancy

KIND = "stuck-value"


@dataclass(frozen=True)
class Confirmed:
    """`critical` is what the engine found in the whole list; the rest is about the faults that ran on the RTL."""

    scheme: Redundancy
    critical: int
    faults: int
    critical_run: int
    wrong_in_engine: int
    wrong_on_rtl: int
    mismatches: int


@dataclass(frozen=True)
class CurveOnRtl:
    replication: Replication
    target: str
    points: list[Confirmed]


def _confirm(
    network: FixedNetwork, data: Dataset, target: Target, scheme: Redundancy, seconds: float, seed: int
) -> Confirmed:
    campaign = run_campaign(network, data, kind=KIND, redundancy=scheme)
    wrong = campaign.columns["wrong"]
    order = np.random.default_rng(seed).permutation(campaign.faults)
    affordable = max(int(seconds / (target.seconds(campaign.design) * len(data))), 2)
    critical = order[wrong[order] > 0][: affordable - affordable // 5 - 1]
    harmless = order[wrong[order] == 0][: affordable - len(critical)]
    indices = np.sort(np.concatenate([critical, harmless]))
    on_rtl = run_chunks(target.job(campaign.fault_list, campaign.x), indices, None).columns
    return Confirmed(
        scheme,
        critical=campaign.critical,
        faults=len(indices),
        critical_run=len(critical),
        wrong_in_engine=int(wrong[indices].sum()),
        wrong_on_rtl=int(on_rtl["wrong"].sum()),
        mismatches=int(on_rtl["mismatches"].sum()),
    )


def confirm_curve(
    network: FixedNetwork,
    data: Dataset,
    target: Target,
    schemes: Sequence[Redundancy],
    seconds: float,
    seed: int,
) -> CurveOnRtl:
    """For each scheme, run about `seconds` of faults: the critical ones first, and then harmless ones."""
    points = [_confirm(network, data, target, scheme, seconds, seed) for scheme in schemes]
    return CurveOnRtl(study_replication(network, data, kind=KIND), target.name, points)
