"""Adding a network's maps, curve and worst faults to another report."""

from dataclasses import replace

from stuckat.analysis.studies.overview import Overview
from stuckat.engine.target import Model
from stuckat.report.campaign import campaign_report
from stuckat.report.content import Report
from stuckat.report.replay import Source
from stuckat.report.replication import replication_report


def with_overview(
    report: Report, overview: Overview, source: Source, subject: str = "On the model"
) -> Report:
    """What the report has already, by name or title, is not added again."""
    added = [campaign_report(overview.campaign, Model(), source)]
    if overview.replication:
        added.append(replication_report(overview.replication, source))
    plots = {plot.name: plot for each in (report, *added) for plot in each.plots}
    tables = {table.title: table for table in report.tables}
    for table in (table for each in added for table in each.tables):
        tables.setdefault(table.title, replace(table, page_only=True))
    findings = [f"{subject}: {each.verdict}" for each in added if each.title != report.title]
    ordered = sorted(plots.values(), key=lambda plot: plot.name not in ("heat-map", "weights"))
    return replace(
        report,
        notes=[*report.notes, *findings],
        tables=list(tables.values()),
        plots=ordered,
        scope=list(dict.fromkeys([*report.scope, *added[0].scope])),
    )
