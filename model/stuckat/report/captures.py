"""The reports on a capture: its comparison with the model, and its diagnosis."""

from stuckat.analysis.bringup.diagnosis import Comparison, Diagnosis
from stuckat.analysis.bringup.explanations import Cause, Explanation
from stuckat.formats.captures.capture import Holds
from stuckat.report.content import Report, Table, count

_SHOWN, _ALIKE_LISTED = 20, 100


def comparison_report(result: Comparison) -> Report:
    places, first = result.differences, None
    noun = result.holds.removesuffix("s")
    verdict = f"PASS: all {count(result.model.size, noun)} of {count(len(result.model), 'pattern')} agree."
    if len(places):
        pattern, output = places[0].tolist()
        first = {"pattern": pattern, "output": output}
        first |= {name: int(getattr(result, name)[pattern, output]) for name in ("model", "capture")}
        verdict = (
            f"FAIL: {len(places):,} of {count(result.model.size, noun)} differ. The first is pattern {pattern}, "
            f"{noun} {output}: the model gives {first['model']} and the capture has {first['capture']}."
        )
    data = {
        "patterns": len(result.model),
        "mismatches": len(places),
        "first_difference": first,
        "holds": result.holds,
    }
    notes = (
        []
        if result.holds is Holds.OUTPUTS
        else [f"The capture holds {result.holds} alone; no output was compared."]
    )
    if first:
        notes.append("stuckat diagnose looks for the cause.")
    return Report(
        "Comparison",
        verdict,
        data,
        first is None,
        notes=notes,
    )


def _cause(cause: Cause) -> dict[str, object]:
    return {"faults": list(map(str, cause.faults)), "mistake": cause.mistake}


def _explanation(entry: Explanation) -> dict[str, object]:
    alike = list(map(_cause, entry.alike[:_ALIKE_LISTED]))
    return _cause(entry.cause) | {"matching": entry.matching, "alike": alike, "alike_count": len(entry.alike)}


def _diagnosis_verdict(result: Diagnosis) -> str:
    if result.matches:
        return f"The capture equals the model's {result.holds}: there is nothing to explain."
    if result.candidates or result.mistakes:
        causes = f"{count(len(result.candidates), 'fault')} and {count(len(result.mistakes), 'mistake')}"
        if result.nearest[-1].cause != Cause():
            return f"Explained exactly by {causes}:"
        lead = "Only" if result.explained else "Not settled: only"
        return f"{lead} one row differs, which may be a glitch; capture it again. {causes} would give it exactly:"
    if result.explained:
        return "Explained exactly by two faults together, and by no single fault or usual mistake."
    if result.nearest[0].matching == result.rows:
        return "Nothing explains the capture for certain: two faults together fit it, but that may be chance."
    return "Nothing explains the capture exactly."


def _exact_notes(result: Diagnosis, names: list[str]) -> list[str]:
    notes = [f"  {line}" for line in (*result.mistakes, *names[:_SHOWN])]
    if len(names) > _SHOWN:
        notes.append(f"  and {len(names) - _SHOWN:,} more; --json lists them")
    if result.holds is Holds.DECISIONS and names:
        notes.append(f"Decisions alone leave {count(len(names), 'candidate')}; outputs would tell more.")
    if result.inputs is not None:
        notes.append(
            f"This capture cannot tell the {len(names):,} faults apart. "
            f"{count(len(result.inputs), 'more pattern')} would "
            f"split them into {len(result.groups):,} groups; "
            "--suggest FILE.npz saves the patterns."
        )
    elif len(names) > 1:
        notes.append(
            f"This capture cannot tell the {len(names):,} faults apart, and no input was found that can."
        )
    return notes


def diagnosis_report(result: Diagnosis) -> Report:
    names = [str(fault) for fault in result.candidates]
    data = {
        "matches": result.matches,
        "explained": result.explained,
        "holds": result.holds,
        "rows": result.rows,
        "candidates": names,
        "mistakes": result.mistakes,
        "nearest": list(map(_explanation, result.nearest)),
        "groups": [list(map(str, group)) for group in result.groups],
        "separating_inputs": [] if result.inputs is None else result.inputs.tolist(),
        "kinds": result.kinds,
        "lanes": result.lanes,
        "other_lanes": result.other_lanes,
    }
    notes, tables = _exact_notes(result, names), []
    if not (result.matches or names or result.mistakes):
        rows = [(str(entry.cause), entry.matching, len(entry.alike)) for entry in result.nearest]
        tables.append(Table("", ("nearest", f"rows of {result.rows:,}", "others alike"), rows))
        if result.other_lanes:
            lanes = " or ".join(map(str, result.other_lanes))
            notes.append(f"With --lanes {lanes}, one fault or mistake fits exactly. Has the design so many?")
        elif not result.explained:
            notes.append(
                "Check DATA, the input scaling and --lanes. There may also be more faults, or one in the logic."
            )
    if result.kinds:
        pairs = "some pairs" if result.paired else "no pairs"
        notes.append(
            f"Tried, with {count(result.lanes, 'lane')}: the usual mistakes, {pairs}, "
            f"and every single fault of {', '.join(result.kinds)}."
        )
    is_good = result.matches or result.explained
    return Report("Diagnosis", _diagnosis_verdict(result), data, is_good, tables=tables, notes=notes)
