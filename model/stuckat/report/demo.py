"""The report on the demo."""

from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.studies.demo import Demo
from stuckat.report.content import COLOURS, Plot, Report, Table, count, percent
from stuckat.report.scope import edit_notes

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


def _cocotb_table(result: Demo) -> Table:
    """With the figures and the summary line of cocotb's own."""
    rows = [
        (
            test.name,
            str(scheme),
            "FAIL" if test.failure else "PASS",
            round(test.simulated_ns),
            f"{test.seconds:.2f}",
        )
        for scheme, tests in result.tests.items()
        for test in tests
    ]
    failed = sum(row[2] == "FAIL" for row in rows)
    title = f"cocotb under Icarus: TESTS={len(rows)} PASS={len(rows) - failed} FAIL={failed}"
    return Table(title, ("test", "network", "status", "sim time (ns)", "real time (s)"), rows, leads=True)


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
    tests = [test for own in result.tests.values() for test in own]
    failed = [test for test in tests if test.failure]
    passed = not (mismatches or failed)
    verdict = (
        f"{'PASS' if passed else 'FAIL'}: {count(mismatches, 'mismatch', 'mismatches')} between the model "
        f"and the RTL in {inferences:,} faulty inferences; "
        f"{len(tests) - len(failed)} of {len(tests)} cocotb tests passed."
    )
    data = {
        "float_accuracy": result.float_accuracy,
        "fixed_accuracy": result.fixed_accuracy,
        "inferences": inferences,
        "mismatches": mismatches,
        "configurations": runs,
        "cocotb": [
            {
                "test": test.name,
                "configuration": str(scheme),
                "passed": not test.failure,
                "failure": test.failure,
            }
            for scheme, own in result.tests.items()
            for test in own
        ],
    }
    title = f"Sonar {result.trained.network.shape} at 16 bits, on {len(result.trained.test or ())} held-out patterns"
    notes = [
        f"First mismatch, {scheme}: {mismatch}."
        for scheme, run in result.cosims.items()
        if (mismatch := run.first_mismatch or (run.drill and run.drill.problem))
    ]
    notes += [f"cocotb test {test.name} failed: {test.failure}" for test in failed]
    notes.append(
        "Half of the first table's faults are on sign bits, so they do far more harm than a typical one."
    )
    notes += edit_notes(sorted(set.intersection(*(set(run.edits_not_run) for run in result.cosims.values()))))
    return Report(
        "The stuckat demo",
        verdict,
        data,
        passed,
        notes=notes,
        tables=[Table(title, header, rows, leads=True), _cocotb_table(result)],
        plots=[_plot(result)],
    )
