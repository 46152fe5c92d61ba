"""The reports on a capture: its comparison with the model, and its diagnosis."""

from stuckat.analysis.bringup.diagnosis import Comparison, Diagnosis
from stuckat.analysis.bringup.explanations import Cause, Explanation
from stuckat.formats.captures.capture import Holds
from stuckat.report.content import Report, ReportTable, attributes, count

_CANDIDATES_SHOWN = 20
_ALIKE_IN_JSON = 100


def comparison_report(result: Comparison) -> Report:
    differences = result.differences
    noun = result.holds.removesuffix("s")
    compared = count(result.model.size, noun)
    verdict = f"PASS: all {compared} of {count(len(result.model), 'pattern')} agree."
    notes = []
    leaves_out = []
    if result.holds is not Holds.OUTPUTS:
        leaves_out.append(f"The capture holds {result.holds} alone; no output was compared.")
    first = None
    if len(differences):
        pattern, output = differences[0].tolist()
        expected = int(result.model[pattern, output])
        captured = int(result.capture[pattern, output])
        first = {"pattern": pattern, "output": output, "model": expected, "capture": captured}
        verdict = (
            f"FAIL: {len(differences):,} of {compared} differ. The first is pattern {pattern}, "
            f"{noun} {output}: the model gives {expected} and the capture has {captured}."
        )
        notes.append("stuckat diagnose looks for the cause.")
    data = {
        "patterns": len(result.model),
        "mismatches": len(differences),
        "first_difference": first,
        "holds": result.holds,
    }
    return Report("Comparison", verdict, data, passed=first is None, notes=notes, leaves_out=leaves_out)


def _cause_data(cause: Cause) -> dict[str, object]:
    return {"faults": list(map(str, cause.faults)), "mistake": cause.mistake}


def _explanation_data(entry: Explanation) -> dict[str, object]:
    alike = list(map(_cause_data, entry.alike[:_ALIKE_IN_JSON]))
    return _cause_data(entry.cause) | {
        "matching": entry.matching,
        "alike": alike,
        "alike_count": len(entry.alike),
    }


def _diagnosis_verdict(result: Diagnosis) -> str:
    if result.matches:
        return f"The capture equals the model's {result.holds}: there is nothing to explain."
    if result.candidates or result.mistakes:
        numbers = {"fault": len(result.candidates), "mistake": len(result.mistakes)}
        causes = " and ".join(count(number, noun) for noun, number in numbers.items() if number)
        may_be_a_glitch = result.nearest[-1].cause == Cause()  # the fault-free design comes near too
        if not may_be_a_glitch:
            return f"Explained exactly by {causes}:"
        only = "Only" if result.explained else "Not settled: only"
        return f"{only} one row differs, which may be a glitch; capture it again. {causes} would give it exactly:"
    if result.explained:
        return "Explained exactly by two faults together, and by no single fault or usual mistake."
    if result.nearest[0].matching == result.rows:
        return "Nothing explains the capture for certain: two faults together fit it, but that may be chance."
    return "Nothing explains the capture exactly."


def _candidate_notes(result: Diagnosis) -> list[str]:
    """The mistakes and single faults that explain the capture exactly."""
    candidates = len(result.candidates)
    notes = [f"  {cause}" for cause in (*result.mistakes, *result.candidates[:_CANDIDATES_SHOWN])]
    if candidates > _CANDIDATES_SHOWN:
        notes.append(f"  and {candidates - _CANDIDATES_SHOWN:,} more; --json lists them")
    if result.holds is Holds.DECISIONS and candidates:
        notes.append(f"Decisions alone leave {count(candidates, 'candidate')}; outputs would tell more.")
    ambiguous = f"This capture cannot tell the {candidates:,} faults apart"
    if result.inputs is not None:
        notes.append(
            f"{ambiguous}. {count(len(result.inputs), 'more pattern')} would "
            f"split them into {len(result.groups):,} groups; --suggest FILE.npz saves the patterns."
        )
    elif candidates > 1:
        notes.append(f"{ambiguous}, and no input was found that can.")
    return notes


def diagnosis_report(result: Diagnosis) -> Report:
    data = {
        **attributes(result, "matches", "explained", "holds", "rows"),
        "candidates": list(map(str, result.candidates)),
        "mistakes": result.mistakes,
        "nearest": list(map(_explanation_data, result.nearest)),
        "groups": [list(map(str, group)) for group in result.groups],
        "separating_inputs": [] if result.inputs is None else result.inputs.tolist(),
        **attributes(result, "kinds", "lanes", "other_lanes"),
    }
    notes = _candidate_notes(result)
    tables = []
    if not (result.matches or result.candidates or result.mistakes):
        matching = f"rows of {result.rows:,}"
        rows = [
            {"nearest": str(entry.cause), matching: entry.matching, "others alike": len(entry.alike)}
            for entry in result.nearest
            if entry.matching
        ]
        tables.append(ReportTable("", rows))
        if result.other_lanes:
            lanes = " or ".join(map(str, result.other_lanes))
            notes.append(f"With --lanes {lanes}, one fault or mistake fits exactly. Has the design so many?")
        elif not result.explained:
            notes.append(
                "Check DATA, the input scaling, --lanes and the order of the capture's words. "
                "There may also be more faults, or one in the logic."
            )
    leaves_out = []
    if result.kinds:
        pairs = "some pairs" if result.paired else "no pairs"
        leaves_out.append(
            f"Tried, with {count(result.lanes, 'lane')}: the usual mistakes, {pairs}, "
            f"and every single fault of {', '.join(result.kinds)}."
        )
    passed = result.matches or result.explained
    return Report(
        "Diagnosis",
        _diagnosis_verdict(result),
        data,
        passed,
        tables=tables,
        notes=notes,
        leaves_out=leaves_out,
    )
