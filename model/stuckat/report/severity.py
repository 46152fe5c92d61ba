"""How much the critical faults cost, and which classes they confuse."""

from typing import Any

import numpy as np

from stuckat.analysis.campaign.results import SEVERITIES, Campaign
from stuckat.report.content import Table, percent
from stuckat.spec.networks.network import Decision

_SHOWN = 8


def _class_names(campaign: Campaign, classes: int) -> list[object]:
    network = campaign.design.network
    names_classes = network.decision is Decision.ARGMAX or network.outputs == 1
    return list(network.labels) if network.labels and names_classes else list(range(classes))


def severity_parts(campaign: Campaign) -> tuple[list[Table], dict[str, Any]]:
    """As tables and as JSON."""
    severity, confusions = campaign.severity, campaign.confusions
    data: dict[str, Any] = {
        "severity": {
            name: dict(zip(map(str, SEVERITIES), counts, strict=True)) for name, counts in severity.items()
        },
        "confusions": None if confusions is None else confusions.tolist(),
    }
    if not campaign.critical:
        return [], data
    header = ("faults that cost", *(f"over {points} point{'s' * (points != 1)}" for points in SEVERITIES))
    tables = [Table("Severity", header, [(name, *counts) for name, counts in severity.items()])]
    if confusions is not None and not campaign.design.criterion:
        names, order = (
            _class_names(campaign, len(confusions)),
            np.argsort(-confusions, axis=None, kind="stable"),
        )
        pairs = [
            divmod(n, len(confusions)) for n in order[: min(_SHOWN, np.count_nonzero(confusions))].tolist()
        ]
        rows = [
            (str(names[a]), str(names[b]), int(confusions[a, b]), percent(confusions[a, b] / campaign.wrong))
            for a, b in pairs
        ]
        tables.append(
            Table("Commonest confusions", ("fault-free", "faulty", "wrong decisions", "of all"), rows)
        )
    return tables, data
