"""The report on a fault campaign."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from stuckat.analysis.campaign.breakdown import Shares, breakdowns, worst_faults
from stuckat.analysis.campaign.results import Campaign
from stuckat.faults.targets import Target
from stuckat.report.assertions import assertion_parts
from stuckat.report.content import Report, Table, count, percent, without_empty_columns
from stuckat.report.maps import criticality_map, heat_map
from stuckat.report.replay import Source, describe_mismatch
from stuckat.report.scope import edit_notes, fault_scope, filter_text
from stuckat.report.severity import severity_parts
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.sites.catalog import NODE
from stuckat.spec.sites.site import EVERY_LAYER
from stuckat.spec.words import Effect


def _shares_table(key: str, shares: Shares) -> Table:
    rows = [
        (
            "all" if name == EVERY_LAYER else name,
            s.faults,
            s.active,
            None if s.tolerance is None else s.critical,
            None if s.critical_share is None else percent(s.critical_share),
            *((None, None) if s.tolerance is None else (s.wrong, percent(s.tolerance, 4))),
            s.mse,
        )
        for (name,), s in shares.items()
    ]
    header = (
        key,
        "faults",
        "active",
        "critical",
        "of the active",
        "wrong decisions",
        "tolerance",
        "mean MSE",
    )
    return without_empty_columns(f"By {key}", header, rows)


def _tried(campaign: Campaign) -> str:
    """The faults and patterns, with any filter or sample."""
    limits = [filter_text(campaign.fault_list)]
    if campaign.sample:
        limits.append(f"a sample of {campaign.faults:,} of {len(campaign.fault_list):,}")
    limited = f" ({'; '.join(filter(None, limits))})" if any(limits) else ""
    return f"{campaign.fault_list.kind} faults{limited} on {count(campaign.patterns, 'pattern')}"


def _under_one_fault(campaign: Campaign) -> str:
    one = "one of the sampled faults" if campaign.sample else "the worst fault"
    if campaign.lowest_accuracy is not None:
        lowest = percent(campaign.lowest_accuracy, 2)
        under = f"as low as {lowest} under {one}" if campaign.sample else f"at worst {lowest} under one"
        return f"Accuracy is {percent(campaign.fault_free_accuracy, 2)} without a fault, and {under}."
    most = int(campaign.columns["wrong"].max())
    return f"Under {one}, {most:,} of {count(campaign.decisions, 'decision')} change."


def _verdict(campaign: Campaign) -> str:
    active = f"{campaign.active:,} active {_tried(campaign)}"
    if campaign.mismatches:
        return f"FAIL: the RTL and the model differ in {count(campaign.mismatches, 'inference')}."
    if not campaign.decisions:
        changed, one = (
            np.count_nonzero(campaign.columns["mse"]),
            "a sampled" if campaign.sample else "the worst",
        )
        return (
            f"Of {active}, {changed:,} move an output. The MSE against the fault-free outputs is "
            f"{campaign.columns['mse'].max():.4g} under {one} fault, and {campaign.mean('mse'):.4g} on average."
        )
    if not campaign.critical:
        return f"No decision changes under any of {active}."
    share = f"{'About ' if campaign.sample else ''}{percent(campaign.critical_share)}"
    return f"{share} of the active faults are critical: {campaign.critical:,} of {active}. {_under_one_fault(campaign)}"


def _node_levels(campaign: Campaign) -> Iterator[str]:
    """Which of a node's two high levels was tried."""
    network, block = campaign.design.network, campaign.fault_list.blocks[0]
    values = {effect.value for effect in block.effects if effect.bit is None}
    if block.site is not NODE or not values & {"1", "top"} or not isinstance(network, FixedNetwork):
        return
    k, design = block.layer, campaign.design
    one, top = (NODE.level(design, k, Effect(value)) for value in ("1", "top"))
    real = (
        network.layers[k].output_format.real
        if k < network.last
        else partial(np.multiply, network.accumulator_step(k))
    )
    levels = f'In layer {k}, "one" reads {real(one):.4g} and the top of the register {real(top):.4g}'
    yield f"{levels}; these nodes are at " + (
        "the top." if "top" in values else "one. --kind node-top tries the top."
    )


