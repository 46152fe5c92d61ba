"""The report on tolerance against replication."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.studies.replication import Replication
from stuckat.report.content import COLOURS, MARKERS, Plot, Report, ReportTable, count, percent
from stuckat.report.replay import ReplayCommands
from stuckat.report.scope import fault_scope, filter_text
from stuckat.spec.redundancy.scheme import MAX_GROUPS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw_curves(ax: "Axes", curves: Mapping[str, Sequence[float]], tmr: float) -> None:
    """Tolerance against groups from 1. The height counts nines, so 99.9% is at 3; 100% has a line of its own."""
    tolerances = [tmr, *(tolerance for curve in curves.values() for tolerance in curve)]
    nines = [-np.log10(1 - tolerance) for tolerance in tolerances if tolerance < 1] or [3]
    ticks = range(int(np.floor(min(nines))), int(np.ceil(max(nines))) + 1)
    complete = ticks[-1] + max(0.15 * (len(ticks) - 1), 0.3)

    def height(tolerance: float) -> float:
        return complete if tolerance == 1 else float(-np.log10(1 - tolerance))

    for (name, curve), colour, marker in zip(curves.items(), cycle(COLOURS), cycle(MARKERS)):
        groups = range(1, len(curve) + 1)
        ax.plot(groups, list(map(height, curve)), marker=marker, markersize=5, color=colour, label=name)
    ax.axhline(complete, color="grey", linewidth=0.8, linestyle=":")
    ax.plot([3], [height(tmr)], "*", color="black", markersize=13, label="TMR")
    labels = [f"{100 - 100 * 10.0**-tick:.{max(tick - 2, 0)}f}%" for tick in ticks]
    ax.set_yticks([*ticks, complete], [*labels, "100%"])
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="copies of the network", ylabel="decisions that stay right")
    ax.grid(axis="y", alpha=0.25)
    ax.legend(loc="lower right")


def replication_plot(study: Replication) -> Plot:
    def draw(figure: "Figure") -> None:
        curve = [point.tolerance for point in study.curve]
        draw_curves(figure.subplots(), {"replication": curve}, study.tmr.tolerance)

    return Plot(
        "curve",
        f"What summed copies of the network, and TMR, do against single {study.fault_list.kind} faults.",
        draw,
        (6.5, 4),
    )


def _table(study: Replication) -> ReportTable:
    points = {f"{point.groups} summed": point for point in study.curve} | {"TMR": study.tmr}
    rows = [
        {
            "copies": name,
            "faults": point.faults,
            "critical": point.critical,
            "wrong decisions": point.wrong,
            "tolerance": percent(point.tolerance, 4),
        }
        for name, point in points.items()
    ]
    return ReportTable("Tolerance against replication", rows)


def _verdict(study: Replication) -> str:
    tried = f"every single {study.fault_list.kind} fault"
    if text := filter_text(study.fault_list):
        tried += f" ({text})"
    tried += f" on these {count(study.patterns, 'pattern')}"
    tmr = f"TMR leaves {count(study.tmr.critical, 'critical fault')}" if study.tmr.critical else "TMR takes 3"
    if study.countless or (study.minimum_groups or 0) > MAX_GROUPS:
        return f"No number of groups that could be built tolerates {tried}; {tmr}."
    if study.minimum_groups:
        return f"It takes {count(study.minimum_groups, 'group')} to tolerate {tried}; {tmr}."
    return f"No number of groups tolerates {tried}; {tmr}."


def _notes(study: Replication, replay: ReplayCommands) -> Iterator[str]:
    groups = study.minimum_groups
    if groups and groups > MAX_GROUPS:
        yield f"It would take about {groups:.2g} groups, and a design has at most {MAX_GROUPS:,}."
    if study.limiting_fault:
        tie = "" if groups or study.single_output_bias or study.countless else ", which sits exactly on a tie"
        yield f"The limit is {study.limiting_fault} on pattern {study.limiting_pattern}{tie}."
        yield f"Replay it: {replay.predict(study.fault_list.design, study.limiting_fault)}"


def _details(study: Replication) -> Iterator[str]:
    groups = study.minimum_groups
    yield f"Under TMR, the voter was run on the {count(study.voted, 'inference')} in which one copy decides wrongly."
    if study.essential_links:
        note = (
            f"Essential links into the outputs, whose loss changes a decision: {len(study.essential_links):,}"
        )
        if study.fault_list.kind == "stuck-value" and (not groups or groups >= 3):
            note += ", so by Phatak and Koren's theorem it takes at least 3 groups"
        yield f"{note}."


def replication_report(study: Replication, replay: ReplayCommands) -> Report:
    scope, leaves_out, scope_data = fault_scope(study.fault_list)
    data = {
        "curve": [asdict(point) for point in study.curve],
        "tmr": asdict(study.tmr),
        "voted": study.voted,
        "minimum_groups": study.minimum_groups,
        "limiting_fault": str(study.limiting_fault) if study.limiting_fault else None,
        "limiting_pattern": study.limiting_pattern,
        "essential_links": [str(link).removesuffix("=0") for link in study.essential_links],
        "kind": study.fault_list.kind,
        "patterns": study.patterns,
    }
    return Report(
        f"Redundancy for {study.fault_list.design.network.shape}",
        _verdict(study),
        data | scope_data,
        scope=scope,
        leaves_out=leaves_out,
        notes=list(_notes(study, replay)),
        details=list(_details(study)),
        tables=[_table(study)],
        plots=[replication_plot(study)],
    )
