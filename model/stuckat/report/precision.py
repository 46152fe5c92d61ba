"""The report on fixed point against float."""

from collections.abc import Callable
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.quantizing.names import formats_of
from stuckat.analysis.quantizing.quantize import Quantized
from stuckat.analysis.studies.format_search import Narrowest
from stuckat.analysis.studies.precision import Point, Precision
from stuckat.analysis.studies.rounding_errors import SOURCES
from stuckat.report.content import COLOURS, MARKERS, Plot, Report, Table, percent, without_empty_columns
from stuckat.report.networks import (
    accumulators_table,
    agreement_sentence,
    comparison_data,
    formats_table,
    layers_table,
    quantized_data,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _share(value: float | None, digits: int = 2) -> str | None:
    return None if value is None else percent(value, digits)


def _sweep_table(title: str, points: list[Point]) -> Table:
    spare = any(point.spare_bits for point in points)
    header = (
        "bits",
        "spare bits",
        "table",
        "rounding",
        "accuracy",
        "agreement",
        "RMS error",
        "max error",
        "saturated",
        "faults",
        "critical",
        "tolerance",
        "fault MSE",
    )
    rows = [
        (
            *(p.bits, p.spare_bits if spare else None, p.table_size, p.rounding),
            *(_share(q.accuracy), _share(q.agreement), q.rms_error, q.max_error, sum(q.saturated.values())),
            *(p.faults, p.critical, _share(p.tolerance, 4), p.fault_mse),
        )
        for p, q in ((point, point.quantized) for point in points)
    ]
    return without_empty_columns(title, header, rows)


def _sweep_plot(study: Precision) -> Plot:
    panels: dict[str, Callable[[Point], float | None]] = {
        "accuracy (%)": lambda p: p.quantized.accuracy and 100 * p.quantized.accuracy,
        "agreement with float (%)": lambda p: p.quantized.agreement and 100 * p.quantized.agreement,
        "RMS output error": lambda p: p.quantized.rms_error,
        "critical stuck bits": lambda p: p.critical,
        "mean MSE of a stuck bit": lambda p: p.fault_mse,
    }
    shown = {label: value for label, value in panels.items() if value(study.points[0]) is not None}

    def draw(figure: "Figure") -> None:
        series: dict[str, list[Point]] = {}
        for point in study.points:
            name = ", ".join(
                filter(None, [(point.table_size and f"table {point.table_size}") or "", point.rounding or ""])
            )
            series.setdefault(name, []).append(point)
        axes = figure.subplots(-(-len(shown) // 2), 2, squeeze=False).reshape(-1)
        for ax, (label, value) in zip(axes, shown.items(), strict=False):
            for (name, points), colour, marker in zip(
                series.items(), cycle(COLOURS[:4]), cycle(MARKERS[:5]), strict=False
            ):
                ax.plot(
                    [p.bits for p in points],
                    list(map(value, points)),
                    marker=marker,
                    markersize=4,
                    color=colour,
                    label=name,
                )
            ax.set(xlabel="word length (bits)", ylabel=label, xticks=list(study.errors))
            if label.startswith("accuracy"):
                in_float = 100 * (study.points[0].quantized.float_accuracy or 0)
                ax.axhline(in_float, color="black", linestyle="--", linewidth=1, label="float")
            if label.startswith("RMS") and any(map(value, study.points)):
                ax.set_yscale("log")
        for ax in axes[len(shown) :]:
            ax.remove()
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)

    return Plot("sweep", "Each setting against the word length.", draw, (8, 3 * -(-len(shown) // 2) + 0.4))


def _errors_plot(study: Precision) -> Plot:
    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        for source, colour, marker in zip(SOURCES, COLOURS, MARKERS, strict=False):
            if any(errors := [split[source] for split in study.errors.values()]):
                ax.semilogy(
                    list(study.errors),
                    [error or np.nan for error in errors],
                    marker=marker,
                    color=colour,
                    label=source,
                )
                ax.legend(title="the only thing rounded")
        ax.set(xlabel="word length (bits)", ylabel="RMS output error", xticks=list(study.errors))

    return Plot("errors", "The output error that each kind of rounding gives alone.", draw, (6.5, 3.6))


def _ranges_plot(study: Precision) -> Plot:
    def draw(figure: "Figure") -> None:
        ax, rows = figure.subplots(), np.arange(len(study.ranges))
        step, bits = np.array([(-r.format.frac, r.format.bits - 1) for r in study.ranges]).T
        low, high, largest = np.log2(
            [[value or np.nan for value in (r.low, r.high, r.largest)] for r in study.ranges]
        ).T
        ax.barh(rows, bits, left=step, color="#D9D9D9", label="the format: its step to its limit")
        ax.hlines(rows, low, high, color=COLOURS[0], linewidth=4, label="98% of the nonzero values")
        ax.plot(largest, rows, "D", color=COLOURS[1], markersize=4, label="the largest")
        ax.set_yticks(rows, [f"{r.name}  {r.format}" for r in study.ranges])
        ax.use_sticky_edges = False
        ax.set(xlabel="log2 of the magnitude", ylim=(len(rows) - 0.4, -0.6))
        figure.legend(loc="outside lower center", ncols=3)

    return Plot(
        "ranges",
        "Each layer's values against its format.",
        draw,
        (8, 1.3 + 0.27 * min(len(study.ranges), 120)),
    )


def _point_data(point: Point) -> dict[str, Any]:
    return {name: value for name, value in vars(point).items() if name != "quantized"} | quantized_data(
        point.quantized
    )


def _evidence(study: Precision, choice: Narrowest) -> tuple[str, list[str]]:
    """Where the loss was measured, as a sentence for the verdict and as notes."""
    lost, patterns = f"{round(choice.loss, 2) + 0:g} points", len(choice.result.accumulators)
    if choice.held_out is None:
        return (
            f"They lose {lost} on the {patterns} patterns that chose them, which are too few to hold any out.",
            [f"On them, {agreement_sentence(choice.result)} Check the formats on other patterns."],
        )
    held = len(choice.held_out.accumulators)
    notes = [f"On the {held:,} held-out patterns: {agreement_sentence(choice.held_out)}"]
    if not choice.rejected:
        return f"They lose {lost} on {held:,} of the {patterns:,} patterns, held out of the search.", notes
    notes.append(
        f"Narrower formats lost {choice.rejected[-1]:.2f} points there and were widened, so this figure is no "
        "independent check; try other patterns."
    )
    return f"They lose {lost} on {held:,} held-out patterns, after being widened to pass on them.", notes


def _quantize_options(result: Quantized) -> list[str]:
    """Those that give this network, with the narrowest accumulators."""
    network = result.network
    formats = {name: str(format) for name, format in formats_of(network).items()}
    formats |= {f"layer{k}.accumulator": w.narrowest for k, w in enumerate(result.accumulator_widths)}
    sizes = {f"--table-size={len(layer.table.values)}" for layer in network.layers if layer.table}
    return [
        f"--rounding={network.rounding}",
        *sizes,
        *(f"--format={name}={f}" for name, f in formats.items()),
    ]


def _narrowest_data(choice: Narrowest) -> dict[str, Any]:
    held_out = choice.held_out and quantized_data(choice.held_out) | {
        "patterns": len(choice.held_out.accumulators)
    }
    return quantized_data(choice.result) | {
        "loss": choice.loss,
        "held_out": held_out,
        "rejected_losses": choice.rejected,
        "quantize_options": _quantize_options(choice.result),
    }


def precision_report(study: Precision) -> Report:
    best, goal = study.narrowest, f"a loss of {study.max_loss:g} points in {study.measure}"
    tables = [
        _sweep_table("Sweep, on all the patterns", study.points),
        _sweep_table("Spare integer bits in the weights and biases", study.spare),
        Table(
            "RMS output error by source",
            ("bits", *SOURCES),
            [(bits, *split.values()) for bits, split in study.errors.items()],
        ),
    ]
    verdict, notes = f"No formats stay within {goal}.", list[str]()
    if best and study.choice:
        evidence, notes = _evidence(study, study.choice)
        layers = best.network.layers
        stored = sum(n.weights.size * n.weight_format.bits + n.units * n.bias_format.bits for n in layers)
        verdict = (
            f"Within {goal}, the weights and biases fit in {stored:,} bits: "
            f"{stored / best.network.parameters:.1f} each on average. {evidence}"
        )
        tables += [formats_table(best, "The narrowest formats"), accumulators_table(best)]
        notes.append(
            "The narrowest accumulators change no result on DATA, but other patterns and faults may wrap them, "
            f"so -o keeps the full ones. To have them, give quantize: {' '.join(_quantize_options(best))}"
        )
    data = {
        "sweep": list(map(_point_data, study.points)),
        "spare_bits": list(map(_point_data, study.spare)),
        "error_split": [{"bits": bits, **split} for bits, split in study.errors.items()],
        "measure": study.measure,
        "max_loss": study.max_loss,
        "narrowest": study.choice and _narrowest_data(study.choice),
    }
    title, plots = (
        f"Precision of {study.points[0].quantized.network.shape}",
        [_sweep_plot(study), _errors_plot(study), _ranges_plot(study)],
    )
    return Report(title, verdict, data, None if best else False, notes=notes, tables=tables, plots=plots)


def float_comparison_report(result: Quantized) -> Report:
    patterns = len(result.accumulators)
    return Report(
        f"Precision of {result.network.shape}",
        f"Against float, on {patterns:,} patterns: {agreement_sentence(result)}",
        comparison_data(result) | {"patterns": patterns},
        tables=[layers_table(result.network), accumulators_table(result)],
    )
