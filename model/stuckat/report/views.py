"""Behind the methods of `Result`: each kind of result's report, and its rows."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from stuckat.analysis.account.assess import Assessment
from stuckat.analysis.bitstream.run import BitstreamCampaign
from stuckat.analysis.bitstream.saving import bit_rows
from stuckat.analysis.bringup.diagnosis import Comparison, Diagnosis
from stuckat.analysis.campaign.cosim import Cosim
from stuckat.analysis.campaign.degrade import Degradation
from stuckat.analysis.campaign.noise import Noise
from stuckat.analysis.campaign.predict import Prediction
from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.campaign.rows import record_batches
from stuckat.analysis.gates.run import GateCampaign
from stuckat.analysis.gates.saving import gate_rows
from stuckat.analysis.quantizing.quantize import Quantized
from stuckat.analysis.studies.demo import Demo
from stuckat.analysis.studies.harden import Hardening
from stuckat.analysis.studies.papers.phatak_koren import PhatakKoren
from stuckat.analysis.studies.papers.singh import Singh
from stuckat.analysis.studies.precision import Precision
from stuckat.analysis.studies.replication import Replication
from stuckat.analysis.training.train import Trained
from stuckat.errors import MissingToolError
from stuckat.files import PathLike, check_writable
from stuckat.report.assess import assess_report
from stuckat.report.bitstream import bitstream_report
from stuckat.report.campaign import campaign_report
from stuckat.report.captures import comparison_report, diagnosis_report
from stuckat.report.content import Report
from stuckat.report.cosim import cosim_report
from stuckat.report.degrade import degrade_report
from stuckat.report.demo import demo_report
from stuckat.report.figures import draw_plot
from stuckat.report.gates import gates_report
from stuckat.report.harden import harden_report
from stuckat.report.noise import noise_report
from stuckat.report.page import cell_html, save_page
from stuckat.report.phatak_koren import phatak_koren_report
from stuckat.report.precision import precision_report
from stuckat.report.prediction import prediction_report
from stuckat.report.quantize import quantize_report
from stuckat.report.replay import ReplayCommands
from stuckat.report.replication import replication_report
from stuckat.report.singh import singh_report
from stuckat.report.text import report_text
from stuckat.report.training import training_report
from stuckat.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_REPLAY = ReplayCommands()  # its commands say NET and DATA


def _cosim_rows(result: Cosim) -> pa.Table:
    if result.indices is None:
        return pa.table(result.columns)
    names = [str(result.fault_list[int(index)]) for index in result.indices]
    return pa.table({"fault": names, **result.columns})


def _prediction_rows(run: Prediction) -> pa.Table:
    arrays = {"output": run.network.real_outputs(run.outputs), "decision": run.decisions}
    columns = {}
    for name, array in arrays.items():
        for n, column in enumerate(array.T):
            columns[name if array.shape[1] == 1 else f"{name}{n}"] = column
    return pa.table(columns)


def _difference_rows(result: Comparison) -> pa.Table:
    pattern, output = result.differences.T
    values = {"model": result.model[pattern, output], "capture": result.capture[pattern, output]}
    return pa.table({"pattern": pattern, "output": output, **values})


class _View(NamedTuple):
    report: Callable[[Any], Report]
    rows: str | Callable[[Any], pa.Table] | None  # a name is that of a list in its JSON; None is all of that


_VIEWS: dict[type[Result], _View] = {
    Assessment: _View(lambda result: assess_report(result, _REPLAY), "parts"),
    BitstreamCampaign: _View(lambda result: bitstream_report(result, None), bit_rows),
    Campaign: _View(
        lambda result: campaign_report(result, _REPLAY),
        lambda result: pa.Table.from_batches(record_batches(result)),
    ),
    Comparison: _View(comparison_report, _difference_rows),
    Cosim: _View(lambda result: cosim_report(result, _REPLAY), _cosim_rows),
    Degradation: _View(lambda result: degrade_report(result, _REPLAY), "curve"),
    Demo: _View(demo_report, "configurations"),
    Diagnosis: _View(diagnosis_report, "nearest"),
    GateCampaign: _View(lambda result: gates_report(result, result.escapes(None), None), gate_rows),
    Hardening: _View(harden_report, "schemes"),
    Noise: _View(noise_report, lambda result: pa.table(result.trials)),
    PhatakKoren: _View(phatak_koren_report, "claims"),
    Precision: _View(precision_report, "sweep"),
    Prediction: _View(prediction_report, _prediction_rows),
    Quantized: _View(quantize_report, None),
    Replication: _View(lambda result: replication_report(result, _REPLAY), "curve"),
    Singh: _View(singh_report, "claims"),
    Trained: _View(lambda result: training_report(result, {}), None),
}


def _report(result: Result) -> Report:
    return _VIEWS[type(result)].report(result)


def json_data(result: Result) -> Any:
    """By way of the text, so that it holds only what JSON can."""
    return json.loads(json.dumps(_report(result).as_json()))


def frame(result: Result) -> "DataFrame":
    try:
        import pandas
    except ImportError:
        raise MissingToolError("to_frame needs pandas: install stuckat with its 'pandas' extra") from None
    rows = _VIEWS[type(result)].rows
    if callable(rows):
        return rows(result).to_pandas()
    data = json_data(result)
    del data["summary"]
    return pandas.json_normalize(data[rows] if rows else data)


def figures(result: Result) -> "dict[str, Figure]":
    return {plot.name: draw_plot(plot) for plot in _report(result).plots}


def write_page(result: Result, path: PathLike) -> None:
    check_writable(path)
    save_page(_report(result), path)


def text(result: Result) -> str:
    return report_text(_report(result))


def html(result: Result) -> str:
    return cell_html(_report(result))
