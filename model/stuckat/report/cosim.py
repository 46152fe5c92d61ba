"""The report on a co-simulation."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from stuckat.analysis.campaign.cosim import Cosim
from stuckat.report.assertions import assertion_notes_and_data
from stuckat.report.content import Report, ReportTable, attributes, count, count_mismatches, percent
from stuckat.report.cosim_cases import cosim_cases
from stuckat.report.replay import ReplayCommands, first_mismatch_notes, mismatch_notes_and_data
from stuckat.report.scope import edit_notes, fault_scope, network_scope
from stuckat.spec.networks.network import Decision
from stuckat.spec.redundancy.scheme import PLAIN
from stuckat.spec.sites.site import EVERY_LAYER

#: The words for each of the drill's counts: first those of its main run, then those of its further benches.
_DRILL_COUNTS = {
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
_BENCH_COUNTS = {
    "spoilt_words": "sets of bad bits under the code",
    "lane_pairs": "rows with bad bits in two lanes",
    "bad_row_writes": "writes to a row with a bad bit",
    "spoilt_values": "bad stored values",
    "spoilt_constants": "bad words in ROMs",
    "sum_upsets": "upsets of a checked sum",
    "unit_upsets": "upsets of a checked hidden output",
    "beat_upsets": "upsets of a checked beat",
    "handshake_upsets": "upsets of a checked handshake",
    "held_alarms": "alarms held until a reset",
    "dead_checkers": "dead comparators and alarm rails",
    "copy_upsets": "upsets of a voted copy",
    "control_upsets": "upsets of a voted output path",
    "axi_frames": "frames through the AXI wrapper",
    "axi_accesses": "accesses to its registers",
    "link_requests": "requests over the link",
    "damaged_frames": "damaged frames",
}


def _coverage_table(result: Cosim) -> ReportTable:
    """A row for each block of the fault list. Faults that the user named have none."""
    spans = [] if result.indices is None else result.fault_list.split(result.indices)
    decides = result.fault_list.design.network.decision is not Decision.NONE
    rows = [
        {
            "layer": "all" if block.layer == EVERY_LAYER else block.layer,
            "part": block.part,
            "faults tried": span.stop - span.start,
            "of": block.size,
            "changed a value": int(result.columns["visible"][span].sum()),
            "wrong decisions": int(result.columns["wrong"][span].sum()) if decides else None,
            "mismatches": int(result.columns["mismatches"][span].sum()),
        }
        for block, span in spans
    ]
    return ReportTable("Coverage", rows, before_plots=True).without_empty_columns()


def _counts_text(counts: Mapping[str, int], words: Mapping[str, str]) -> str:
    return ", ".join(f"{counts[name]:,} {text}" for name, text in words.items() if counts.get(name))


def _drill_details(result: Cosim) -> list[str]:
    if result.drill is None:
        return []
    counts = result.drill.counts
    details = [f"The drill exercised {_counts_text(counts, _DRILL_COUNTS) or 'random patterns only'}."]
    if in_benches := _counts_text(counts, _BENCH_COUNTS):
        details.append(f"Its further benches, under Icarus, tried {in_benches}.")
    return details


def _not_exercised(result: Cosim) -> list[str]:
    if result.drill is None:
        protection = "" if result.fault_list.design.redundancy == PLAIN else ", and upsets of the protection"
        return [
            f"Not exercised: stalls, gaps, resets, writes and corners{protection}; "
            "the drill does those, on a simulator and without a driver."
        ]
    if result.mismatches:  # the counts are of the design's own values, and a failure cuts them short
        return []
    counts = result.drill.counts
    missed = [text for name, text in (_DRILL_COUNTS | _BENCH_COUNTS).items() if counts.get(name) == 0]
    sentences = [f"Not exercised: {', '.join(missed)}."] if missed else []
    for bench in result.drill.benches:
        if missing := bench.result.missing:
            sentences.append(
                f"Not exercised: {len(missing)} of the {len(bench.tests)} tests of the {bench.name}, "
                f"since the design has no {', '.join(dict.fromkeys(missing))} to upset."
            )
    return sentences


def _drill_problem(result: Cosim, replay: ReplayCommands) -> tuple[list[str], dict[str, Any] | None]:
    """The drill's first mismatch or failed bench, as notes and as JSON."""
    drill = result.drill
    if not drill or not drill.problem:
        return [], None
    command = replay.drill(result.fault_list.design, drill.seed, result.target)
    data: dict[str, Any] = {"replay": command}
    if mismatch := drill.first_mismatch:
        data |= {"faults": mismatch.faults, **asdict(mismatch.difference), "drill": drill.failed}
    elif bench := drill.failed_bench:
        data |= {"problem": bench.problem, "drill": f"bench of the {bench.name}"}
    return first_mismatch_notes(drill.problem, command), data


