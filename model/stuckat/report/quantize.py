"""The reports on importing and on quantising a network, with its layers and formats."""

from dataclasses import asdict, replace
from typing import Any

from stuckat.analysis.quantizing.names import formats_of
from stuckat.analysis.quantizing.quantize import Quantized
from stuckat.report.content import Report, ReportTable, attributes, count, percent
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.rounding import Overflow
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.networks.network import Network


def _stage_text(network: FixedNetwork, k: int) -> str:
    layer = network.layers[k]
    if layer.thresholds:
        return count(layer.thresholds.values.shape[1], "threshold")
    steps = []
    if scale := layer.scale:
        is_per_unit = max(len(scale.multiplier), len(scale.shift), len(scale.offset)) > 1
        steps.append(f"scale{' per unit' if is_per_unit else ''} ({scale.rounding})")
    if layer.table:
        steps.append(f"table of {len(layer.table.values)}")
    return ", ".join(steps) or f"shift ({network.rounding}, {network.overflow})"


def _layers_data(network: FixedNetwork) -> list[dict[str, Any]]:
    return [
        {
            "weights": str(layer.weight_format),
            "biases": str(layer.bias_format),
            "accumulator_bits": network.accumulator_bits(k),
            "stage": _stage_text(network, k),
            "outputs": str(layer.output_format),
        }
        for k, layer in enumerate(network.layers)
    ]


def _short_format(format: Format) -> str:
    """With its scale cut to three digits."""
    return str(replace(format, scale=float(f"{format.scale:.3g}")))


def layers_table(network: FixedNetwork) -> ReportTable:
    rows = [
        {
            "layer": k,
            "weights": _short_format(layer.weight_format),
            "biases": _short_format(layer.bias_format),
            "accumulator bits": network.accumulator_bits(k),
            "stage": _stage_text(network, k),
            "outputs": _short_format(layer.output_format),
        }
        for k, layer in enumerate(network.layers)
    ]
    return ReportTable(f"Layers, on inputs in {_short_format(network.input_format)}", rows)


def scaling_notes(network: Network) -> list[str]:
    note = "Its input scaling is applied on the host, so the hardware and the input's format take the scaled values."
    return [note] if network.scaling else []


def import_report(network: Network) -> Report:
    data = {
        **attributes(network, "shape", "inputs", "outputs", "parameters"),
        **attributes(network, "decision", "decision_is_guess", "labels"),
        "activations": [layer.activation for layer in network.layers],
    }
    stages = ", ".join(
        "thresholds" if isinstance(layer, FixedLayer) and layer.thresholds else layer.activation
        for layer in network.layers
    )
    guess = ", which is a guess" if network.decision_is_guess else ""
    verdict = f"Imported a {network.shape} network ({stages}) with the decision '{network.decision}'{guess}."
    tables = []
    if isinstance(network, FixedNetwork):
        data |= {"input_format": str(network.input_format), "layers": _layers_data(network)}
        tables.append(layers_table(network))
    return Report("Import", verdict, data, notes=scaling_notes(network), tables=tables)


def agreement_sentence(result: Quantized) -> str:
    parts = [f"outputs are within {result.max_error:.3g} of float (RMS {result.rms_error:.3g})"]
    if result.agreement is not None:
        parts.insert(0, f"{percent(result.agreement, 2)} of patterns are decided as in float")
    if result.accuracy is not None:
        parts.append(
            f"accuracy is {percent(result.accuracy, 2)} against {percent(result.float_accuracy, 2)} in float"
        )
    return f"{'; '.join(parts)}."


def formats_table(result: Quantized, title: str = "Formats") -> ReportTable:
    overflowed = "wrapped" if result.network.input_overflow is Overflow.WRAP else "saturated"
    rows = [
        {
            "values": name,
            "format": str(format),
            "range": f"{format.real(format.min):g} to {format.real(format.max):g}",
            overflowed: result.saturated[name],
        }
        for name, format in formats_of(result.network).items()
    ]
    return ReportTable(title, rows)


def accumulators_table(result: Quantized) -> ReportTable:
    rows = [
        {
            "layer": k,
            "format": f"s{width.bits}/{width.frac}",
            "bits for any contents": width.any_contents,
            "bits for DATA": width.needed,
            "sums that wrap": width.wraps,
        }
        for k, width in enumerate(result.accumulator_widths)
    ]
    return ReportTable("Accumulators", rows)


def float_comparison_data(result: Quantized) -> dict[str, Any]:
    return {
        **attributes(result, "agreement", "float_accuracy", "accuracy", "rms_error", "max_error"),
        "formats": {name: str(format) for name, format in formats_of(result.network).items()},
        "accumulator_widths": list(map(asdict, result.accumulator_widths)),
    }


def quantized_data(result: Quantized) -> dict[str, Any]:
    saturation = {"saturated": sum(result.saturated.values()), "saturated_by_format": result.saturated}
    return float_comparison_data(result) | saturation


def quantize_report(result: Quantized) -> Report:
    tables = [formats_table(result), accumulators_table(result)]
    return Report(
        "Quantisation",
        f"Agreement: {agreement_sentence(result)}",
        quantized_data(result),
        notes=scaling_notes(result.network),
        tables=tables,
    )
