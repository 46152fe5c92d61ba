"""The report on a network that was made from a user's design."""

from pathlib import Path

from stuckat.analysis.extracting.fit import ArithmeticFit
from stuckat.report.content import Report, ReportTable, attributes, count
from stuckat.report.scope import network_scope
from stuckat.spec.design import Design


def _patterns_text(result: ArithmeticFit) -> str:
    seeded = f"{result.seeded - result.differing_seeded:,} of {count(result.seeded, 'seeded pattern')}"
    rows = f"{result.rows - result.differing_rows:,} of {count(result.rows, 'row')} and "
    return f"{rows if result.rows else ''}{seeded}"


def extraction_report(result: ArithmeticFit, path: Path) -> Report:
    gives = f"gives the {' and '.join(result.shown)} of {result.dut.keys.top} on {_patterns_text(result)}"
    how = f"after {count(len(result.changes), 'change')} to" if result.changes else "with"
    verdict = f"Wrote {path}. It {gives}, {how} the arithmetic that was given."
    notes = []
    if not result.fits:
        verdict = f"FAIL: none of the usual arithmetic fits. {path} has the arithmetic that was given, which {gives}."
        notes.append(
            "Check the sizes, the widths, the signs and the activations; `cosim --dut` may say more."
        )
    elif result.differing_seeded:
        notes.append(
            "None of the usual arithmetic fits the larger values too, so faults may give mismatches."
        )
    if result.first_difference:
        notes.append(f"First difference: {result.first_difference}.")
    if result.shown == ("decisions",):
        notes.append("Decisions alone say little of the arithmetic: other settings may fit as well.")
    scope, data = network_scope(Design(result.network))
    data |= attributes(result, "fits", "changes", "rows", "seeded", "differing_rows", "differing_seeded")
    rows = [{"setting": name, "fitted": value} for name, value in result.changes.items()]
    return Report(
        f"The network of {result.dut.keys.top}",
        verdict,
        data | {"file": str(path)},
        passed=None if result.fits else False,
        notes=notes,
        tables=[ReportTable("Fitted to the design", rows)],
        scope=[*scope, "No fault was tried; `stuckat cosim --dut` does that."],
    )
