"""How much the critical faults cost, and which classes they confuse."""

from typing import Any

import numpy as np

from stuckat.analysis.campaign.results import SEVERITIES, Campaign
from stuckat.arrays import Array
from stuckat.report.content import ReportTable, percent, percentage_points
from stuckat.spec.networks.network import Decision

_CONFUSIONS_SHOWN = 8


def _class_names(campaign: Campaign, classes: int) -> list[object]:
    network = campaign.design.network
    labels_name_the_classes = network.decision is Decision.ARGMAX or network.outputs == 1
    return list(network.labels) if network.labels and labels_name_the_classes else list(range(classes))


def _confusions_table(campaign: Campaign, confusions: Array) -> ReportTable:
    names = _class_names(campaign, len(confusions))
    commonest = np.argsort(-confusions, axis=None, kind="stable")[:_CONFUSIONS_SHOWN]
    rows = [
        {
            "fault-free": str(names[fault_free]),
            "faulty": str(names[faulty]),
            "wrong decisions": int(confusions[fault_free, faulty]),
            "of all": percent(confusions[fault_free, faulty] / campaign.wrong),
        }
        for fault_free, faulty in zip(*np.unravel_index(commonest, confusions.shape), strict=True)
        if confusions[fault_free, faulty]
    ]
    return ReportTable("Commonest confusions", rows)


def severity_tables(campaign: Campaign) -> list[ReportTable]:
    if not campaign.critical:
        return []
    levels = [f"over {percentage_points(points)}" for points in SEVERITIES]
    rows = [
        {"faults that cost": measure, **dict(zip(levels, counts, strict=True))}
        for measure, counts in campaign.severity.items()
    ]
    tables = [ReportTable("Severity", rows)]
    if campaign.confusions is not None and not campaign.design.criterion:
        tables.append(_confusions_table(campaign, campaign.confusions))
    return tables


def severity_data(campaign: Campaign) -> dict[str, Any]:
    levels = list(map(str, SEVERITIES))
    severity = {
        measure: dict(zip(levels, counts, strict=True)) for measure, counts in campaign.severity.items()
    }
    confusions = None if campaign.confusions is None else campaign.confusions.tolist()
    return {"severity": severity, "confusions": confusions}
