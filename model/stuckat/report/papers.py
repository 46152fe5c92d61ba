"""What the two reproductions share: the claim table, and the folder that they write."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stuckat.analysis.studies.papers.claims import Claim
from stuckat.files import filling
from stuckat.report.content import Plot, Report, Table
from stuckat.report.figures import draw


def claims_report(
    title: str,
    claims: Sequence[Claim],
    data: dict[str, Any],
    tables: Sequence[Table],
    plots: Sequence[Plot],
    notes: Sequence[str],
    passed: bool | None = None,
) -> Report:
    """A claim that fails is a finding, and no failure of the command."""
    header = ("claim", "measured", "cases", "verdict")
    rows = [(claim.statement, claim.measured, claim.score, claim.verdict) for claim in claims]
    held, failed, left_out = (
        sum(claim.verdict == name for claim in claims) for name in ("holds", "FAILS", "left out")
    )
    verdict = f"{held} of {len(claims)} claims held, and {failed} failed" + (
        f"; {left_out} left out." if left_out else "."
    )
    listed = {"claims": [dict(zip(header, row, strict=True)) for row in rows]}
    return Report(
        title,
        verdict,
        listed | data,
        passed,
        notes=notes,
        tables=[Table("Claims", header, rows, leads=True), *tables],
        plots=plots,
    )


def save_folder(report: Report, folder: Path, format: str) -> None:
    """Write each figure, each table as CSV, and results.json. No text of a user's is in them."""
    with filling(folder) as scratch:
        for plot in report.plots:
            draw(plot, scratch / f"{plot.name}.{format}", format)
        for table in report.tables:
            stem = re.sub(r"\W+", "-", table.title.partition(":")[0].lower())
            with (scratch / f"{stem}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([table.header, *table.rows])
        (scratch / "results.json").write_text(json.dumps(report.data, indent=1) + "\n")
