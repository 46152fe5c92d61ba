"""The report on a fault campaign."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from stuckat.campaign.breakdown import Share, breakdown, worst_faults
from stuckat.campaign.results import Campaign
from stuckat.report.content import Report, Table, count, percent, without_empty_columns
from stuckat.report.cosim import describe_mismatch
from stuckat.report.maps import criticality_map, heat_map
from stuckat.report.replay import Source
from stuckat.targets.base import Target


def _shares_table(key: str, shares: Mapping[tuple[int | str, ...], Share]) -> Table:
    rows = [
        (
            name,
            s.faults,
            *((None,) * 3 if s.tolerance is None else (s.critical, s.wrong, percent(s.tolerance, 4))),
            s.mse,
        )
        for (name,), s in shares.items()
    ]
    return without_empty_columns(
        f"By {key}", (key, "faults", "critical", "wrong decisions", "tolerance", "mean MSE"), rows
    )


def _verdict(campaign: Campaign) -> str:
    kind, patterns = campaign.fault_list.kind, count(campaign.patterns, "pattern")
    tried = (
        f"all {campaign.faults:,}"
        if not campaign.sample
        else f"{campaign.faults:,} sampled of {len(campaign.fault_list):,}"
    )
    scope = f"{tried} {kind} faults on {patterns}"
    if campaign.mismatches:
        return f"FAIL: the RTL and the model differ in {count(campaign.mismatches, 'inference')}."
    if campaign.tolerance is None:
        return (
            f"Mean MSE {campaign.mean('mse'):.4g} and MAPE {campaign.mean('mape'):.3g}% "
            f"against the fault-free outputs, over {scope}."
        )
    if campaign.interval:
        low, high = (percent(bound, 3) for bound in campaign.interval)
        return (
            f"Estimated tolerance {percent(campaign.tolerance, 3)} "
            f"({100 * campaign.confidence:g}% interval {low} to {high}), "
            f"from {scope}; {campaign.critical:,} of those are critical."
        )
    if campaign.complete:
        return f"No decision changes under any of {scope.removeprefix('all ')}."
    return f"Tolerance {percent(campaign.tolerance, 3)}: of {scope}, {campaign.critical:,} are critical."


def campaign_report(campaign: Campaign, target: Target, source: Source) -> Report:
    design = campaign.design
    first, notes = describe_mismatch(campaign.first_mismatch, design, target, source)
    names = ("faults", "patterns", "wrong", "critical", "inactive", "tolerance", "complete", "interval")
    data = {
        name: getattr(campaign, name) for name in (*names, "accuracy", "fault_free_accuracy", "mismatches")
    }
    data |= {"all_faults": len(campaign.fault_list), **campaign.options, "first_mismatch": first}
    if campaign.mismatches == 0:
        inferences = count(campaign.faults * campaign.patterns, "inference")
        notes.append(
            f"0 mismatches between the model and {target.name} in {inferences} and the fault-free run."
        )
    notes.append(
        f"{count(campaign.wrong, 'decision')} went wrong. "
        f"{campaign.inactive:,} faults are inactive: the register holds that value already."
    )
    if campaign.sample:
        notes.append("A sample cannot show complete tolerance: a fault that was not tried may be critical.")
    if campaign.accuracy is not None:
        notes.append(
            f"Accuracy against the labels: {percent(campaign.fault_free_accuracy, 3)} without a fault, "
            f"{percent(campaign.accuracy, 3)} on average with one."
        )
    shares = {key: breakdown(campaign, key) for key in ("layer", "part", "bit")}
    data |= {
        f"by_{key}": [{key: name, **asdict(share)} for (name,), share in found.items()]
        for key, found in shares.items()
    }
    worst = worst_faults(campaign)
    data["worst"] = [
        vars(w) | {"fault": str(w.fault), "replay": source.predict(design, w.fault)} for w in worst
    ]
    if "mse" in campaign.columns:
        data |= {name: campaign.mean(name) for name in ("mse", "mape")}
        data |= {f"max_{name}": float(campaign.columns[name].max()) for name in ("mse", "mape")}
        notes.append(
            f"MSE: mean {data['mse']:.4g}, worst {data['max_mse']:.4g}. "
            f"MAPE: mean {data['mape']:.3g}%, worst {data['max_mape']:.3g}%."
        )
    tables = [_shares_table(key, found) for key, found in shares.items()]
    tables.append(
        without_empty_columns(
            "Worst faults",
            ("fault", "wrong decisions", "limiting pattern", "MSE"),
            [(w.fault, w.wrong or None, None if w.pattern is None else str(w.pattern), w.mse) for w in worst],
        )
    )
    tables[-1] = replace(tables[-1], commands=[entry["replay"] for entry in data["worst"]])
    notes += [f"Replay the worst: {entry['replay']}" for entry in data["worst"][:1]]
    title = f"Faults in {design.network.shape}, {design.redundancy}"
    return Report(
        title,
        _verdict(campaign),
        data,
        None if campaign.mismatches is None else not campaign.mismatches,
        notes=notes,
        tables=tables,
        plots=[heat_map(campaign), *criticality_map(campaign)],
    )
