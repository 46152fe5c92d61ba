"""Adding a network's maps, curve and worst faults to another report."""

from dataclasses import replace

from stuckat.analysis.studies.overview import Overview
from stuckat.engine.target import Model
from stuckat.report.campaign import campaign_report
from stuckat.report.content import Report
from stuckat.report.replay import ReplayCommands
from stuckat.report.replication import replication_report


def with_overview(report: Report, overview: Overview, replay: ReplayCommands, heading: str) -> Report:
    """A plot, table or verdict that the report has already, by name or title, is not added again."""
    campaign = campaign_report(overview.campaign, Model(), replay)
    additions = [campaign]
    if overview.replication:
        additions.append(replication_report(overview.replication, replay))
    notes = list(report.notes)
    plots = {plot.name: plot for plot in report.plots}
    tables = {table.title: table for table in report.tables}
    for addition in additions:
        if addition.title != report.title:
            notes.append(f"{heading}: {addition.verdict}")
        plots |= {plot.name: plot for plot in addition.plots}
        for table in addition.tables:
            tables.setdefault(table.title, replace(table, page_only=True))
    maps_first = sorted(plots.values(), key=lambda plot: plot.name not in ("heat-map", "weights"))
    scope = list(dict.fromkeys([*report.scope, *campaign.scope]))
    return replace(report, notes=notes, tables=list(tables.values()), plots=maps_first, scope=scope)
