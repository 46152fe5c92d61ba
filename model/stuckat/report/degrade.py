"""The report on accuracy against the bit error rate."""

from dataclasses import asdict
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.campaign.degrade import Degradation
from stuckat.faults.targets import Target
from stuckat.report.assertions import assertion_parts
from stuckat.report.content import (
    COLOURS,
    MARKERS,
    Plot,
    Report,
    Table,
    count,
    percent,
    without_empty_columns,
)
from stuckat.report.replay import Source
from stuckat.report.scope import edit_notes, fault_scope

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _measure(study: Degradation) -> str:
    return "agreement" if study.fault_free_accuracy is None else "accuracy"


def draw_scores(ax: "Axes", study: Degradation, yields: bool = False) -> None:
    """Each scheme's mean and spread, or its yield. A log scale has no place for a rate of zero."""
    studies = (study, *study.others)
    least = min(each.trials.bits for each in studies)
    for each, colour, marker in zip(studies, cycle(COLOURS), cycle(MARKERS)):
        points = sorted((point for point in each.curve if point.rate), key=lambda point: point.rate)
        rates = [point.rate for point in points]
        label = f"{each.design.redundancy}" + f", {each.trials.bits / least:.2f} times the bits" * (
            each.trials.bits > least
        )
        ax.plot(
            rates,
            [100 * (p.yield_ if yields else p.score) for p in points],
            marker=marker,
            markersize=4,
            color=colour,
            label=label,
        )
        bands = 100 * np.reshape([p.yield_interval if yields else p.spread for p in points], (-1, 2))
        ax.fill_between(rates, bands[:, 0], bands[:, 1], color=colour, alpha=0.15, linewidth=0)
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


def _between(bounds: tuple[float, float] | None) -> str | None:
    return f"{percent(bounds[0], 2)} to {percent(bounds[1], 2)}" if bounds else None


def _table(study: Degradation) -> Table:
    level = f"{100 * study.confidence:g}% interval"
    header = (
        "rate",
        "bad bits",
        "agreement",
        level,
        "accuracy",
        "90% of chips",
        "worst chip",
        "its trial",
        "yield",
    )
    rows = [
        (
            *(
                f"{p.rate:g}",
                f"{p.rate * study.trials.bits:,.1f}",
                percent(p.agreement, 2),
                _between(p.interval),
            ),
            None if p.accuracy is None else percent(p.accuracy, 2),
            *(_between(p.spread), percent(p.worst, 2), str(p.worst_trial), percent(p.yield_)),
        )
        for p in study.curve
    ]
    return without_empty_columns(
        f"{study.design.redundancy}: {study.trials.bits:,} stored bits", header, rows
    )


def _finding(study: Degradation) -> str:
    highest, rates = study.highest_rate, study.trials.rates
    budget = f"{study.max_loss:g} point{'s' * (study.max_loss != 1)} of {_measure(study)}"
    if highest is None:
        return f"loses more than {budget} on average even at the lowest rate tried, {min(rates):g}"
    beyond = (
        f"and more at {min(rate for rate in rates if rate > highest):g}"
        if highest < max(rates)
        else "the highest tried"
    )
    return f"loses at most {budget} on average up to a bit error rate of {highest:g}, {beyond}"


def _data(study: Degradation) -> dict[str, Any]:
    return {
        "redundancy": study.design.redundancy.options,
        "stored_bits": study.trials.bits,
        "curve": [{name.rstrip("_"): value for name, value in asdict(p).items()} for p in study.curve],
        "highest_rate": study.highest_rate,
    }


def degrade_report(study: Degradation, target: Target, source: Source) -> Report:
    trials, studies, patterns = study.trials, (study, *study.others), count(study.patterns, "pattern")
    tried = f"{count(trials.count, 'chip')} at each rate, with {trials.kind} faults, on {patterns}"
    verdict = f"The network ({study.design.redundancy}) {_finding(study)}: {tried}."
    notes = [f"With {other.design.redundancy}, it {_finding(other)}." for other in study.others]
    if study.fault_free_accuracy is not None:
        notes.append(f"Without a fault its accuracy is {percent(study.fault_free_accuracy, 2)}.")
    notes.append(
        f"The yield is the share of chips whose {_measure(study)} is {percent(study.target, 2)} or more."
    )
    mismatches = sum(each.mismatches or 0 for each in studies) if target.is_rtl else None
    if first := next((each.first_mismatch for each in studies if each.first_mismatch), None):
        verdict = f"FAIL: the RTL and the model differ in {count(mismatches or 0, 'inference')}."
        notes.insert(0, f"First mismatch: under {count(len(first.faults), 'fault')}, {first.difference}.")
    elif target.is_rtl:
        inferences = count(len(studies) * len(trials) * study.patterns, "inference")
        notes.append(f"0 mismatches between the model and {target.name} in {inferences}.")
    noticed, about_assertions = assertion_parts(study.columns, study.first_assertion, "chip")
    notes += [*noticed, *edit_notes(target.edits_not_run(study.design))]
    shown = next((point for point in study.curve if point.yield_ < 1), study.curve[-1])
    save, replay = source.trial(trials, shown.rate, shown.worst_trial)
    notes += [
        f"Save the worst chip at {shown.rate:g}: {save}",
        f"Replay it, here or with --on verilator: {replay}",
    ]
    scope, about = fault_scope(trials.singles, "Every bit is faulty independently")
    data = _data(study) | {
        **{
            name: getattr(study, name)
            for name in ("patterns", "fault_free_accuracy", "max_loss", "confidence")
        },
        "kind": trials.kind,
        "trials": trials.count,
        "seed": trials.seed,
        "accuracy_target": study.target,
        "mismatches": mismatches,
        "schemes": list(map(_data, studies)),
    }
    return Report(
        f"Bit errors in {study.design.network.shape}",
        verdict,
        data | about | about_assertions,
        None if mismatches is None else not mismatches,
        notes=notes,
        scope=scope,
        tables=list(map(_table, studies)),
        plots=[_plot(study)],
    )