def _verdict(result: Cosim) -> str:
    patterns = count(len(result.rows), "pattern")
    runs = [f"the fault-free run of {patterns}"]
    if result.faults:
        faulty = f"{count(result.inferences, 'inference')} ({count(result.faults, 'fault')} x {patterns})"
        runs = [faulty, "the fault-free run"]
    if result.drill:
        runs.append(f"a drill of {count(result.drill.counts['inferences'], 'inference')}")
    *others, last = runs
    listed = f"{', '.join(others)} and {last}" if others else last
    outcome = "FAIL" if result.mismatches else "PASS"
    return f"{outcome}: {count_mismatches(result.mismatches)} between the model and {result.target.name} in {listed}."


def _coverage_notes(result: Cosim) -> list[str]:
    faults = result.fault_list
    notes = []
    if result.share is not None:
        note = (
            f"It tried {percent(result.share, 2)} of the {len(faults):,} {faults.kind} faults; "
            f"{result.visible:,} of those changed a value"
        )
        if faults.design.network.decision is not Decision.NONE:
            note += f", and they made {count(result.wrong, 'decision')} wrong"
        notes.append(f"{note}.")
    if len(result.rows) < result.all_patterns:
        notes.append(f"It ran {len(result.rows):,} of the {result.all_patterns:,} patterns.")
    return notes


def cosim_report(result: Cosim, replay: ReplayCommands, hints: Sequence[str] = ()) -> Report:
    design = result.fault_list.design
    mismatch_notes, mismatch_data = mismatch_notes_and_data(
        result.first_mismatch, design, result.target, replay
    )
    problem_notes, problem_data = _drill_problem(result, replay)
    assertion_notes, assertion_data = assertion_notes_and_data(result.columns, result.first_assertion)
    scope, leaves_out, scope_data = (
        network_scope(design) if result.indices is None else fault_scope(result.fault_list)
    )
    notes = [*(mismatch_notes or problem_notes), *hints, *_coverage_notes(result), *assertion_notes]
    leaves_out += [*_not_exercised(result), *result.target.caveats(design), *edit_notes(result.edits_not_run)]
    data = {
        **attributes(result, "faults", "inferences", "mismatches"),
        "patterns": len(result.rows),
        "all_patterns": result.all_patterns,
        "all_faults": len(result.fault_list),
        **attributes(result, "share", "visible", "wrong"),
        "kind": result.fault_list.kind,
        "target": result.target.name,
        "first_mismatch": mismatch_data or problem_data,
        "hints": list(hints),
        "edits_not_run": list(result.edits_not_run),
        "drill": result.drill.counts | {"mismatches": result.drill.mismatches} if result.drill else None,
    }
    return Report(
        f"Co-simulation of {design.network.shape}, {design.redundancy}",
        _verdict(result),
        data | scope_data | assertion_data,
        passed=not result.mismatches,
        notes=notes,
        details=[*_drill_details(result), *result.target.details(design)],
        scope=scope,
        leaves_out=leaves_out,
        cases=cosim_cases(result, replay, problem_notes),
        tables=[_coverage_table(result)],
    )
