"""Plots of fixed point against float."""

import math
from collections import defaultdict
from collections.abc import Callable
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.studies.precision import Precision, PrecisionPoint
from stuckat.analysis.studies.rounding_errors import SOURCES
from stuckat.report.content import COLOURS, MARKERS, Plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The sweep has a panel for each of these that is not None.
_MEASURES: dict[str, Callable[[PrecisionPoint], float | None]] = {
    "accuracy (%)": lambda point: point.quantized.accuracy and 100 * point.quantized.accuracy,
    "agreement with float (%)": lambda point: point.quantized.agreement and 100 * point.quantized.agreement,
    "RMS output error": lambda point: point.quantized.rms_error,
    "critical stuck bits": lambda point: point.critical,
    "mean MSE of a stuck bit": lambda point: point.fault_mse,
}


def _series(points: list[PrecisionPoint]) -> dict[str, list[PrecisionPoint]]:
    """The points of each table size and rounding, by their name in the legend."""
    series = defaultdict(list)
    for point in points:
        table = f"table {point.table_size}" if point.table_size else None
        series[", ".join(filter(None, [table, point.rounding]))].append(point)
    return series


def sweep_plot(study: Precision) -> Plot:
    panels = {label: measure for label, measure in _MEASURES.items() if measure(study.points[0]) is not None}
    panel_rows = math.ceil(len(panels) / 2)

    def draw(figure: "Figure") -> None:
        series = _series(study.points)
        axes = figure.subplots(panel_rows, 2, squeeze=False).reshape(-1)
        for ax, (label, measure) in zip(axes, panels.items(), strict=False):
            for name, colour, marker in zip(series, cycle(COLOURS[:4]), cycle(MARKERS[:5])):
                bits = [point.bits for point in series[name]]
                values = [measure(point) for point in series[name]]
                ax.plot(bits, values, marker=marker, markersize=4, color=colour, label=name)
            ax.set(xlabel="word length (bits)", ylabel=label, xticks=list(study.errors))
            if label.startswith("accuracy"):
                float_accuracy = 100 * (study.points[0].quantized.float_accuracy or 0)
                ax.axhline(float_accuracy, color="black", linestyle="--", linewidth=1, label="float")
            if label.startswith("RMS") and any(map(measure, study.points)):
                ax.set_yscale("log")
        for ax in axes[len(panels) :]:
            ax.remove()
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)

    return Plot("sweep", "Each setting against the word length.", draw, (8, 3 * panel_rows + 0.4))


def errors_plot(study: Precision) -> Plot:
    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        bits = list(study.errors)
        for source, colour, marker in zip(SOURCES, COLOURS, MARKERS, strict=False):
            errors = [error_of[source] for error_of in study.errors.values()]
            if any(errors):
                nonzero = [error or np.nan for error in errors]
                ax.semilogy(bits, nonzero, marker=marker, color=colour, label=source)
                ax.legend(title="the only thing rounded")
        ax.set(xlabel="word length (bits)", ylabel="RMS output error", xticks=bits)

    return Plot("errors", "The output error that each kind of rounding gives alone.", draw, (6.5, 3.6))


def ranges_plot(study: Precision) -> Plot:
    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        rows = np.arange(len(study.ranges))
        log_steps = [-values.format.frac for values in study.ranges]
        octaves = [values.format.bits - 1 for values in study.ranges]
        magnitudes = np.array([(values.low, values.high, values.largest) for values in study.ranges])
        low, high, largest = np.log2(np.where(magnitudes == 0, np.nan, magnitudes)).T
        ax.barh(rows, octaves, left=log_steps, color="#D9D9D9", label="the format: its step to its limit")
        ax.hlines(rows, low, high, color=COLOURS[0], linewidth=4, label="98% of the nonzero values")
        ax.plot(largest, rows, "D", color=COLOURS[1], markersize=4, label="the largest")
        ax.set_yticks(rows, [f"{values.name}  {values.format}" for values in study.ranges])
        ax.use_sticky_edges = False
        ax.set(xlabel="log2 of the magnitude", ylim=(len(rows) - 0.4, -0.6))
        figure.legend(loc="outside lower center", ncols=3)

    height = 1.3 + 0.27 * min(len(study.ranges), 120)
    return Plot("ranges", "Each layer's values against its format.", draw, (8, height))
