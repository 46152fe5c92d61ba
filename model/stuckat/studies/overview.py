"""The figures that every page gives for its network: a campaign, and the replication curve."""

from dataclasses import dataclass

from stuckat.campaign.results import Campaign
from stuckat.campaign.run import run_campaign
from stuckat.faults.lists import FaultList
from stuckat.networks.dataset import Dataset
from stuckat.networks.network import Decision
from stuckat.studies.replication import Replication, study_replication

#: Past these sizes, the campaign is a sample. MSE lets the engine skip nothing.
_MOST_FAULTS, _MOST_FOR_REGRESSION = 50_000_000, 100_000


@dataclass(frozen=True)
class Overview:
    campaign: Campaign
    replication: Replication | None  # None for regression, for coded memories, and beside a sample


def overview(
    faults: FaultList, data: Dataset, campaign: Campaign | None = None, replication: Replication | None = None
) -> Overview:
    """Run on the engine whichever of the two is not given."""
    design, network = faults.design, faults.design.network
    if campaign is None:
        most = _MOST_FOR_REGRESSION if network.decision is Decision.NONE else _MOST_FAULTS
        sample = _MOST_FOR_REGRESSION if len(faults) > most else None
        campaign = run_campaign(
            network,
            data,
            kind=faults.kind,
            keep=faults.keep,
            w=design.w,
            lanes=design.lanes,
            redundancy=design.redundancy,
            sample=sample,
        )
    has_curve = network.decision is not Decision.NONE and not (
        design.redundancy.is_coded or faults.has_shared
    )
    if replication is None and has_curve and not campaign.sample:
        replication = study_replication(
            network, data, kind=faults.kind, keep=faults.keep, w=design.w, lanes=design.lanes
        )
    return Overview(campaign, replication)
