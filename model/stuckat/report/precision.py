"""The report on fixed point against float."""

from dataclasses import replace
from typing import Any

from stuckat.analysis.quantizing.names import formats_of
from stuckat.analysis.quantizing.quantize import Quantized
from stuckat.analysis.studies.format_search import Narrowest
from stuckat.analysis.studies.precision import Precision, PrecisionPoint
from stuckat.report.content import Report, ReportTable, optional_percent, percentage_points
from stuckat.report.precision_plots import errors_plot, ranges_plot, sweep_plot
from stuckat.report.quantize import (
    accumulators_table,
    agreement_sentence,
    float_comparison_data,
    formats_table,
    layers_table,
    quantized_data,
    scaling_notes,
)


def _sweep_table(title: str, points: list[PrecisionPoint]) -> ReportTable:
    has_spare_bits = any(point.spare_bits for point in points)
    rows = [
        {
            "bits": point.bits,
            "spare bits": point.spare_bits if has_spare_bits else None,
            "table": point.table_size,
            "rounding": point.rounding,
            "accuracy": optional_percent(point.quantized.accuracy, 2),
            "agreement": optional_percent(point.quantized.agreement, 2),
            "RMS error": point.quantized.rms_error,
            "max error": point.quantized.max_error,
            "saturated": sum(point.quantized.saturated.values()),
            "faults": point.faults,
            "critical": point.critical,
            "fault MSE": point.fault_mse,
        }
        for point in points
    ]
    return ReportTable(title, rows).without_empty_columns()


def _point_data(point: PrecisionPoint) -> dict[str, Any]:
    data = {name: value for name, value in vars(point).items() if name != "quantized"}
    return data | quantized_data(point.quantized)


def _evidence(choice: Narrowest) -> tuple[str, list[str]]:
    """Where the loss was measured, as a sentence for the verdict and as notes."""
    points = round(choice.loss, 2)
    loss = percentage_points(points) if points > 0 else "nothing"
    patterns = len(choice.result.accumulators)
    if choice.held_out is None:
        return (
            f"They lose {loss} on the {patterns} patterns that chose them, which are too few to hold any out.",
            [f"On them, {agreement_sentence(choice.result)} Check the formats on other patterns."],
        )
    held_out = len(choice.held_out.accumulators)
    notes = [f"On the {held_out:,} held-out patterns: {agreement_sentence(choice.held_out)}"]
    if not choice.rejected:
        return (
            f"On the {held_out:,} patterns that were held out of the search, they lose {loss}.",
            notes,
        )
    notes.append(
        f"Narrower formats lost {choice.rejected[-1]:.2f} points there and were widened, so this figure is no "
        "independent check; try other patterns."
    )
    return f"They lose {loss} on {held_out:,} held-out patterns, after being widened to pass on them.", notes


def _quantize_options(result: Quantized) -> list[str]:
    """The options of `quantize` that give this network, with the narrowest accumulators."""
    network = result.network
    formats = {name: str(format) for name, format in formats_of(network).items()}
    formats |= {f"layer{k}.accumulator": width.narrowest for k, width in enumerate(result.accumulator_widths)}
    table_options = {f"--table-size={len(layer.table.values)}" for layer in network.layers if layer.table}
    format_options = [f"--format={name}={format}" for name, format in formats.items()]
    return [f"--rounding={network.rounding}", *table_options, *format_options]


def _narrowest_data(choice: Narrowest) -> dict[str, Any]:
    held_out = None
    if choice.held_out:
        held_out = quantized_data(choice.held_out) | {"patterns": len(choice.held_out.accumulators)}
    return quantized_data(choice.result) | {
        "loss": choice.loss,
        "held_out": held_out,
        "rejected_losses": choice.rejected,
        "quantize_options": _quantize_options(choice.result),
    }


def _stored_bits(result: Quantized) -> int:
    return sum(
        layer.weights.size * layer.weight_format.bits + layer.units * layer.bias_format.bits
        for layer in result.network.layers
    )


def _bolder_notes(study: Precision, chosen_bits: int) -> list[str]:
    """The search keeps a margin, so one word length for all may be smaller and yet pass on these rows."""
    passing = [point for point in study.points if point.loss <= study.max_loss]
    smallest = min(passing, key=lambda point: point.bits, default=None)
    if smallest is None or _stored_bits(smallest.quantized) >= chosen_bits:
        return []
    return [
        f"These formats keep a margin for other patterns. Words of {smallest.bits} bits also pass on these ones; "
        "--verbose shows each word length."
    ]


def precision_report(study: Precision) -> Report:
    error_split = [{"bits": bits, **error_of} for bits, error_of in study.errors.items()]
    tables = [
        _sweep_table("Sweep, on all the patterns", study.points),
        _sweep_table("Spare integer bits in the weights and biases", study.spare),
        ReportTable("RMS output error by source", error_split),
    ]
    goal = f"a loss of {study.max_loss:g} points in {study.measure}"
    verdict = f"No formats stay within {goal}."
    notes: list[str] = []
    details = []
    if study.choice:
        best = study.choice.result
        evidence, notes = _evidence(study.choice)
        stored_bits = _stored_bits(best)
        notes += [*_bolder_notes(study, stored_bits), *scaling_notes(best.network)]
        verdict = (
            f"Within {goal}, the weights and biases fit in {stored_bits:,} bits: "
            f"{stored_bits / best.network.parameters:.1f} each on average. {evidence}"
        )
        formats = replace(formats_table(best, "The narrowest formats"), before_plots=True)
        tables = [formats, *tables, accumulators_table(best)]
        details.append(
            "The narrowest accumulators change no result on DATA, but other patterns and faults may wrap them, "
            f"so -o keeps the full ones. To have them, give quantize: {' '.join(_quantize_options(best))}"
        )
    data = {
        "sweep": list(map(_point_data, study.points)),
        "spare_bits": list(map(_point_data, study.spare)),
        "error_split": error_split,
        "measure": study.measure,
        "max_loss": study.max_loss,
        "narrowest": _narrowest_data(study.choice) if study.choice else None,
    }
    title = f"Precision of {study.points[0].quantized.network.shape}"
    passed = None if study.choice else False
    plots = [sweep_plot(study), errors_plot(study), ranges_plot(study)]
    return Report(title, verdict, data, passed, notes=notes, details=details, tables=tables, plots=plots)


def float_comparison_report(result: Quantized) -> Report:
    patterns = len(result.accumulators)
    return Report(
        f"Precision of {result.network.shape}",
        f"Against float, on {patterns:,} patterns: {agreement_sentence(result)}",
        float_comparison_data(result) | {"patterns": patterns},
        tables=[layers_table(result.network), accumulators_table(result)],
    )
