"""The report on a co-simulation."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from stuckat.campaign.cosim import Cosim
from stuckat.design.site import EVERY_LAYER
from stuckat.networks.network import Decision
from stuckat.report.content import Report, count, percent, without_empty_columns
from stuckat.report.cosim_cases import cosim_cases
from stuckat.report.replay import Source, describe_mismatch
from stuckat.report.scope import fault_scope, network_scope


def _coverage(result: Cosim) -> list[tuple[object, ...]]:
    if result.indices is None:
        return []
    rows: list[tuple[object, ...]] = []
    for block, span in result.fault_list.split(result.indices):
        visible, wrong, mismatches = (
            int(result.columns[name][span].sum()) for name in ("visible", "wrong", "mismatches")
        )
        decided = None if block.design.network.decision is Decision.NONE else wrong
        layer = "all" if block.layer == EVERY_LAYER else block.layer
        rows.append((layer, block.part, span.stop - span.start, block.size, visible, decided, mismatches))
    return rows


_DRILLED = {
    "stall_cycles": "cycles of a stalled output",
    "gap_cycles": "cycles of a late input",
    "resets": "resets in mid-inference",
    "writes": "words written at run time",
    "overflows": "overflows",
    "rounding_ties": "rounding ties",
    "wraps": "wrapped sums",
    "threshold_ties": "threshold ties",
    "table_ends": "table ends",
    "decision_ties": "decision ties",
    "slots": "slots of a saboteur armed at once",
    "bit_pairs": "pairs of bad bits",
    "uncorrectable_flags": "uncorrectable flags",
    "alarms": "alarms",
}


def _drill_notes(result: Cosim) -> list[str]:
    if result.drill is None:
        return [
            "Not exercised: stalls, gaps, resets, writes and corners; the drill does those, on a simulator."
        ]
    counts = result.drill.counts
    done = ", ".join(f"{counts[name]:,} {text}" for name, text in _DRILLED.items() if counts.get(name))
    missed = ", ".join(text for name, text in _DRILLED.items() if counts.get(name) == 0)
    return [
        f"The drill exercised {done or 'random patterns only'}.",
        *([f"Not exercised: {missed}."] if missed else []),
    ]


def _drill_mismatch(result: Cosim, source: Source) -> tuple[dict[str, Any] | None, list[str]]:
    if not (drill := result.drill) or not (mismatch := drill.first_mismatch):
        return None, []
    replay = source.drill(result.fault_list.design, drill.seed, result.target)
    data = {"faults": mismatch.faults, **asdict(mismatch.difference), "replay": replay, "drill": drill.failed}
    where = f"First mismatch: in the drill's {drill.failed}; {mismatch.difference}."
    return data, [where, f"Replay it with a waveform: {replay}"]


def cosim_report(result: Cosim, source: Source, hints: Sequence[str] = ()) -> Report:
    design, listed, patterns = result.fault_list.design, len(result.fault_list), len(result.rows)
    first, notes = describe_mismatch(result.first_mismatch, design, result.target, source)
    if first is None:
        first, notes = _drill_mismatch(result, source)
    notes += hints
    decides = design.network.decision is not Decision.NONE
    scope, about = network_scope(design) if result.indices is None else fault_scope(result.fault_list)
    tried = f"{count(result.faults, 'fault')} x {count(patterns, 'pattern')}"
    verdict = (
        f"{'FAIL' if result.mismatches else 'PASS'}: {count(result.mismatches, 'mismatch', 'mismatches')} between "
        f"the model and {result.target.name} in {count(result.inferences, 'inference')} ({tried})"
        + (
            f", the fault-free run and a drill of {count(result.drill.counts['inferences'], 'inference')}."
            if result.drill
            else " and the fault-free run."
        )
    )
    if result.share is not None:
        notes.append(
            f"That is {percent(result.share, 2)} of the {listed:,} {result.fault_list.kind} faults; "
            f"{result.visible:,} of those tried changed a value"
            + (f", and they made {count(result.wrong, 'decision')} wrong." if decides else ".")
        )
    if patterns < result.all_patterns:
        notes.append(f"It ran {patterns:,} of the {result.all_patterns:,} patterns.")
    notes += [*_drill_notes(result), *result.target.notes(design)]
    data = {
        "faults": result.faults,
        "inferences": result.inferences,
        "mismatches": result.mismatches,
        "patterns": patterns,
        "all_patterns": result.all_patterns,
        "all_faults": listed,
        "share": result.share,
        "visible": result.visible,
        "wrong": result.wrong,
        "kind": result.fault_list.kind,
        "target": result.target.name,
        "first_mismatch": first,
        "hints": list(hints),
        "drill": result.drill and result.drill.counts | {"mismatches": result.drill.mismatches},
    }
    header = ("layer", "part", "faults tried", "of", "changed a value", "wrong decisions", "mismatches")
    title = f"Co-simulation of {design.network.shape}, {design.redundancy}"
    return Report(
        title,
        verdict,
        data | about,
        not result.mismatches,
        notes=notes,
        scope=scope,
        cases=cosim_cases(result, source, _drill_mismatch(result, source)[1]),
        tables=[replace(without_empty_columns("Coverage", header, _coverage(result)), leads=True)],
    )
