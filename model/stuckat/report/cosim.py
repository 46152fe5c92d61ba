"""The report on a co-simulation."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from stuckat.analysis.campaign.cosim import Cosim
from stuckat.report.assertions import assertion_parts
from stuckat.report.content import Report, count, percent, without_empty_columns
from stuckat.report.cosim_cases import cosim_cases
from stuckat.report.replay import Source, describe_mismatch
from stuckat.report.scope import edit_notes, fault_scope, network_scope
from stuckat.spec.networks.network import Decision
from stuckat.spec.redundancy.scheme import PLAIN
from stuckat.spec.sites.site import EVERY_LAYER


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
    "held_words": "faulty words",
}


_BENCHED = {
    "spoilt_words": "sets of bad bits under the code",
    "lane_pairs": "rows with bad bits in two lanes",
    "bad_row_writes": "writes to a row with a bad bit",
    "sum_upsets": "upsets of a checked sum",
    "unit_upsets": "upsets of a checked hidden output",
    "beat_upsets": "upsets of a checked beat",
    "handshake_upsets": "upsets of a checked handshake",
    "held_alarms": "alarms held until a reset",
    "copy_upsets": "upsets of a voted copy",
    "control_upsets": "upsets of a voted control",
    "axi_frames": "frames through the AXI wrapper",
    "axi_accesses": "accesses to its registers",
    "link_requests": "requests over the link",
    "damaged_frames": "damaged frames",
}


def _done(counts: Mapping[str, int], texts: Mapping[str, str]) -> str:
    return ", ".join(f"{counts[name]:,} {text}" for name, text in texts.items() if counts.get(name))


def _drill_notes(result: Cosim) -> list[str]:
    if result.drill is None:
        protection = "" if result.fault_list.design.redundancy == PLAIN else ", and upsets of the protection"
        return [
            f"Not exercised: stalls, gaps, resets, writes and corners{protection}; "
            "the drill does those, on a simulator."
        ]
    counts = result.drill.counts
    notes = [f"The drill exercised {_done(counts, _DRILLED) or 'random patterns only'}."]
    if benched := _done(counts, _BENCHED):
        notes.append(f"Its further benches, under Icarus, tried {benched}.")
    if missed := [text for name, text in (_DRILLED | _BENCHED).items() if counts.get(name) == 0]:
        notes.append(f"Not exercised: {', '.join(missed)}.")
    for bench in result.drill.benches:
        if missing := dict.fromkeys(bench.findings.missing):
            notes.append(
                f"Not exercised: {len(bench.findings.missing)} of the {len(bench.tests)} tests of the {bench.name}, "
                f"since the design has no {', '.join(missing)} to upset."
            )
    return notes


def _drill_mismatch(result: Cosim, source: Source) -> tuple[dict[str, Any] | None, list[str]]:
    if not (drill := result.drill) or not drill.problem:
        return None, []
    replay = source.drill(result.fault_list.design, drill.seed, result.target)
    data: dict[str, Any] = {"replay": replay}
    if mismatch := drill.first_mismatch:
        data |= {"faults": mismatch.faults, **asdict(mismatch.difference), "drill": drill.failed}
    elif bench := drill.failed_bench:
        data |= {"problem": bench.problem, "drill": f"bench of the {bench.name}"}
    return data, [f"First mismatch: {drill.problem}.", f"Replay it with a waveform: {replay}"]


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
    noticed, about_assertions = assertion_parts(result.columns, result.first_assertion)
    notes += [
        *noticed,
        *_drill_notes(result),
        *result.target.notes(design),
        *edit_notes(result.edits_not_run),
    ]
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
        "edits_not_run": list(result.edits_not_run),
        "drill": result.drill and result.drill.counts | {"mismatches": result.drill.mismatches},
    }
    header = ("layer", "part", "faults tried", "of", "changed a value", "wrong decisions", "mismatches")
    title = f"Co-simulation of {design.network.shape}, {design.redundancy}"
    return Report(
        title,
        verdict,
        data | about | about_assertions,
        not result.mismatches,
        notes=notes,
        scope=scope,
        cases=cosim_cases(result, source, _drill_mismatch(result, source)[1]),
        tables=[replace(without_empty_columns("Coverage", header, _coverage(result)), leads=True)],
    )
