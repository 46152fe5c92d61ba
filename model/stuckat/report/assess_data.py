"""An account as JSON. docs/reference/assess.md describes the keys."""

from dataclasses import asdict
from typing import Any

from stuckat.analysis.account.account import Account
from stuckat.analysis.account.assess import Assessment
from stuckat.analysis.account.parts import Part
from stuckat.analysis.account.rates import Rate, Rates
from stuckat.hardware.gates.faults import VERDICT_NAMES, Verdict
from stuckat.report.content import attributes


def rate_data(rate: Rate) -> dict[str, Any]:
    return {
        "silent_fit": rate.silent.value,
        "silent_fit_interval": rate.silent.interval,
        "fit_by_cause": {cause: getattr(rate, cause).value for cause in ("staying", "passing", "piling")},
        "detected_fit": rate.detected,
    }


def _counts_data(part: Part) -> dict[str, Any]:
    intervals = None
    if not part.is_exact:
        estimates = {verdict.name.lower(): part.estimate(verdict) for verdict in Verdict} | {
            "unflagged": part.unflagged
        }
        intervals = {name: (estimate.low, estimate.high) for name, estimate in estimates.items()}
    return attributes(part, "sites", "flip_flops", "faults", "tried", *VERDICT_NAMES, "corrected") | {
        "intervals": intervals
    }


def class_sums(account: Account) -> dict[str, int]:
    """Of the parts' rounded counts, so that a table adds up."""
    return {
        name: sum(getattr(part, name) for part in account.parts) for name in (*VERDICT_NAMES, "corrected")
    }


def account_data(account: Account) -> dict[str, Any]:
    rates = account.rates
    parts = [
        attributes(part, "name", "kind")
        | _counts_data(part)
        | (rate_data(rates.parts[part.name]) if rates else {})
        for part in account.parts
    ]
    if account.configuration:
        campaign = account.configuration.campaign
        parts[-1] |= {name: campaign.counts[name] for name in ("unused", "undetermined", "not_modelled")}
    data = _counts_data(account.total) | class_sums(account)
    data |= {"unflagged_share": account.total.unflagged_share.value, "parts": parts}
    return data | (rate_data(rates.total) if rates else {})


def _upsets_data(rates: Rates) -> dict[str, Any]:
    singles = rates.total.staying + rates.total.passing
    curve = [{"scrub": point.hours, "silent_fit": (singles + point.silent).value} for point in rates.curve]
    return {
        "upset_rate": rates.upsets.rate,
        "scrub": rates.upsets.scrub,
        "hours": rates.hours,
        "curve": curve,
    }


def assessment_data(assessment: Assessment) -> dict[str, Any]:
    account, cosim = assessment.account, assessment.cosim
    design, logic = account.design, account.logic
    data = account_data(account) | (_upsets_data(account.rates) if account.rates else {})
    return data | {
        "patterns": len(account.memories.x),
        "logic_patterns": len(logic.campaign.rows) if logic else None,
        "rows": {name: asdict(evidence) for name, evidence in assessment.rows.items()},
        "redundancy": design.redundancy.options,
        "criterion": design.criterion.options if design.criterion else [],
        "lanes": None if assessment.dut else design.lanes,
        "gates": logic.campaign.gates if logic else None,
        "synthesis": asdict(assessment.synthesis) if assessment.synthesis else None,
        "cosim": attributes(cosim, "faults", "inferences", "mismatches"),
        "confidence": account.total.confidence,
        **attributes(assessment, "escape_rate", "cycles", "versions", "seed"),
    }
