"""The report on one run of a network."""

from typing import Any

from stuckat.analysis.campaign.predict import Prediction
from stuckat.arrays import Array
from stuckat.report.content import Report, ReportTable, count, percent
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.redundancy.codes import ALARM, CORRECTED, UNCORRECTABLE

_PATTERNS_SHOWN = 20
_FLAGS = {"corrected": CORRECTED, "uncorrectable": UNCORRECTABLE, "alarm": ALARM}


def _values_text(values: Array) -> str:
    return " ".join(f"{value:.6g}" if isinstance(value, float) else str(value) for value in values.tolist())


def _table(run: Prediction) -> ReportTable:
    network = run.network
    outputs = "raw outputs" if isinstance(network, FixedNetwork) else "outputs"
    columns = {"accumulators": run.accumulators, outputs: run.outputs, "decisions": run.decisions}
    if run.disagree.any():
        columns["outvoted copies (bit mask)"] = run.disagree
    rows = []
    for pattern in range(min(len(run.outputs), _PATTERNS_SHOWN)):
        cells = {name: _values_text(values[pattern]) for name, values in columns.items() if values.size}
        if network.labels and network.decisions_per_pattern == 1:
            cells["class"] = str(network.labels[run.decisions[pattern].item()])
        rows.append({"pattern": pattern, **cells})
    return ReportTable("", rows)


def prediction_report(run: Prediction) -> Report:
    patterns = len(run.outputs)
    flagged: dict[str, Any] = {name: (run.flags & bit).any(axis=1).tolist() for name, bit in _FLAGS.items()}
    data = {
        "accumulators": run.accumulators.tolist(),
        "outputs": run.outputs.tolist(),
        "decisions": run.decisions.tolist(),
        "disagree": run.disagree.tolist(),
        "patterns": patterns,
        "accuracy": run.accuracy,
        "labels": run.network.labels,
        "values": run.network.real_outputs(run.outputs).tolist(),
        **flagged,
    }
    notes = []
    if patterns > _PATTERNS_SHOWN:
        notes.append(f"The first {_PATTERNS_SHOWN} are shown; --json gives them all.")
    if any(flagged["corrected"]):
        notes.append("The memories' code corrected a word.")
    if any(flagged["uncorrectable"]):
        notes.append("The memories' code flagged a word that it could not correct.")
    if alarms := sum(flagged["alarm"]):
        notes.append(f"Self-check raised its alarm on {count(alarms, 'pattern')}.")
    if run.failed_assertions is not None:
        data["failed_assertions"] = list(run.failed_assertions)
        notes += [f"The design's own check noticed the fault: {text}" for text in run.failed_assertions]
    accuracy = "" if run.accuracy is None else f"; accuracy {percent(run.accuracy, 2)}"
    verdict = f"Ran {count(patterns, 'pattern')}{accuracy}."
    return Report("Prediction", verdict, data, notes=notes, tables=[_table(run)])
