"""The report on a run with noise."""

from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.campaign.noise import Noise
from stuckat.arrays import STATISTICS, Array
from stuckat.report.content import COLOURS, Plot, Report, ReportTable, attributes, count, percent
from stuckat.report.scope import network_scope

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CHANGED = "share of decisions changed"


def _value_text(measure: str, value: float) -> str:
    return percent(value, 3) if measure in (_CHANGED, "accuracy") else f"{value:.4g}"


def _histogram(measure: str, values: Array) -> Plot:
    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        ax.hist(values, bins=20, color=COLOURS[0])
        ax.set(xlabel=f"{measure} in a trial", ylabel="trials")

    return Plot("spread", "The spread over the trials.", draw, (6, 3.5))


def noise_report(noise: Noise) -> Report:
    spread = {
        measure: {name: float(statistic(values)) for name, statistic in STATISTICS.items()}
        for measure, values in noise.trials.items()
    }
    wrong = noise.trials["wrong"]
    scope, leaves_out, scope_data = network_scope(noise.design)
    data = {
        "faults": len(wrong),
        "patterns": noise.patterns,
        "wrong": int(wrong.sum()),
        "critical": int(np.count_nonzero(wrong)),
        **{name: spread.get(name, {}).get("mean") for name in ("tolerance", "accuracy", "mse", "mape")},
        "spread": spread,
        **attributes(noise, "kind", "sigma", "seed"),
        **scope_data,
    }
    decides = "tolerance" in noise.trials
    headline = _CHANGED if decides else "mse"
    shown = {_CHANGED: 1 - noise.trials["tolerance"]} if decides else {}
    shown |= {
        measure: values for measure, values in noise.trials.items() if measure not in ("tolerance", "wrong")
    }
    texts = {
        measure: {
            name: _value_text(measure, float(statistic(values))) for name, statistic in STATISTICS.items()
        }
        for measure, values in shown.items()
    }
    cells = texts[headline]
    verdict = (
        f"The mean {_CHANGED if decides else 'MSE'} is {cells['mean']} (deviation {cells['std']}), over "
        f"{count(len(wrong), 'trial')} of {noise.kind} "
        f"with sigma {noise.sigma:g} on {count(noise.patterns, 'pattern')}."
    )
    rows = [{"": measure, **row} for measure, row in texts.items()]
    table = ReportTable("Over the trials", rows)
    title = f"Noise in {noise.design.network.shape}, {noise.design.redundancy}"
    return Report(
        title,
        verdict,
        data,
        scope=scope,
        leaves_out=leaves_out,
        tables=[table],
        plots=[_histogram(headline, shown[headline])],
    )
