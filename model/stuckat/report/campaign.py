"""The report on a fault campaign."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from stuckat.analysis.campaign.breakdown import Breakdown, WorstFault, breakdowns, worst_faults
from stuckat.analysis.campaign.results import Campaign
from stuckat.report.assertions import assertion_notes_and_data
from stuckat.report.content import (
    Report,
    ReportTable,
    attributes,
    count,
    optional_percent,
    percent,
    percent_range,
)
from stuckat.report.maps import criticality_map, heat_map
from stuckat.report.replay import ReplayCommands, mismatch_notes_and_data
from stuckat.report.scope import edit_notes, fault_scope, filter_text
from stuckat.report.severity import severity_data, severity_tables
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.sites.catalog import NODE
from stuckat.spec.sites.site import EVERY_LAYER
from stuckat.spec.words import Effect


def _breakdown_table(key: str, shares: Breakdown) -> ReportTable:
    rows = [
        {
            key: "all" if name == EVERY_LAYER else name,
            "faults": share.faults,
            "active": share.active,
            "critical": None if share.tolerance is None else share.critical,
            "of the active": optional_percent(share.critical_share),
            "wrong decisions": None if share.tolerance is None else share.wrong,
            "mean MSE": share.mse,
        }
        for (name,), share in shares.items()
    ]
    return ReportTable(f"By {key}", rows).without_empty_columns()


def _breakdown_data(key: str, shares: Breakdown) -> list[dict[str, Any]]:
    return [
        {key: None if name == EVERY_LAYER else name, **asdict(share)} for (name,), share in shares.items()
    ]


def _worst_table(campaign: Campaign, worst: Sequence[WorstFault], commands: Sequence[str]) -> ReportTable:
    rows = [
        {
            "fault": entry.fault,
            "wrong decisions": entry.wrong or None,
            "MSE": entry.mse,
            "largest error": entry.max_error,
        }
        for entry in worst
    ]
    title = "The most harmful of the sampled faults" if campaign.sample else "Worst faults"
    return ReportTable(title, rows, commands=commands).without_empty_columns()


def _active_faults_text(campaign: Campaign) -> str:
    """The faults and patterns that were tried, with any filter or sample."""
    limits = []
    if text := filter_text(campaign.fault_list):
        limits.append(text)
    if campaign.sample:
        limits.append(f"a sample of {campaign.faults:,} of {len(campaign.fault_list):,}")
    faults = f"{campaign.active:,} active {campaign.fault_list.kind} faults"
    if limits:
        faults += f" ({'; '.join(limits)})"
    return f"{faults} on {count(campaign.patterns, 'pattern')}"


def _worst_case_sentence(campaign: Campaign) -> str:
    fault = "one of the sampled faults" if campaign.sample else "the worst fault"
    if campaign.lowest_accuracy is None:
        most_wrong = int(campaign.columns["wrong"].max())
        return f"Under {fault}, {most_wrong:,} of {count(campaign.decisions, 'decision')} change."
    lowest = percent(campaign.lowest_accuracy, 2)
    faulty = f"as low as {lowest} under {fault}" if campaign.sample else f"at worst {lowest} under one"
    return f"Accuracy is {percent(campaign.fault_free_accuracy, 2)} without a fault, and {faulty}."


def _alarm_sentence(campaign: Campaign) -> str:
    if not campaign.critical_missed:
        return "Self-check flags every critical fault in every inference that it spoils."
    return (
        f"Self-check flags {count(campaign.critical_flagged or 0, 'critical fault')} in every inference spoilt. "
        f"It misses {count(campaign.critical_missed, 'other')} in some, where a sum is wrong by a multiple of 31: "
        f"{campaign.wrong_missed:,} of the {count(campaign.wrong, 'wrong decision')}."
    )


def unflagged_words(campaign: Campaign) -> str:
    """What the faults of `Campaign.unflagged_share` are."""
    if "silent" in campaign.columns:
        return "silent in some place"
    if not campaign.decisions:
        return "able to move an output"
    return "critical" if campaign.critical_missed is None else "critical and not always flagged"


def _verdict(campaign: Campaign) -> str:
    if campaign.mismatches:
        return f"FAIL: the RTL and the model differ in {count(campaign.mismatches, 'inference')}."
    active_faults = _active_faults_text(campaign)
    if not campaign.decisions:
        mse = campaign.columns["mse"]
        fault = "a sampled fault" if campaign.sample else "the worst fault"
        return (
            f"Of {active_faults}, {np.count_nonzero(mse):,} move an output. The MSE against the fault-free outputs "
            f"is {mse.max():.4g} under {fault}, and {campaign.mean('mse'):.4g} on average."
        )
    if not campaign.critical:
        return f"No decision changes under any of {active_faults}."
    return (
        f"{'About ' if campaign.sample else ''}{percent(campaign.critical_share)} of the active faults are critical: "
        f"{campaign.critical:,} of {active_faults}. {_worst_case_sentence(campaign)}"
    )


def _node_level_notes(campaign: Campaign) -> Iterator[str]:
    """A node has two high levels, "one" and the top of its register. This says which was tried."""
    network = campaign.design.network
    block = campaign.fault_list.blocks[0]
    values = {effect.value for effect in block.effects if effect.bit is None}
    if block.site is not NODE or not values & {"1", "top"} or not isinstance(network, FixedNetwork):
        return
    k = block.layer

    def real_level(value: str) -> Any:
        raw = NODE.level(campaign.design, k, Effect(value))
        if k < network.last:
            return network.layers[k].output_format.real(raw)
        return np.multiply(network.accumulator_step(k), raw)

    tried = "the top." if "top" in values else "one. --kind node-top tries the top."
    yield (
        f'In layer {k}, "one" reads {real_level("1"):.4g} and the top of the register {real_level("top"):.4g}; '
        f"these nodes are at {tried}"
    )


def _notes(campaign: Campaign) -> Iterator[str]:
    if campaign.mismatches == 0:
        inferences = count(campaign.faults * campaign.patterns, "inference")
        yield f"0 mismatches between the model and {campaign.on.name} in {inferences} and the fault-free run."
    if campaign.critical and campaign.critical_missed is not None:
        yield _alarm_sentence(campaign)
    if campaign.interval and campaign.tolerance is not None:
        low, high = campaign.interval
        interval = f"{100 * campaign.confidence:g}% interval {percent_range((1 - high, 1 - low), 3)}"
        yield f"A fault changes {percent(1 - campaign.tolerance, 3)} of the decisions on average ({interval})."


def _details(campaign: Campaign) -> Iterator[str]:
    if campaign.decisions:
        yield f"{count(campaign.wrong, 'decision')} went wrong in {'the sample' if campaign.sample else 'all'}."
    if campaign.inactive:
        yield f"{campaign.inactive:,} of the {campaign.faults:,} faults are inactive: the register holds that value."
    if campaign.voted is not None:
        harm = "moved an accumulator" if "mse" in campaign.columns else "alone decided wrongly"
        yield f"The voter was run on the {count(campaign.voted, 'inference')} in which the faulty copy {harm}."
    yield from _node_level_notes(campaign)
    if campaign.accuracy is not None:
        yield (
            f"Accuracy against the labels: {percent(campaign.fault_free_accuracy, 3)} without a fault, "
            f"{percent(campaign.accuracy, 3)} on average with one."
        )


def _error_notes_and_data(campaign: Campaign) -> tuple[list[str], dict[str, float]]:
    """How far the outputs moved, if the campaign measured that."""
    if "mse" not in campaign.columns:
        return [], {}
    data = {
        "mse": campaign.mean("mse"),
        "mape": campaign.mean("mape"),
        "max_mse": float(campaign.columns["mse"].max()),
        "max_mape": float(campaign.columns["mape"].max()),
        "largest_error": float(campaign.columns["max_error"].max()),
    }
    worst = "largest in the sample" if campaign.sample else "worst"
    note = (
        f"MSE: mean {data['mse']:.4g}, {worst} {data['max_mse']:.4g}. "
        f"MAPE: mean {data['mape']:.3g}%, {worst} {data['max_mape']:.3g}%. "
        f"No output moves by more than {data['largest_error']:.4g}."
    )
    return [note], data


def campaign_report(campaign: Campaign, replay: ReplayCommands, hints: Sequence[str] = ()) -> Report:
    design = campaign.design
    target = campaign.on
    mismatch_notes, mismatch_data = mismatch_notes_and_data(campaign.first_mismatch, design, target, replay)
    assertion_notes, assertion_data = assertion_notes_and_data(campaign.columns, campaign.first_assertion)
    error_notes, error_data = _error_notes_and_data(campaign)
    scope, leaves_out, scope_data = fault_scope(campaign.fault_list)
    edits_not_run = target.edits_not_run(design)
    shares_by = breakdowns(campaign, "layer", "part", "bit")
    worst = worst_faults(campaign)
    commands = [replay.predict(design, entry.fault) for entry in worst]

    notes = [*mismatch_notes, *hints, *_notes(campaign), *assertion_notes, *error_notes]
    leaves_out += [*target.caveats(design), *edit_notes(edits_not_run)]
    if campaign.sample:
        leaves_out.append("A fault outside the sample may do more harm.")
    if worst and not campaign.mismatches:
        notes.append(
            f"Replay the {'most harmful of the sample' if campaign.sample else 'worst'}: {commands[0]}"
        )

    data = {
        **attributes(campaign, "faults", "patterns", "wrong", "critical", "active", "inactive"),
        **attributes(campaign, "critical_share", "tolerance", "complete", "interval"),
        **attributes(campaign, "accuracy", "lowest_accuracy", "fault_free_accuracy", "mismatches", "voted"),
        **attributes(campaign, "critical_flagged", "critical_missed", "wrong_missed"),
        "all_faults": len(campaign.fault_list),
        **campaign.options,
        "first_mismatch": mismatch_data,
        "hints": list(hints),
    }
    if target.is_rtl:
        data["edits_not_run"] = edits_not_run
    data |= scope_data | assertion_data
    data |= {f"by_{key}": _breakdown_data(key, shares) for key, shares in shares_by.items()}
    data["worst"] = [
        vars(entry) | {"fault": str(entry.fault), "replay": command}
        for entry, command in zip(worst, commands, strict=True)
    ]
    data |= error_data | severity_data(campaign)

    tables = [_breakdown_table(key, shares) for key, shares in shares_by.items()]
    tables += [*severity_tables(campaign), _worst_table(campaign, worst, commands)]
    title = f"Faults in {design.network.shape}, {design.redundancy}"
    passed = None if campaign.mismatches is None else campaign.mismatches == 0
    plots = [heat_map(campaign), *criticality_map(campaign)]
    return Report(
        title,
        _verdict(campaign),
        data,
        passed,
        notes=notes,
        details=[*_details(campaign), *target.details(design)],
        scope=scope,
        leaves_out=leaves_out,
        tables=tables,
        plots=plots,
    )
