"""The report on accuracy against the bit error rate."""

from dataclasses import fields
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.campaign.degrade import Degradation, RatePoint
from stuckat.report.assertions import assertion_notes_and_data
from stuckat.report.content import (
    COLOURS,
    MARKERS,
    Plot,
    Report,
    ReportTable,
    attributes,
    count,
    optional_percent,
    percent,
    percent_range,
    percentage_points,
)
from stuckat.report.replay import ReplayCommands
from stuckat.report.scope import edit_notes, fault_scope
from stuckat.steps import stepping

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _measure(study: Degradation) -> str:
    return "agreement" if study.fault_free_accuracy is None else "accuracy"


def draw_scores(ax: "Axes", study: Degradation, yields: bool = False) -> None:
    """Each scheme's mean and spread, or its yield. A log scale has no place for a rate of zero."""
    schemes = (study, *study.others)
    fewest_bits = min(scheme.trials.bits for scheme in schemes)
    for scheme, colour, marker in zip(schemes, cycle(COLOURS), cycle(MARKERS)):
        points = sorted((point for point in scheme.curve if point.rate), key=lambda point: point.rate)
        rates = [point.rate for point in points]
        scores = [100 * (point.yield_ if yields else point.score) for point in points]
        bands = [point.yield_interval if yields else point.spread for point in points]
        lows, highs = 100 * np.reshape(bands, (-1, 2)).T
        label = str(scheme.design.redundancy)
        if scheme.trials.bits > fewest_bits:
            label += f", {scheme.trials.bits / fewest_bits:.2f} times the bits"
        ax.plot(rates, scores, marker=marker, markersize=4, color=colour, label=label)
        ax.fill_between(rates, lows, highs, color=colour, alpha=0.15, linewidth=0)
    name = f"chips with {_measure(study)} of {percent(study.target)} or more" if yields else _measure(study)
    ax.set(xlabel="bit error rate", ylabel=f"{name} (%)", xscale="log" if rates else "linear")
    ax.grid(alpha=0.25)


def _plot(study: Degradation) -> Plot:
    def draw(figure: "Figure") -> None:
        left, right = figure.subplots(1, 2)
        draw_scores(left, study)
        draw_scores(right, study, yields=True)
        figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=4)

    caption = f"The mean {_measure(study)}, in a band that holds 90% of the chips; and the yield, with its interval."
    return Plot("degrade", caption, draw, (9, 4))


def _table(study: Degradation) -> ReportTable:
    rows = [
        {
            "rate": f"{point.rate:g}",
            "bad bits": f"{point.rate * study.trials.bits:,.1f}",
            "loss": f"{point.loss:.3g}",
            f"{100 * study.confidence:g}% interval": "{:.3g} to {:.3g}".format(*point.loss_interval),
            "accuracy": optional_percent(point.accuracy, 2),
            "90% of chips": percent_range(point.spread, 2),
            "worst chip": percent(point.worst, 2),
            "its trial": str(point.worst_trial),
            "yield": percent(point.yield_),
        }
        for point in study.curve
    ]
    title = f"{study.design.redundancy}: {study.trials.bits:,} stored bits"
    return ReportTable(title, rows).without_empty_columns()


def _finding(study: Degradation) -> str:
    """Up to which rate the loss stays within the budget."""
    highest = study.highest_rate
    rates = study.trials.rates
    budget = f"{percentage_points(study.max_loss)} of {_measure(study)}"
    if highest is None:
        return f"loses more than {budget} on average even at the lowest rate tried, {min(rates):g}"
    higher_rates = [rate for rate in rates if rate > highest]
    beyond = f"and more at {min(higher_rates):g}" if higher_rates else "the highest tried"
    return f"loses at most {budget} on average up to a bit error rate of {highest:g}, {beyond}"


def _point_data(point: RatePoint) -> dict[str, Any]:
    names = [field.name for field in fields(point) if field.compare]
    return {name.rstrip("_"): getattr(point, name) for name in (*names, "loss", "loss_interval")}


def _scheme_data(study: Degradation) -> dict[str, Any]:
    return {
        "redundancy": study.design.redundancy.options,
        "stored_bits": study.trials.bits,
        "curve": list(
            map(_point_data, stepping(f"working out the loss ({study.design.redundancy})", study.curve))
        ),
        "highest_rate": study.highest_rate,
    }


def _replay_notes(study: Degradation, replay: ReplayCommands) -> list[str]:
    """For the first rate at which some chip misses the target, or else the last rate."""
    point = next((point for point in study.curve if point.yield_ < 1), study.curve[-1])
    return [
        f"Save the worst chip at {point.rate:g}: {replay.save_chip(study.trials, point.rate, point.worst_trial)}",
        f"Replay it, here or with --on verilator: {replay.predict_saved_chip(study.design)}",
    ]


def degrade_report(study: Degradation, replay: ReplayCommands) -> Report:
    target = study.on
    trials = study.trials
    schemes = (study, *study.others)
    verdict = (
        f"The network ({study.design.redundancy}) {_finding(study)}: {count(trials.count, 'chip')} at each rate, "
        f"with {trials.kind} faults, on {count(study.patterns, 'pattern')}."
    )
    lowest = min(study.curve, key=lambda point: point.rate)
    verdict += f" At {lowest.rate:g}, its loss is {lowest.loss:.3g}: that share of the decisions changes."
    notes = [f"With {other.design.redundancy}, it {_finding(other)}." for other in study.others]
    yield_note = (
        f"The yield is the share of chips whose {_measure(study)} is {percent(study.target, 2)} or more."
    )
    if study.fault_free_accuracy is not None:
        yield_note += f" Without a fault it is {percent(study.fault_free_accuracy, 2)}."
    notes.append(yield_note)

    mismatches = sum(scheme.mismatches or 0 for scheme in schemes) if target.is_rtl else None
    first = next((scheme.first_mismatch for scheme in schemes if scheme.first_mismatch), None)
    if first:
        verdict = f"FAIL: the RTL and the model differ in {count(mismatches or 0, 'inference')}."
        notes.insert(0, f"First mismatch: under {count(len(first.faults), 'fault')}, {first.difference}.")
    elif target.is_rtl:
        inferences = count(len(schemes) * len(trials) * study.patterns, "inference")
        notes.append(f"0 mismatches between the model and {target.name} in {inferences}.")
    assertion_notes, assertion_data = assertion_notes_and_data(study.columns, study.first_assertion, "chip")

    scope, leaves_out, scope_data = fault_scope(trials.singles, "Every bit is faulty independently")
    data = {
        **_scheme_data(study),
        **attributes(study, "patterns", "fault_free_accuracy", "max_loss", "confidence"),
        "kind": trials.kind,
        "trials": trials.count,
        "seed": trials.seed,
        "accuracy_target": study.target,
        "mismatches": mismatches,
        "schemes": list(map(_scheme_data, schemes)),
    }
    return Report(
        f"Bit errors in {study.design.network.shape}",
        verdict,
        data | scope_data | assertion_data,
        passed=None if mismatches is None else mismatches == 0,
        notes=[*notes, *assertion_notes],
        details=_replay_notes(study, replay),
        scope=scope,
        leaves_out=[*leaves_out, *edit_notes(target.edits_not_run(study.design))],
        tables=list(map(_table, schemes)),
        plots=[_plot(study)],
    )
