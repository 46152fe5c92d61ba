"""A co-simulation as JUnit test cases."""

from collections.abc import Iterator, Sequence

from stuckat.analysis.campaign.cosim import Cosim
from stuckat.report.content import CaseOutcome, JunitCase, count, count_mismatches
from stuckat.report.replay import ReplayCommands, mismatch_notes_and_data
from stuckat.spec.compare import Mismatch
from stuckat.testbench.drill.benches import BenchRun


def _case(name: str, tried: str, mismatches: int, details: Sequence[str]) -> JunitCase:
    summary = f"{count_mismatches(mismatches)} in {tried}."
    if mismatches:
        return JunitCase(name, CaseOutcome.FAILURE, [*details, summary])
    return JunitCase(name, CaseOutcome.PASSED, [summary])


def _skipped(name: str, reason: str) -> JunitCase:
    return JunitCase(name, CaseOutcome.SKIPPED, [reason])


def _details(result: Cosim, replay: ReplayCommands, mismatch: Mismatch | None) -> list[str]:
    notes, _ = mismatch_notes_and_data(mismatch, result.fault_list.design, result.target, replay)
    return notes


def _fault_cases(result: Cosim, replay: ReplayCommands) -> Iterator[JunitCase]:
    """A case for each block of the fault list, or one for the faults that the user named."""
    patterns = count(len(result.rows), "pattern")
    mismatches = result.columns["mismatches"]
    if result.indices is None:
        if result.faults:
            details = _details(result, replay, result.first_mismatch)
            yield _case("named faults", patterns, int(mismatches.sum()), details)
        else:
            yield _skipped("faults", "No fault was tried.")
        return
    spans = dict(result.fault_list.split(result.indices))
    for block in result.fault_list.blocks:
        name = f"layer {block.layer} {block.site.plural}" if block.site.is_in_a_layer else block.site.plural
        if block not in spans:
            yield _skipped(name, f"None of its {count(block.size, 'fault')} was tried.")
            continue
        span = spans[block]
        tried = f"{span.stop - span.start:,} of {count(block.size, 'fault')} x {patterns}"
        details = _details(result, replay, result.block_mismatches.get(block))
        yield _case(name, tried, int(mismatches[span].sum()), details)


def _bench_case(bench: BenchRun, command: str) -> JunitCase:
    name = f"drill of the {bench.name}"
    if bench.problem:
        lines = [f"{bench.problem}.", f"Replay it with a waveform: {command}"]
        return JunitCase(name, CaseOutcome.FAILURE, lines)
    if missing := bench.result.missing:
        return _skipped(name, f"Some of its tests could not run: the design has no {missing[0]}.")
    return JunitCase(name, CaseOutcome.PASSED, [f"{count(len(bench.tests), 'cocotb test')} passed."])


def _drill_cases(result: Cosim, replay: ReplayCommands, details: Sequence[str]) -> list[JunitCase]:
    drill = result.drill
    if not drill:
        return [_skipped("drill", "The drill was not run.")]
    failed_benches = sum(bench.problem is not None for bench in drill.benches)
    inferences = count(drill.counts["inferences"], "inference")
    main_run = _case("drill", inferences, drill.mismatches - failed_benches, details)
    command = replay.drill(result.fault_list.design, drill.seed, result.target)
    return [main_run, *(_bench_case(bench, command) for bench in drill.benches)]


def cosim_cases(result: Cosim, replay: ReplayCommands, drill_details: Sequence[str]) -> list[JunitCase]:
    """What was not tried is skipped, and never passed."""
    first = result.first_mismatch
    details = _details(result, replay, first) if first and not first.faults else []
    return [
        _case("fault-free run", count(len(result.rows), "pattern"), result.fault_free_mismatches, details),
        *_fault_cases(result, replay),
        *_drill_cases(result, replay, drill_details),
    ]
