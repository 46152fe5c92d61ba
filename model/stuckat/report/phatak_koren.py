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
from stuckat.report.content import COLOURS, Plot, Report, Table
from stuckat.report.papers import claims_report
from stuckat.report.replication import draw_curves

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _curves(name: str, caption: str, curves: Mapping[str, Sequence[float]], *studies: Replication) -> Plot:
    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        draw_curves(ax, curves, min(study.tmr.tolerance for study in studies))
        ax.set_title(caption)

    return Plot(name, caption, draw, (6.5, 4))


def _estimates(name: str, estimates: Estimates) -> Plot:
    caption = f"{estimates.of.benchmark.name}: estimates from a share of the links"

    def draw(figure: "Figure") -> None:
        shares, trials = (
            100 * np.array(list(estimates.trials)),
            100 * np.array(list(estimates.trials.values())),
        )
        near, far = figure.subplots(1, 2)
        for n in range(trials.shape[1]):
            estimate, low, high = trials[:, n].T
            beside, label = shares * 1.09 ** (n - 2), None if n else "a trial"
            near.plot(shares, estimate, ".", color=COLOURS[5], label=label)
            far.errorbar(
                beside,
                estimate,
                (estimate - low, high - estimate),
                fmt=".",
                color=COLOURS[5],
                linewidth=1,
                label=label,
            )
        near.plot(shares, trials[:, :, 0].mean(axis=1), "o-", color=COLOURS[0], label="mean of five")
        for ax, title in ((near, "estimates"), (far, "the same, with 95% intervals")):
            ax.axhline(100 * estimates.of.curve[0], color=COLOURS[1], linestyle="--", label="exhaustive")
            ax.set(
                xscale="log", xlabel="links tested (%)", ylabel="decisions that stay right (%)", title=title
            )
            ax.set_xticks(shares, [f"{share:g}" for share in shares])
        figure.legend(*near.get_legend_handles_labels(), loc="outside lower center", ncols=3)
        figure.suptitle(caption, fontsize="medium")

    return Plot(name, caption, draw, (9, 3.8))


def _plots(result: PhatakKoren) -> list[Plot]:
    sonar = {n.benchmark.hidden: n for n in reversed(result.of("Sonar", "backprop"))}
    first = {e.of.benchmark.problem: e for e in reversed(result.estimates)}
    fixed = [point.tolerance for point in result.on_rtl.replication.curve]
    plots = [
        _curves(
            "figure-2",
            "Sonar by backpropagation",
            {f"{h} hidden units": sonar[h].curve for h in (60, 42)},
            sonar[60].replication,
            sonar[42].replication,
        ),
        _estimates("figure-3", first["Two Spirals"]),
        _estimates("figure-4", first["Sonar"]),
    ]
    for nettalk in result.of("NETtalk")[:1]:
        curves = {"every fault": nettalk.curve, "1% of the links, as in the paper": result.nettalk_sampled}
        plots.append(_curves("figure-5", "NETtalk by cascade correlation", curves, nettalk.replication))
    return [
        *plots,
        _curves(
            "sonar-fixed-point",
            "Sonar, 42 hidden units",
            {"float": sonar[42].curve, "16 bits": fixed},
            sonar[42].replication,
            result.on_rtl.replication,
        ),
    ]


def _benchmark_table(result: PhatakKoren) -> Table:
    rows = []
    for benchmark, group in groupby(result.networks, key=lambda n: n.benchmark):
        nets = list(group)
        rows.append(
            (
                benchmark.name,
                f"{sum(bool(n.trained.converged) for n in nets)} of {len(nets)}",
                span((n.trained.network.parameters for n in nets), ",d"),
                span((n.curve[0] for n in nets), ".2%"),
                span(len(n.replication.essential_links) for n in nets),
                span((n.groups for n in nets if n.trained.converged), ",.0f"),
            )
        )
    return Table(
        "Benchmarks",
        (
            "networks",
            "converged",
            "parameters",
            "tolerance of one group",
            "essential links",
            "groups, if converged",
        ),
        rows,
    )


def phatak_koren_report(result: PhatakKoren) -> Report:
    networks = [
        {
            "benchmark": n.benchmark.name,
            "seed": n.seed,
            "converged": n.trained.converged,
            "accuracy": n.trained.accuracy,
            "essential_links": len(n.replication.essential_links),
            "minimum_groups": n.replication.minimum_groups,
            "limiting_fault": n.replication.limiting_fault and str(n.replication.limiting_fault),
            "limiting_pattern": n.replication.limiting_pattern,
        }
        for n in result.networks
    ]
    points = [asdict(point) | {"scheme": str(point.scheme)} for point in result.on_rtl.points]
    rtl_header = (
        "copies",
        "critical faults",
        "faults run",
        "of them critical",
        "wrong in the engine",
        "wrong on the RTL",
        "mismatches",
    )
    tables = [
        _benchmark_table(result),
        Table(
            f"On the RTL: 16-bit Sonar under {result.on_rtl.target}",
            rtl_header,
            [list(p.values()) for p in points],
        ),
        Table(
            "Networks",
            [key.replace("_", " ") for key in networks[0]],
            [list(n.values()) for n in networks],
            page_only=True,
        ),
    ]
    data = {
        "xor": result.xor,
        "networks": [row | {"curve": n.curve} for row, n in zip(networks, result.networks, strict=True)],
        "rtl": points,
        "left_out": list(result.left_out),
    }
    notes = [
        f"{name} was left out, since --data-dir has no copy: {source}."
        for name, source in result.left_out.items()
    ]
    agreed = all(p.mismatches == 0 and p.wrong_on_rtl == p.wrong_in_engine for p in result.on_rtl.points)
    return claims_report(
        "Phatak and Koren (1995), reproduced",
        claims(result),
        data,
        tables,
        _plots(result),
        notes,
        None if agreed else False,
    )
