"""The report on the demo."""

from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.studies.demo import Demo
from stuckat.report.content import COLOURS, Plot, Report, ReportTable, attributes, count_mismatches, percent
from stuckat.report.scope import edit_notes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _plot(result: Demo) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots(1, len(result.cosims), sharey=True)
        for ax, colour, (scheme, run) in zip(axes, COLOURS, result.cosims.items(), strict=False):
            wrong = np.sort(run.columns["wrong"])[::-1]
            ax.bar(np.arange(1, len(wrong) + 1), wrong, color=colour)
            ax.set_title(f"{scheme}\n{run.wrong} wrong, {count_mismatches(run.mismatches)}")
            ax.set_xlabel("stuck bits, worst first")
        axes[0].set_ylabel(f"wrong decisions on the RTL, of {len(run.rows)}")
        axes[0].set_ylim(bottom=0)

    return Plot("rtl", "Wrong decisions under each fault that ran on the RTL.", draw, (8, 3.4))


def _cosim_table(result: Demo) -> ReportTable:
    fixed_rows = [
        {
            "network": f"fixed, {scheme}",
            "accuracy": percent(result.fixed_accuracy),
            "faults": run.faults,
            "inferences": run.inferences,
            "wrong decisions": run.wrong,
            "model/RTL mismatches": run.mismatches,
        }
        for scheme, run in result.cosims.items()
    ]
    float_row = dict.fromkeys(fixed_rows[0]) | {
        "network": "float",
        "accuracy": percent(result.float_accuracy),
    }
    patterns = len(result.trained.test or ())
    title = f"Sonar {result.trained.network.shape} at 16 bits, on {patterns} held-out patterns"
    return ReportTable(title, [float_row, *fixed_rows], before_plots=True)


def _cocotb_table(result: Demo) -> ReportTable:
    """It looks like cocotb's own summary."""
    rows = [
        {
            "test": test.name,
            "network": str(scheme),
            "status": "FAIL" if test.failure else "PASS",
            "sim time (ns)": round(test.simulated_ns),
            "real time (s)": f"{test.seconds:.2f}",
        }
        for scheme, tests in result.tests.items()
        for test in tests
    ]
    failed = sum(row["status"] == "FAIL" for row in rows)
    title = f"cocotb under Icarus: TESTS={len(rows)} PASS={len(rows) - failed} FAIL={failed}"
    return ReportTable(title, rows, before_plots=True)


def demo_report(result: Demo) -> Report:
    runs = result.cosims.values()
    mismatches = sum(run.mismatches for run in runs)
    inferences = sum(run.inferences for run in runs)
    tests = [
        {"test": test.name, "configuration": str(scheme), "passed": not test.failure, "failure": test.failure}
        for scheme, scheme_tests in result.tests.items()
        for test in scheme_tests
    ]
    failed = [test for test in tests if test["failure"]]
    passed = not (mismatches or failed)
    verdict = (
        f"{'PASS' if passed else 'FAIL'}: {count_mismatches(mismatches)} between the model "
        f"and the RTL in {inferences:,} faulty inferences; "
        f"{len(tests) - len(failed)} of {len(tests)} cocotb tests passed."
    )
    data = {
        **attributes(result, "float_accuracy", "fixed_accuracy"),
        "inferences": inferences,
        "mismatches": mismatches,
        "configurations": [
            {"configuration": str(scheme), **attributes(run, "faults", "inferences", "wrong", "mismatches")}
            for scheme, run in result.cosims.items()
        ],
        "cocotb": tests,
    }
    notes = []
    for scheme, run in result.cosims.items():
        if problem := run.first_mismatch or (run.drill and run.drill.problem):
            notes.append(f"First mismatch, {scheme}: {problem}.")
    notes += [f"cocotb test {test['test']} failed: {test['failure']}" for test in failed]
    cocotb_table = _cocotb_table(result)
    if tests:
        notes.append(
            f"{cocotb_table.title} ({', '.join(dict.fromkeys(str(test['test']) for test in tests))})."
        )
    never_run = set.intersection(*(set(run.edits_not_run) for run in runs))
    sample = "These faults are a sample. Half are on sign bits, so they do far more harm than a typical one."
    return Report(
        "The stuckat demo",
        verdict,
        data,
        passed,
        notes=notes,
        leaves_out=[sample, *edit_notes(sorted(never_run))],
        tables=[_cosim_table(result), cocotb_table],
        plots=[_plot(result)],
    )
