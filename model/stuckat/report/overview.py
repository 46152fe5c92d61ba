"""Adding a network's maps, curve and worst faults to another report."""

from dataclasses import replace

from stuckat.analysis.studies.overview import Overview
from stuckat.report.campaign import campaign_report
from stuckat.report.content import Report
from stuckat.report.replay import ReplayCommands
from stuckat.report.replication import replication_plot


def with_overview(report: Report, overview: Overview, replay: ReplayCommands, heading: str) -> Report:
    """A plot, table or verdict that the report has already, by name or title, is not added again."""
    campaign = campaign_report(overview.campaign, replay)
    details = list(report.details)
    if campaign.title != report.title:
        details.append(f"{heading}: {campaign.verdict}")
    curves = [replication_plot(overview.replication)] if overview.replication else []
    plots = {plot.name: plot for plot in (*report.plots, *campaign.plots, *curves)}
    tables = {table.title: table for table in report.tables}
    for table in campaign.tables:
        tables.setdefault(table.title, replace(table, page_only=True))
    scope = dict.fromkeys([*report.scope, *campaign.scope, *campaign.leaves_out])
    return replace(
        report,
        details=details,
        tables=list(tables.values()),
        plots=list(plots.values()),
        scope=[line for line in scope if line not in report.leaves_out],
    )
