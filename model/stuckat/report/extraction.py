"""The report on a network that was made from a user's design."""

from pathlib import Path

from stuckat.analysis.extracting.fit import ArithmeticFit
from stuckat.report.content import Report, ReportTable, attributes, count
from stuckat.report.scope import network_scope
from stuckat.spec.design import Design

_MOST_INPUTS = 16  # that are shown


def _patterns_text(result: ArithmeticFit) -> str:
    seeded = f"{result.seeded - result.differing_seeded:,} of {count(result.seeded, 'seeded pattern')}"
    rows = f"{result.rows - result.differing_rows:,} of {count(result.rows, 'row')} and "
    return f"{rows if result.rows else ''}{seeded}"


def extraction_report(result: ArithmeticFit, path: Path, was_written: bool) -> Report:
    gives = f"gives the {' and '.join(result.shown)} of {result.dut.keys.top} on {_patterns_text(result)}"
    how = f"after {count(len(result.changes), 'change')} to" if result.changes else "with"
    verdict = f"Wrote {path}. It {gives}, {how} the arithmetic that was given."
    notes = []
    if result.first_difference:
        fate = f"It is in {path}, for `cosim`." if was_written else f"{path} is left as it was."
        verdict = f"FAIL: none of the usual arithmetic fits. The network {gives}. {fate}"
        inputs = (
            f", whose raw inputs are {result.its_inputs}" if len(result.its_inputs) <= _MOST_INPUTS else ""
        )
        notes.append(f"First difference, among those patterns: {result.first_difference}{inputs}.")
        notes += [*result.hints, "Check the sizes, the formats, the activations and the order of the words."]
    if result.shown == ("decisions",):
        notes.append("Decisions alone say little of the arithmetic: other settings may fit as well.")
    scope, leaves_out, data = network_scope(Design(result.network))
    data |= attributes(result, "fits", "changes", "rows", "seeded", "differing_rows", "differing_seeded")
    rows = [{"setting": name, "fitted": value} for name, value in result.changes.items()]
    return Report(
        f"The network of {result.dut.keys.top}",
        verdict,
        data | {"file": str(path) if was_written else None},
        passed=None if result.fits else False,
        notes=notes,
        tables=[ReportTable("Fitted to the design", rows)],
        scope=scope,
        leaves_out=[*leaves_out, "No fault was tried; `stuckat cosim --dut` does that."],
    )
