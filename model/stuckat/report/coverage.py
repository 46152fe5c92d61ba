"""What a report gains from line and toggle coverage."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from stuckat.hardware.simulation.coverage import FileCoverage
from stuckat.report.content import Report, Table, percent


def _share(covered: int, points: int) -> str:
    return f"{covered:,} of {points:,} ({percent(covered / points)})" if points else "none to cover"


def with_code_coverage(report: Report, files: Sequence[FileCoverage]) -> Report:
    names = [Path(each.file).name for each in files]
    rows = [
        (
            name if names.count(name) == 1 else each.file,
            _share(each.line_points_covered, each.line_points),
            _share(each.toggle_points_covered, each.toggle_points),
            ", ".join(map(str, each.uncovered_lines)) or None,
        )
        for name, each in zip(names, files, strict=True)
    ]
    table = Table("Code coverage", ("file", "blocks and branches", "bits toggled", "uncovered lines"), rows)
    lines = _share(sum(f.line_points_covered for f in files), sum(f.line_points for f in files))
    toggles = _share(sum(f.toggle_points_covered for f in files), sum(f.toggle_points for f in files))
    note = (
        f"Code coverage: blocks and branches, {lines}; bits toggled, {toggles}. "
        "It leaves out the bench, what the parameters do not build, and signals of over 256 bits."
    )
    return replace(
        report,
        data=report.data | {"code_coverage": list(map(asdict, files))},
        notes=[*report.notes, note],
        tables=[*report.tables, table],
    )
