"""The figures that every page gives for its network: a campaign, and the replication curve."""

from dataclasses import dataclass
from typing import Any

from stuckat.campaign.results import Campaign
from stuckat.campaign.run import has_curve, run_campaign
from stuckat.campaign.schedule import Execution
from stuckat.faults.lists import FaultList
from stuckat.networks.dataset import Dataset
from stuckat.networks.network import Decision
from stuckat.studies.replication import CURVE_GROUPS, Replication, study_replication

#: Past these sizes, the campaign is a sample. MSE lets the engine skip nothing.
_MOST_FAULTS, _MOST_FOR_REGRESSION = 50_000_000, 100_000


@dataclass(frozen=True)
class Overview:
    campaign: Campaign
    replication: Replication | None  # None for regression, for coded memories, and beside a sample


def overview(
    faults: FaultList,
    data: Dataset,
    campaign: Campaign | None = None,
    replication: Replication | None = None,
    execution: Execution | None = None,
) -> Overview:
    """Run on the engine whichever of the two is not given, in one pass where it can."""
    design, network = faults.design, faults.design.network
    same: dict[str, Any] = {"kind": faults.kind, "keep": faults.keep, "w": design.w, "lanes": design.lanes}
    if campaign is None:
        most = _MOST_FOR_REGRESSION if network.decision is Decision.NONE else _MOST_FAULTS
        campaign = run_campaign(
            network,
            data,
            **same,
            redundancy=design.redundancy,
            sample=_MOST_FOR_REGRESSION if len(faults) > most else None,
            execution=execution,
            max_groups=0 if replication else CURVE_GROUPS,
        )
    if replication is None and has_curve(faults) and not campaign.sample:
        replication = study_replication(network, data, **same, execution=execution, campaign=campaign)
    return Overview(campaign, replication)
