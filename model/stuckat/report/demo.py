"""The report on the demo."""

from typing import TYPE_CHECKING

import numpy as np

from stuckat.report.content import COLOURS, Plot, Report, Table, count, percent
from stuckat.studies.demo import Demo

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _plot(result: Demo) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots(1, len(result.cosims), sharey=True)
        for ax, colour, (scheme, run) in zip(axes, COLOURS, result.cosims.items(), strict=False):
            wrong = np.sort(run.columns["wrong"])[::-1]
            ax.bar(np.arange(1, len(wrong) + 1), wrong, color=colour)
            ax.set_title(f"{scheme}\n{run.wrong} wrong, {count(run.mismatches, 'mismatch', 'mismatches')}")
            ax.set_xlabel("stuck bits, worst first")
        axes[0].set_ylabel(f"wrong decisions on the RTL, of {len(run.rows)}")
        axes[0].set_ylim(bottom=0)

    return Plot("rtl", "Wrong decisions under each fault that ran on the RTL.", draw, (8, 3.4))


def demo_report(result: Demo) -> Report:
    runs = [
        {"configuration": str(scheme)}
        | {name: getattr(run, name) for name in ("faults", "inferences", "wrong", "mismatches")}
        for scheme, run in result.cosims.items()
    ]
    mismatches = sum(run.mismatches for run in result.cosims.values())
    inferences = sum(run.inferences for run in result.cosims.values())
    rows: list[tuple[object, ...]] = [("float", percent(result.float_accuracy), None, None, None, None)]
    rows += [
        (f"fixed, {run['configuration']}", percent(result.fixed_accuracy), *list(run.values())[1:])
        for run in runs
    ]
    header = ("network", "accuracy", "faults", "inferences", "wrong decisions", "model/RTL mismatches")
    verdict = (
        f"{'FAIL' if mismatches else 'PASS'}: {count(mismatches, 'mismatch', 'mismatches')} between the model "
        f"and the RTL in {inferences:,} faulty inferences."
    )
    data = {
        "float_accuracy": result.float_accuracy,
        "fixed_accuracy": result.fixed_accuracy,
        "inferences": inferences,
        "mismatches": mismatches,
        "configurations": runs,
    }
    title = f"Sonar {result.trained.network.shape} at 16 bits, on {len(result.trained.test or ())} held-out patterns"
    notes = [
        f"First mismatch, {s}: {run.first_mismatch}."
        for s, run in result.cosims.items()
        if run.first_mismatch
    ]
    notes.append("Half of these faults are on sign bits, so they do far more harm than a typical one.")
    return Report(
        "The stuckat demo",
        verdict,
        data,
        not mismatches,
        notes=notes,
        tables=[Table(title, header, rows, leads=True)],
        plots=[_plot(result)],
    )
