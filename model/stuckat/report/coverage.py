"""Adding line and toggle coverage to a report."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from stuckat.hardware.simulation.coverage import FileCoverage
from stuckat.report.content import Report, ReportTable, percent


def _share(covered: int, points: int) -> str:
    return f"{covered:,} of {points:,} ({percent(covered / points)})" if points else "none to cover"


def _line_share(*files: FileCoverage) -> str:
    return _share(sum(file.line_points_covered for file in files), sum(file.line_points for file in files))


def _toggle_share(*files: FileCoverage) -> str:
    return _share(
        sum(file.toggle_points_covered for file in files), sum(file.toggle_points for file in files)
    )


def with_code_coverage(report: Report, files: Sequence[FileCoverage]) -> Report:
    names = [Path(coverage.file).name for coverage in files]
    rows = [
        {
            "file": name if names.count(name) == 1 else coverage.file,
            "blocks and branches": _line_share(coverage),
            "bits toggled": _toggle_share(coverage),
            "uncovered lines": ", ".join(map(str, coverage.uncovered_lines)) or None,
        }
        for name, coverage in zip(names, files, strict=True)
    ]
    note = (
        f"Code coverage: blocks and branches, {_line_share(*files)}; bits toggled, {_toggle_share(*files)}. "
        "It leaves out the bench, what the parameters do not build, and signals of over 256 bits."
    )
    return replace(
        report,
        data=report.data | {"code_coverage": list(map(asdict, files))},
        notes=[*report.notes, note],
        tables=[ReportTable("Code coverage", rows), *report.tables],
    )
