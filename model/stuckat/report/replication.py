"""The report on tolerance against replication."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.studies.replication import Replication
from stuckat.report.content import COLOURS, MARKERS, Plot, Report, Table, count, percent
from stuckat.report.replay import Source
from stuckat.report.scope import fault_scope, filter_text
from stuckat.spec.redundancy.scheme import MAX_GROUPS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_curves(ax: "Axes", curves: Mapping[str, Sequence[float]], tmr: float) -> None:
    """Tolerance against groups from 1, with a decade for each further nine and a line of its own for 100%."""
    shortfalls = [1 - value for curve in (*curves.values(), [tmr]) for value in curve if value < 1] or [1e-3]
    first, last = int(np.floor(-np.log10(max(shortfalls)))), int(np.ceil(-np.log10(min(shortfalls))))
    complete = last + max(0.15 * (last - first), 0.3)
    for (name, curve), colour, marker in zip(curves.items(), cycle(COLOURS), cycle(MARKERS), strict=False):
        nines = [complete if value == 1 else -np.log10(1 - value) for value in curve]
        ax.plot(range(1, len(curve) + 1), nines, marker=marker, markersize=5, color=colour, label=name)
    ax.axhline(complete, color="grey", linewidth=0.8, linestyle=":")
    ax.plot(
        [3], [complete if tmr == 1 else -np.log10(1 - tmr)], "*", color="black", markersize=13, label="TMR"
    )
    ticks = range(first, last + 1)
    ax.set_yticks(
        [*ticks, complete], [*(f"{100 - 100 * 10.0**-n:.{max(n - 2, 0)}f}%" for n in ticks), "100%"]
    )
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="groups (copies of the network)", ylabel="decisions that stay right")
    ax.grid(axis="y", alpha=0.25)
    ax.legend(loc="lower right")


def replication_report(study: Replication, source: Source) -> Report:
    design, kind, least = study.fault_list.design, study.fault_list.kind, study.minimum_groups
    filtered = f" ({text})" if (text := filter_text(study.fault_list)) else ""
    tried = f"every single {kind} fault{filtered} on these {count(study.patterns, 'pattern')}"
    verdict = (
        f"It takes {count(least, 'group')} to tolerate {tried}"
        if least
        else f"No number of groups tolerates {tried}"
    )
    is_too_many = (least or 0) > MAX_GROUPS
    if study.countless or is_too_many:
        verdict = f"No number of groups that could be built tolerates {tried}"
    tmr = f"TMR leaves {count(study.tmr.critical, 'critical fault')}" if study.tmr.critical else "TMR takes 3"
    scope, about = fault_scope(study.fault_list)
    notes = [
        f"Under TMR, the voter was run on the {count(study.voted, 'inference')} in which one copy decides wrongly."
    ]
    if is_too_many:
        notes.append(f"It would take about {least:.2g} groups, and a design has at most {MAX_GROUPS:,}.")
    if study.limiting_fault:
        tie = "" if least or study.single_output_bias or study.countless else ", which sits exactly on a tie"
        notes.append(f"The limit is {study.limiting_fault} on pattern {study.limiting_pattern}{tie}.")
        notes.append(f"Replay it: {source.predict(design, study.limiting_fault)}")
    if study.essential_links:
        bound = ""
        if kind == "stuck-value" and (least or 3) >= 3:
            bound = ", so by Phatak and Koren's theorem it takes at least 3 groups"
        notes.append(
            f"Essential links into the outputs, whose loss changes a decision: {len(study.essential_links):,}{bound}."
        )
    points = [(f"{p.groups} summed", p) for p in study.curve] + [("TMR", study.tmr)]
    rows = [(name, p.faults, p.critical, p.wrong, percent(p.tolerance, 4)) for name, p in points]
    data = {
        "curve": [asdict(point) for point in study.curve],
        "tmr": asdict(study.tmr),
        "voted": study.voted,
        "minimum_groups": least,
        "limiting_fault": study.limiting_fault and str(study.limiting_fault),
        "limiting_pattern": study.limiting_pattern,
        "essential_links": [str(link).removesuffix("=0") for link in study.essential_links],
        "kind": kind,
        "patterns": study.patterns,
    }
    curves = {"replication": [point.tolerance for point in study.curve]}
    plot = Plot(
        "curve",
        f"Tolerance of {kind} faults against replication.",
        lambda f: draw_curves(f.subplots(), curves, study.tmr.tolerance),
        (6.5, 4),
    )
    table = Table(
        "Tolerance against replication",
        ("copies", "faults", "critical", "wrong decisions", "tolerance"),
        rows,
    )
    return Report(
        f"Redundancy for {design.network.shape}",
        f"{verdict}; {tmr}.",
        data | about,
        scope=scope,
        notes=notes,
        tables=[table],
        plots=[plot],
    )
