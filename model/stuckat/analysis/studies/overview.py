"""The figures that every page gives for its network: a campaign, and the replication curve."""

from dataclasses import dataclass
from typing import Any

from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.campaign.run import has_curve, run_campaign
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.studies.replication import CURVE_GROUPS, Replication, study_replication
from stuckat.faults.lists import FaultList
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import Decision

#: Past these sizes, the campaign is a sample. MSE lets the engine skip nothing.
_MOST_FAULTS = 50_000_000
_MOST_FOR_REGRESSION = 100_000


@dataclass(frozen=True)
class Overview:
    campaign: Campaign
    replication: Replication | None  # None for regression, for coded memories, and beside a sample


def _list_options(faults: FaultList) -> dict[str, Any]:
    return {"kind": faults.kind, "keep": faults.keep, "w": faults.design.w, "lanes": faults.design.lanes}


def page_campaign(faults: FaultList, data: Dataset, execution: Execution | None, max_groups: int) -> Campaign:
    network = faults.design.network
    most = _MOST_FOR_REGRESSION if network.decision is Decision.NONE else _MOST_FAULTS
    return run_campaign(
        network,
        data,
        **_list_options(faults),
        redundancy=faults.design.redundancy,
        sample=_MOST_FOR_REGRESSION if len(faults) > most else None,
        execution=execution,
        max_groups=max_groups,
    )


def overview(
    faults: FaultList,
    data: Dataset,
    campaign: Campaign | None = None,
    replication: Replication | None = None,
    execution: Execution | None = None,
) -> Overview:
    """Run on the engine whichever of the two is not given, in one pass where it can."""
    campaign = campaign or page_campaign(faults, data, execution, 0 if replication else CURVE_GROUPS)
    if replication is None and has_curve(faults) and not campaign.sample:
        network = faults.design.network
        replication = study_replication(
            network, data, **_list_options(faults), execution=execution, campaign=campaign
        )
    return Overview(campaign, replication)
