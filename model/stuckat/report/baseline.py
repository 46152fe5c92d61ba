"""An account beside a baseline."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from stuckat.analysis.account.baseline import Change
from stuckat.report.content import Report, ReportTable, estimate_text
from stuckat.report.limits import check_case, with_check


def _change_text(change: Change) -> str:
    return f"{change.name}, from {estimate_text(change.before)} to {estimate_text(change.after)}"


def with_baseline(report: Report, changes: Sequence[Change]) -> Report:
    worse = [change for change in changes if change.is_worse]
    compared = "part" if all(change.counts for change in changes) else "memory, nor the whole design,"
    finding = f"no {compared} has more silent or hung faults than in the baseline, beyond the sampling error."
    whole = changes[-1]
    if whole.after.interval:
        finding += (
            f" The sample leaves room for {whole.after.high:,.0f} in all, against {whole.before.value:,.0f}."
        )
    if worse:
        finding = (
            f"more faults are silent or hung than in the baseline: {'; '.join(map(_change_text, worse))}."
        )
    rows = [
        {
            "part": change.name,
            "baseline": estimate_text(change.before),
            "now": estimate_text(change.after),
            "worse": ("yes" if change.is_worse else "no") if change.counts else None,
        }
        for change in changes
    ]
    cases = [
        check_case(
            f"baseline: {change.name}", not change.is_worse, f"Silent or hung in {_change_text(change)}."
        )
        for change in changes
        if change.counts
    ]
    data = report.data | {"baseline": [asdict(change) | {"worse": change.is_worse} for change in changes]}
    table = ReportTable("Silent or hung, beside the baseline", rows)
    return with_check(replace(report, data=data, tables=[table, *report.tables]), not worse, finding, cases)
