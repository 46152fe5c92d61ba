"""The report on a run with noise."""

from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.campaign.noise import Noise
from stuckat.arrays import STATISTICS
from stuckat.report.content import COLOURS, Plot, Report, ReportTable, attributes, count, percent
from stuckat.report.scope import network_scope

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _value_text(measure: str, value: float) -> str:
    return percent(value, 3) if measure in ("tolerance", "accuracy") else f"{value:.4g}"


def _histogram(noise: Noise, measure: str) -> Plot:
    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        ax.hist(noise.trials[measure], bins=20, color=COLOURS[0])
        ax.set(xlabel=f"{measure} in a trial", ylabel="trials")

    return Plot("spread", "The spread over the trials.", draw, (6, 3.5))


def noise_report(noise: Noise) -> Report:
    spread = {
        measure: {name: float(statistic(values)) for name, statistic in STATISTICS.items()}
        for measure, values in noise.trials.items()
    }
    wrong = noise.trials["wrong"]
    scope, scope_data = network_scope(noise.design)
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
    texts = {
        measure: {name: _value_text(measure, value) for name, value in statistics.items()}
        for measure, statistics in spread.items()
    }
    decides = "tolerance" in spread
    headline = "tolerance" if decides else "mse"
    verdict = (
        f"Mean {headline} {texts[headline]['mean']}, deviation {texts[headline]['std']}, over "
        f"{count(len(wrong), 'trial')} of {noise.kind} "
        f"with sigma {noise.sigma:g} on {count(noise.patterns, 'pattern')}."
    )
    rows = [{"": measure, **cells} for measure, cells in texts.items() if decides or measure != "wrong"]
    table = ReportTable("Over the trials", rows)
    title = f"Noise in {noise.design.network.shape}, {noise.design.redundancy}"
    return Report(title, verdict, data, scope=scope, tables=[table], plots=[_histogram(noise, headline)])