def _notes(campaign: Campaign, target: Target) -> Iterator[str]:
    if campaign.mismatches == 0:
        inferences = count(campaign.faults * campaign.patterns, "inference")
        yield f"0 mismatches between the model and {target.name} in {inferences} and the fault-free run."
    if campaign.interval:
        low, high = (percent(bound, 3) for bound in campaign.interval)
        yield (
            f"Estimated tolerance {percent(campaign.tolerance, 3)} ({100 * campaign.confidence:g}% interval {low} to "
            f"{high}); {count(campaign.wrong, 'decision')} went wrong in the sample."
        )
    elif campaign.decisions:
        yield f"Tolerance {percent(campaign.tolerance, 3)}: {count(campaign.wrong, 'decision')} went wrong in all."
    if campaign.inactive:
        yield f"{campaign.inactive:,} of the {campaign.faults:,} faults are inactive: the register holds that value."
    if campaign.voted is not None:
        harm = "moved an accumulator" if "mse" in campaign.columns else "alone decided wrongly"
        yield f"The voter was run on the {count(campaign.voted, 'inference')} in which the faulty copy {harm}."
    if campaign.sample:
        yield "A sample cannot show complete tolerance: a fault that was not tried may do more harm."
    yield from _node_levels(campaign)
    if campaign.accuracy is not None:
        yield (
            f"Accuracy against the labels: {percent(campaign.fault_free_accuracy, 3)} without a fault, "
            f"{percent(campaign.accuracy, 3)} on average with one."
        )


def campaign_report(campaign: Campaign, target: Target, source: Source, hints: Sequence[str] = ()) -> Report:
    design = campaign.design
    first, notes = describe_mismatch(campaign.first_mismatch, design, target, source)
    not_run = target.edits_not_run(design)
    noticed, about_assertions = assertion_parts(campaign.columns, campaign.first_assertion)
    notes += [*hints, *_notes(campaign, target), *noticed, *target.notes(design), *edit_notes(not_run)]
    scope, about = fault_scope(campaign.fault_list)
    names = (
        "faults",
        "patterns",
        "wrong",
        "critical",
        "active",
        "inactive",
        "critical_share",
        "tolerance",
        "complete",
    )
    more = ("interval", "accuracy", "lowest_accuracy", "fault_free_accuracy", "mismatches", "voted")
    data = {name: getattr(campaign, name) for name in (*names, *more)}
    data |= {
        "all_faults": len(campaign.fault_list),
        **campaign.options,
        "first_mismatch": first,
        "hints": list(hints),
        **({"edits_not_run": not_run} if target.is_rtl else {}),
        **about,
        **about_assertions,
    }
    most = "largest in the sample" if campaign.sample else "worst"
    shares = breakdowns(campaign, "layer", "part", "bit")
    data |= {
        f"by_{key}": [
            {key: None if name == EVERY_LAYER else name, **asdict(share)} for (name,), share in found.items()
        ]
        for key, found in shares.items()
    }
    worst = worst_faults(campaign)
    data["worst"] = [
        vars(w) | {"fault": str(w.fault), "replay": source.predict(design, w.fault)} for w in worst
    ]
    if "mse" in campaign.columns:
        data |= {name: campaign.mean(name) for name in ("mse", "mape")}
        data |= {f"max_{name}": float(campaign.columns[name].max()) for name in ("mse", "mape")}
        data["largest_error"] = float(campaign.columns["max_error"].max())
        notes.append(
            f"MSE: mean {data['mse']:.4g}, {most} {data['max_mse']:.4g}. "
            f"MAPE: mean {data['mape']:.3g}%, {most} {data['max_mape']:.3g}%. "
            f"No output moves by more than {data['largest_error']:.4g}."
        )
    severity, graded = severity_parts(campaign)
    data |= graded
    tables = [*(_shares_table(key, found) for key, found in shares.items()), *severity]
    tables.append(
        without_empty_columns(
            "The most harmful of the sampled faults" if campaign.sample else "Worst faults",
            ("fault", "wrong decisions", "limiting pattern", "MSE", "largest error"),
            [
                (w.fault, w.wrong or None, None if w.pattern is None else str(w.pattern), w.mse, w.max_error)
                for w in worst
            ],
        )
    )
    tables[-1] = replace(tables[-1], commands=[entry["replay"] for entry in data["worst"]])
    notes += [
        f"Replay the {'most harmful of the sample' if campaign.sample else 'worst'}: {entry['replay']}"
        for entry in data["worst"][:1]
    ]
    title = f"Faults in {design.network.shape}, {design.redundancy}"
    return Report(
        title,
        _verdict(campaign),
        data,
        None if campaign.mismatches is None else not campaign.mismatches,
        notes=notes,
        scope=scope,
        tables=tables,
        plots=[heat_map(campaign), *criticality_map(campaign)],
    )
