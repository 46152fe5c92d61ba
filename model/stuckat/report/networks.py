"""Reports on training, quantising and running a network."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from stuckat.analysis.campaign.predict import Prediction
from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.quantizing.names import formats_of
from stuckat.analysis.quantizing.quantize import Quantized
from stuckat.analysis.training.train import Trained
from stuckat.report.content import Report, Table, count, percent
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.rounding import Overflow
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.redundancy.codes import ALARM, CORRECTED, UNCORRECTABLE

SHOWN_PATTERNS = 20


def training_report(trained: Trained, campaigns: Mapping[str, Campaign]) -> Report:
    """`campaigns` are those of a fault-aware network."""
    network, train, test = trained.network, trained.train, trained.test
    data: dict[str, Any] = {
        "patterns": len(train) + len(test or ()),
        "train_patterns": len(train),
        "test_patterns": len(test or ()),
        "inputs": network.inputs,
        "shape": network.shape,
        "decision": network.decision,
        "labels": network.labels,
        "accuracy": trained.accuracy,
        "train_accuracy": trained.accuracy_on(train),
        "test_accuracy": trained.accuracy_on(test) if test else None,
        "train_mse": trained.mse_on(train),
        "test_mse": trained.mse_on(test) if test else None,
        "epochs": trained.epochs,
        "converged": trained.converged,
    }
    regression = network.decision is Decision.NONE
    scores = [
        f"{format(data[f'{key}_mse'], '.4g') if regression else percent(data[f'{key}_accuracy'])} "
        f"on {len(rows):,} {name} patterns"
        for key, name, rows in (("train", "training", train), ("test", "held-out", test))
        if rows
    ]
    verdict = (
        f"Trained a {network.shape} {'regression network' if regression else 'classifier'} in "
        f"{count(trained.epochs, 'epoch')}: {'MSE' if regression else 'accuracy'} {' and '.join(scores)}."
    )
    notes = []
    if trained.converged is False and not campaigns:
        notes.append("It ran out of epochs before every output was within 5% of its target.")
    for key, run in campaigns.items():
        data |= {f"{key}_tolerance": run.tolerance, f"{key}_critical": run.critical}
        notes.append(
            f"On the {'training' if key == 'train' else 'held-out'} patterns, {run.critical:,} of {run.active:,} "
            f"active {run.fault_list.kind} faults are critical; tolerance {percent(run.tolerance, 3)}."
        )
    return Report("Training", verdict, data, notes=notes)


def _stage(network: FixedNetwork, k: int) -> str:
    layer = network.layers[k]
    if layer.thresholds:
        return count(layer.thresholds.values.shape[1], "threshold")
    parts = [f"table of {len(layer.table.values)}"] if layer.table else []
    if scale := layer.scale:
        per_unit = max(map(len, (scale.multiplier, scale.shift, scale.offset))) > 1
        parts.insert(0, f"scale{' per unit' * per_unit} ({scale.rounding})")
    return ", ".join(parts) or f"shift ({network.rounding}, {network.overflow})"


def _layers_data(network: FixedNetwork) -> list[dict[str, Any]]:
    return [
        {
            "weights": str(layer.weight_format),
            "biases": str(layer.bias_format),
            "accumulator_bits": network.accumulator_bits(k),
            "stage": _stage(network, k),
            "outputs": str(layer.output_format),
        }
        for k, layer in enumerate(network.layers)
    ]


def _brief(format: Format) -> str:
    """With its scale cut to three digits."""
    return str(replace(format, scale=float(f"{format.scale:.3g}")))


def layers_table(network: FixedNetwork) -> Table:
    rows = [
        (
            k,
            _brief(n.weight_format),
            _brief(n.bias_format),
            network.accumulator_bits(k),
            _stage(network, k),
            _brief(n.output_format),
        )
        for k, n in enumerate(network.layers)
    ]
    header = ("layer", "weights", "biases", "accumulator bits", "stage", "outputs")
    return Table(f"Layers, on inputs in {_brief(network.input_format)}", header, rows)


def import_report(network: Network) -> Report:
    data = {
        name: getattr(network, name)
        for name in ("shape", "inputs", "outputs", "parameters", "decision", "decision_is_guess", "labels")
    }
    data["activations"] = [layer.activation for layer in network.layers]
    stages = [
        "thresholds" if isinstance(n, FixedLayer) and n.thresholds else n.activation for n in network.layers
    ]
    decision = f"'{network.decision}'" + ", which is a guess" * network.decision_is_guess
    verdict = f"Imported a {network.shape} network ({', '.join(stages)}) with the decision {decision}."
    tables = []
    if isinstance(network, FixedNetwork):
        data |= {"input_format": str(network.input_format), "layers": _layers_data(network)}
        tables.append(layers_table(network))
    return Report(
        "Import",
        verdict,
        data,
        notes=["Its input scaling is applied on the host."] if network.scaling else [],
        tables=tables,
    )


def agreement_sentence(result: Quantized) -> str:
    parts = [f"outputs are within {result.max_error:.3g} of float (RMS {result.rms_error:.3g})"]
    if result.agreement is not None:
        parts.insert(0, f"{percent(result.agreement, 2)} of patterns are decided as in float")
    if result.accuracy is not None:
        parts.append(
            f"accuracy is {percent(result.accuracy, 2)} against {percent(result.float_accuracy, 2)} in float"
        )
    return f"{'; '.join(parts)}."


def formats_table(result: Quantized, title: str = "Formats") -> Table:
    rows = [
        (
            name,
            str(format),
            f"{format.real(format.min):g} to {format.real(format.max):g}",
            result.saturated[name],
        )
        for name, format in formats_of(result.network).items()
    ]
    misfits = "wrapped" if result.network.input_overflow is Overflow.WRAP else "saturated"
    return Table(title, ("values", "format", "range", misfits), rows)


def accumulators_table(result: Quantized) -> Table:
    rows = [
        (k, f"s{w.bits}/{w.frac}", w.any_contents, w.needed, w.wraps)
        for k, w in enumerate(result.accumulator_widths)
    ]
    header = ("layer", "format", "bits for any contents", "bits for DATA", "sums that wrap")
    return Table("Accumulators", header, rows)


def comparison_data(result: Quantized) -> dict[str, Any]:
    figures = ("agreement", "float_accuracy", "accuracy", "rms_error", "max_error")
    return {name: getattr(result, name) for name in figures} | {
        "formats": {name: str(format) for name, format in formats_of(result.network).items()},
        "accumulator_widths": list(map(asdict, result.accumulator_widths)),
    }


def quantized_data(result: Quantized) -> dict[str, Any]:
    return comparison_data(result) | {
        "saturated": sum(result.saturated.values()),
        "saturated_by_format": result.saturated,
    }


def quantize_report(result: Quantized) -> Report:
    return Report(
        "Quantisation",
        f"Agreement: {agreement_sentence(result)}",
        quantized_data(result),
        tables=[formats_table(result), accumulators_table(result)],
    )


def prediction_report(run: Prediction) -> Report:
    network, patterns = run.network, len(run.outputs)
    data: dict[str, Any] = {
        name: getattr(run, name).tolist() for name in ("accumulators", "outputs", "decisions", "disagree")
    }
    data |= {"patterns": patterns, "accuracy": run.accuracy, "labels": network.labels}
    data["values"] = network.real_outputs(run.outputs).tolist()
    data |= {
        name: ((run.flags & bit).any(axis=1)).tolist()
        for name, bit in (("corrected", CORRECTED), ("uncorrectable", UNCORRECTABLE), ("alarm", ALARM))
    }
    raw = "raw " if isinstance(network, FixedNetwork) else ""
    columns = {"accumulators": run.accumulators, f"{raw}outputs": run.outputs, "decisions": run.decisions}
    if run.disagree.any():
        columns["outvoted copies (bit mask)"] = run.disagree
    shown = {
        name: [
            " ".join(f"{v:.6g}" if isinstance(v, float) else str(v) for v in row)
            for row in values[:SHOWN_PATTERNS].tolist()
        ]
        for name, values in columns.items()
        if values.size
    }
    if network.labels and network.decisions_per_pattern == 1:
        shown["class"] = [str(network.labels[n]) for n in np.ravel(run.decisions[:SHOWN_PATTERNS])]
    rows = [(n, *cells) for n, cells in enumerate(zip(*shown.values(), strict=True))]
    accuracy = "" if run.accuracy is None else f"; accuracy {percent(run.accuracy, 2)}"
    notes = []
    if patterns > SHOWN_PATTERNS:
        notes.append(f"The first {SHOWN_PATTERNS} are shown; --json gives them all.")
    if any(data["corrected"]):
        notes.append("The memories' code corrected a word.")
    if any(data["uncorrectable"]):
        notes.append("The memories' code flagged a word that it could not correct.")
    if alarms := sum(data["alarm"]):
        notes.append(f"Self-check raised its alarm on {count(alarms, 'pattern')}.")
    if run.failed_assertions is not None:
        data["failed_assertions"] = list(run.failed_assertions)
        notes += [f"The design's own check noticed the fault: {text}" for text in run.failed_assertions]
    table = Table("", ("pattern", *shown), rows)
    return Report(
        "Prediction", f"Ran {count(patterns, 'pattern')}{accuracy}.", data, notes=notes, tables=[table]
    )
