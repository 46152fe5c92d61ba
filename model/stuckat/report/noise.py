"""The report on a run with noise."""

from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.campaign.noise import Noise
from stuckat.arrays import STATISTICS
from stuckat.report.content import COLOURS, Plot, Report, Table, count, percent
from stuckat.report.scope import network_scope

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def noise_report(noise: Noise) -> Report:
    spread = {
        name: {key: float(f(values)) for key, f in STATISTICS.items()}
        for name, values in noise.trials.items()
    }
    wrong, main = noise.trials["wrong"], "tolerance" if "tolerance" in spread else "mse"
    data = {
        "faults": len(wrong),
        "patterns": noise.patterns,
        "wrong": int(wrong.sum()),
        "critical": int(np.count_nonzero(wrong)),
        **{name: spread.get(name, {}).get("mean") for name in ("tolerance", "accuracy", "mse", "mape")},
        "spread": spread,
        **{name: getattr(noise, name) for name in ("kind", "sigma", "seed")},
    }

    def shown(name: str, value: float) -> str:
        return percent(value, 3) if name in ("tolerance", "accuracy") else f"{value:.4g}"

    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        ax.hist(noise.trials[main], bins=20, color=COLOURS[0])
        ax.set(xlabel=f"{main} in a trial", ylabel="trials")

    verdict = (
        f"Mean {main} {shown(main, spread[main]['mean'])}, deviation {shown(main, spread[main]['std'])}, over "
        f"{count(len(wrong), 'trial')} of {noise.kind} "
        f"with sigma {noise.sigma:g} on {count(noise.patterns, 'pattern')}."
    )
    rows = [
        (name, *(shown(name, value) for value in figures.values()))
        for name, figures in spread.items()
        if name != "wrong" or main == "tolerance"
    ]
    scope, about = network_scope(noise.design)
    return Report(
        f"Noise in {noise.design.network.shape}, {noise.design.redundancy}",
        verdict,
        data | about,
        scope=scope,
        tables=[Table("Over the trials", ("", *STATISTICS), rows)],
        plots=[Plot("spread", "The spread over the trials.", draw, (6, 3.5))],
    )
