"""What the two reproductions share: the claim table, and the folder that they write."""

import csv
import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stuckat.analysis.studies.papers.claims import Claim
from stuckat.files import atomic_folder
from stuckat.report.content import Plot, Report, ReportTable
from stuckat.report.figures import save_plot


def claims_report(
    title: str,
    claims: Sequence[Claim],
    data: dict[str, Any],
    tables: Sequence[ReportTable],
    plots: Sequence[Plot],
    notes: Sequence[str],
    passed: bool | None = None,
) -> Report:
    """A claim that fails is a finding, and no failure of the command."""
    rows = [
        {"claim": claim.statement, "measured": claim.measured, "cases": claim.score, "verdict": claim.verdict}
        for claim in claims
    ]
    counts = Counter(claim.verdict for claim in claims)
    verdict = f"{counts['holds']} of {len(claims)} claims held, and {counts['FAILS']} failed"
    if counts["left out"]:
        verdict += f"; {counts['left out']} left out"
    data = {"claims": rows, **data}
    tables = [ReportTable("Claims", rows, before_plots=True), *tables]
    return Report(title, f"{verdict}.", data, passed, notes=notes, tables=tables, plots=plots)


def save_folder(report: Report, folder: Path, format: str) -> None:
    """Write each figure, each table as CSV, and results.json. None of them holds a user's text."""
    with atomic_folder(folder) as scratch:
        for plot in report.plots:
            save_plot(plot, scratch / f"{plot.name}.{format}", format)
        for table in report.tables:
            stem = re.sub(r"\W+", "-", table.title.partition(":")[0].lower())
            with (scratch / f"{stem}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([table.header, *(row.values() for row in table.rows)])
        (scratch / "results.json").write_text(json.dumps(report.data, indent=1) + "\n")
