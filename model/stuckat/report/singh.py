"""Singh, Chandra and Rai's figures and tables."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.studies.papers.singh import TABLE_2, Singh, Zeroed, claims
from stuckat.arrays import STATISTICS
from stuckat.report.content import COLOURS, Plot, Report, Table
from stuckat.report.papers import claims_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ERRORS = {"mse": "MSE", "mape": "MAPE (%)"}


def _per_network(number: int, function: str, networks: list[Zeroed]) -> Plot:
    caption = f"{function}: the error of each network with one weight stuck at zero"

    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        for name, style, colour in (("max", "s", COLOURS[1]), ("mean", "o", COLOURS[0])):
            values = [STATISTICS[name](n.errors["mse"]) for n in networks]
            ax.plot(
                [n.number for n in networks], values, style, color=colour, label=f"{name} over its weights"
            )
        ax.set(yscale="log", xlabel="network", ylabel="MSE", title=caption)
        ax.grid(axis="y", alpha=0.25)
        figure.legend(loc="outside lower center", ncols=2)

    return Plot(f"figure-{number}", caption, draw, (7, 3.8))


def _per_weight(number: int, rule: str, function: str, error: str, chosen: Zeroed) -> Plot:
    caption = f"{function}, {rule} network ({chosen.number}): the error with each weight stuck at zero"

    def draw(figure: "Figure") -> None:
        ax, parts = figure.subplots(), np.array([site.partition("[")[0] for site in chosen.sites])
        names = ("hidden weights", "hidden biases", "output weights", "output bias")
        for part, name, colour in zip(dict.fromkeys(parts), names, COLOURS, strict=False):
            ax.bar(
                np.flatnonzero(parts == part) + 1,
                chosen.errors[error][parts == part],
                color=colour,
                label=name,
            )
        ax.set(xlabel="weight", ylabel=_ERRORS[error], title=caption)
        figure.legend(loc="outside lower center", ncols=4)

    return Plot(f"figure-{number}", caption, draw, (7, 3.4))


def singh_report(result: Singh) -> Report:
    first = {key: result.chosen(*key)[0] for key in TABLE_2}
    plots = [
        _per_network(n, name, repeats[0]) for n, (name, repeats) in enumerate(result.experiments.items(), 2)
    ]
    plots += [
        _per_weight(n, *key, error, first[key]) for n, (error, key) in enumerate(product(_ERRORS, TABLE_2), 4)
    ]
    table_2: list[dict[str, Any]] = [
        {"rule": rule, "function": function, "error": error, "statistic": statistic, "paper": paper[error][n]}
        | {"measured": result.table_2(rule, function, error, statistic)}
        for error in _ERRORS
        for n, statistic in enumerate(STATISTICS)
        for (rule, function), paper in TABLE_2.items()
    ]
    rows = [
        (
            f"{cells[0]['statistic']} {_ERRORS[cells[0]['error']]}",
            *(f"{c['measured']:.3g} ({c['paper']:.3g})" for c in cells),
        )
        for cells in (table_2[n : n + len(TABLE_2)] for n in range(0, len(table_2), len(TABLE_2)))
    ]
    weights = [
        (*key, n.number, " ".join(n.prunable) or "none", " ".join(n.critical) or "none")
        for key, n in first.items()
    ]
    tables = [
        Table("Table 2: measured, with the paper's in brackets", ("", *map(" ".join, TABLE_2)), rows),
        Table(
            "Prunable and critical weights", ("rule", "function", "network", "prunable", "critical"), weights
        ),
    ]
    chosen = [
        {"rule": rule, "function": name, "network": n.number, "prunable": n.prunable, "critical": n.critical}
        for (rule, name), n in first.items()
    ]
    notes = [
        f"Table 2 is the median of {len(result.experiments['Fn1'])} repeats; the figures show the first."
    ]
    return claims_report(
        "Singh, Chandra and Rai, reproduced",
        claims(result),
        {"table_2": table_2, "chosen": chosen},
        tables,
        plots,
        notes,
    )
