"""Singh, Chandra and Rai's figures and tables."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.studies.papers.singh import TABLE_2, Singh, ZeroedNetwork, claims
from stuckat.arrays import STATISTICS
from stuckat.report.content import COLOURS, Plot, Report, ReportTable
from stuckat.report.papers import claims_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ERROR_LABELS = {"mse": "MSE", "mape": "MAPE (%)"}


def _networks_plot(number: int, function: str, networks: list[ZeroedNetwork]) -> Plot:
    caption = f"{function}: the error of each network with one weight stuck at zero"

    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        numbers = [network.number for network in networks]
        for name, marker, colour in (("max", "s", COLOURS[1]), ("mean", "o", COLOURS[0])):
            errors = [STATISTICS[name](network.errors["mse"]) for network in networks]
            ax.plot(numbers, errors, marker, color=colour, label=f"{name} over its weights")
        ax.set(yscale="log", xlabel="network", ylabel="MSE", title=caption)
        ax.grid(axis="y", alpha=0.25)
        figure.legend(loc="outside lower center", ncols=2)

    return Plot(f"figure-{number}", caption, draw, (7, 3.8))


def _weights_plot(number: int, rule: str, function: str, error: str, network: ZeroedNetwork) -> Plot:
    caption = f"{function}, {rule} network ({network.number}): the error with each weight stuck at zero"

    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        parts = np.array([site.partition("[")[0] for site in network.sites])
        names = ("hidden weights", "hidden biases", "output weights", "output bias")
        for part, name, colour in zip(dict.fromkeys(parts), names, COLOURS, strict=False):
            sites = np.flatnonzero(parts == part)
            ax.bar(sites + 1, network.errors[error][sites], color=colour, label=name)
        ax.set(xlabel="weight", ylabel=_ERROR_LABELS[error], title=caption)
        figure.legend(loc="outside lower center", ncols=4)

    return Plot(f"figure-{number}", caption, draw, (7, 3.4))


def _table_2(result: Singh) -> tuple[ReportTable, list[dict[str, Any]]]:
    """As a table, and as JSON with an entry for each cell."""
    rows = []
    entries = []
    for error, (n, statistic) in product(_ERROR_LABELS, enumerate(STATISTICS)):
        row = {"": f"{statistic} {_ERROR_LABELS[error]}"}
        for (rule, function), published in TABLE_2.items():
            paper = published[error][n]
            measured = result.table_2(rule, function, error, statistic)
            row[f"{rule} {function}"] = f"{measured:.3g} ({paper:.3g})"
            place = {"rule": rule, "function": function, "error": error, "statistic": statistic}
            entries.append({**place, "paper": paper, "measured": measured})
        rows.append(row)
    return ReportTable("Table 2: measured, with the paper's in brackets", rows), entries


def singh_report(result: Singh) -> Report:
    """The plots are numbered as the paper's figures, and show the first repeat."""
    chosen = {(rule, function): result.chosen(rule, function)[0] for rule, function in TABLE_2}
    plots = []
    for number, (function, repeats) in enumerate(result.experiments.items(), start=2):
        plots.append(_networks_plot(number, function, repeats[0]))
    for number, (error, (rule, function)) in enumerate(product(_ERROR_LABELS, TABLE_2), start=4):
        plots.append(_weights_plot(number, rule, function, error, chosen[rule, function]))

    weight_rows = []
    weight_data = []
    for (rule, function), network in chosen.items():
        place = {"rule": rule, "function": function, "network": network.number}
        weights = {"prunable": network.prunable, "critical": network.critical}
        weight_data.append({**place, **weights})
        weight_rows.append({**place, **{name: " ".join(sites) or "none" for name, sites in weights.items()}})
    table_2, table_2_data = _table_2(result)
    tables = [table_2, ReportTable("Prunable and critical weights", weight_rows)]
    data = {"table_2": table_2_data, "chosen": weight_data}
    note = f"Table 2 is the median of {len(result.experiments['Fn1'])} repeats; the figures show the first."
    return claims_report("Singh, Chandra and Rai, reproduced", claims(result), data, tables, plots, [note])
