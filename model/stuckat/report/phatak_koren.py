"""Phatak and Koren's figures and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.studies.papers.claims import span
from stuckat.analysis.studies.papers.phatak_koren import Estimates, PhatakKoren
from stuckat.analysis.studies.papers.phatak_koren_claims import claims
from stuckat.analysis.studies.replication import Replication
from stuckat.report.content import COLOURS, Plot, Report, ReportTable, attributes
from stuckat.report.papers import claims_report
from stuckat.report.replication import draw_curves

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _curves_plot(
    name: str, caption: str, curves: Mapping[str, Sequence[float]], *studies: Replication
) -> Plot:
    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        draw_curves(ax, curves, min(study.tmr.tolerance for study in studies))
        ax.set_title(caption)

    return Plot(name, caption, draw, (6.5, 4))


def _estimates_plot(name: str, estimates: Estimates) -> Plot:
    caption = f"{estimates.of.benchmark.name}: estimates from a share of the links"

    def draw(figure: "Figure") -> None:
        shares = 100 * np.array(list(estimates.trials))
        means, lows, highs = 100 * np.array(list(estimates.trials.values())).T  # each is [trial, share]
        left, right = figure.subplots(1, 2)
        for trial, (mean, low, high) in enumerate(zip(means, lows, highs, strict=True)):
            label = "a trial" if trial == 0 else None
            left.plot(shares, mean, ".", color=COLOURS[5], label=label)
            shifted = shares * 1.09 ** (trial - 2)  # so that the five bars stand side by side
            errors = (mean - low, high - mean)
            right.errorbar(shifted, mean, errors, fmt=".", color=COLOURS[5], linewidth=1, label=label)
        left.plot(shares, means.mean(axis=0), "o-", color=COLOURS[0], label="mean of five")
        for ax, title in ((left, "estimates"), (right, "the same, with 95% intervals")):
            ax.axhline(100 * estimates.of.curve[0], color=COLOURS[1], linestyle="--", label="exhaustive")
            ax.set(
                xscale="log", xlabel="links tested (%)", ylabel="decisions that stay right (%)", title=title
            )
            ax.set_xticks(shares, [f"{share:g}" for share in shares])
        figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3)
        figure.suptitle(caption, fontsize="medium")

    return Plot(name, caption, draw, (9, 3.8))


def _plots(result: PhatakKoren) -> list[Plot]:
    """Each figure shows the first network of its benchmark."""
    sonar = {net.benchmark.hidden: net for net in reversed(result.of("Sonar", "backprop"))}
    estimates = {entry.of.benchmark.problem: entry for entry in reversed(result.estimates)}
    curves = {f"{hidden} hidden units": sonar[hidden].curve for hidden in (60, 42)}
    plots = [
        _curves_plot(
            "figure-2", "Sonar by backpropagation", curves, sonar[60].replication, sonar[42].replication
        ),
        _estimates_plot("figure-3", estimates["Two Spirals"]),
        _estimates_plot("figure-4", estimates["Sonar"]),
    ]
    if nettalks := result.of("NETtalk"):
        nettalk = nettalks[0]
        curves = {"every fault": nettalk.curve, "1% of the links, as in the paper": result.nettalk_sampled}
        plots.append(_curves_plot("figure-5", "NETtalk by cascade correlation", curves, nettalk.replication))
    fixed = result.on_rtl.replication
    curves = {"float": sonar[42].curve, "16 bits": [point.tolerance for point in fixed.curve]}
    plots.append(
        _curves_plot("sonar-fixed-point", "Sonar, 42 hidden units", curves, sonar[42].replication, fixed)
    )
    return plots


def _benchmark_table(result: PhatakKoren) -> ReportTable:
    rows = []
    for benchmark, group in groupby(result.networks, key=lambda net: net.benchmark):
        nets = list(group)
        converged = [net for net in nets if net.trained.converged]
        row = {
            "networks": benchmark.name,
            "converged": f"{len(converged)} of {len(nets)}",
            "parameters": span((net.trained.network.parameters for net in nets), ",d"),
            "tolerance of one group": span((net.curve[0] for net in nets), ".2%"),
            "essential links": span(len(net.replication.essential_links) for net in nets),
            "groups, if converged": span((net.groups for net in converged), ",.0f"),
        }
        rows.append(row)
    return ReportTable("Benchmarks", rows)


def _rtl_table(result: PhatakKoren) -> ReportTable:
    rows = [
        {
            "copies": str(point.scheme),
            "critical faults": point.critical,
            "faults run": point.faults,
            "of them critical": point.critical_run,
            "wrong in the engine": point.wrong_in_engine,
            "wrong on the RTL": point.wrong_on_rtl,
            "mismatches": point.mismatches,
        }
        for point in result.on_rtl.points
    ]
    return ReportTable(f"On the RTL: 16-bit Sonar under {result.on_rtl.target}", rows)


def phatak_koren_report(result: PhatakKoren) -> Report:
    networks = [
        {
            "benchmark": net.benchmark.name,
            "seed": net.seed,
            **attributes(net.trained, "converged", "accuracy"),
            "essential_links": len(net.replication.essential_links),
            "minimum_groups": net.replication.minimum_groups,
            "limiting_fault": net.replication.limiting_fault and str(net.replication.limiting_fault),
            "limiting_pattern": net.replication.limiting_pattern,
        }
        for net in result.networks
    ]
    rows = [{key.replace("_", " "): value for key, value in network.items()} for network in networks]
    tables = [_benchmark_table(result), _rtl_table(result), ReportTable("Networks", rows, page_only=True)]
    points = result.on_rtl.points
    data = {
        "xor": result.xor,
        "networks": [row | {"curve": net.curve} for row, net in zip(networks, result.networks, strict=True)],
        "rtl": [asdict(point) | {"scheme": str(point.scheme)} for point in points],
        "left_out": list(result.left_out),
    }
    notes = [
        f"{name} was left out, since --data-dir has no copy: {source}."
        for name, source in result.left_out.items()
    ]
    rtl_agrees = all(
        point.mismatches == 0 and point.wrong_on_rtl == point.wrong_in_engine for point in points
    )
    passed = None if rtl_agrees else False
    title = "Phatak and Koren (1995), reproduced"
    return claims_report(title, claims(result), data, tables, _plots(result), notes, passed)
