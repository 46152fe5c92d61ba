"""A co-simulation as test cases."""

from collections.abc import Iterator, Sequence

from stuckat.analysis.campaign.cosim import Cosim
from stuckat.report.content import Case, Outcome, count
from stuckat.report.replay import Source
from stuckat.spec.compare import Mismatch
from stuckat.testbench.drill.benches import BenchRun


def _case(name: str, tried: str, mismatches: int, details: Sequence[str]) -> Case:
    summary = f"{count(mismatches, 'mismatch', 'mismatches')} in {tried}."
    return (
        Case(name, Outcome.FAILURE, [*details, summary])
        if mismatches
        else Case(name, Outcome.PASSED, [summary])
    )


def _details(result: Cosim, source: Source, mismatch: Mismatch | None) -> list[str]:
    if mismatch is None:
        return []
    design, pattern = result.fault_list.design, mismatch.difference.pattern
    replay = source.waveform(design, mismatch.faults, pattern, result.target)
    return [f"First mismatch: {mismatch}.", f"Replay it with a waveform: {replay}"]


def _fault_cases(result: Cosim, source: Source) -> Iterator[Case]:
    patterns, mismatches = count(len(result.rows), "pattern"), result.columns["mismatches"]
    if result.indices is None:
        details = _details(result, source, result.first_mismatch)
        yield (
            _case("named faults", patterns, int(mismatches.sum()), details)
            if result.faults
            else Case("faults", Outcome.SKIPPED, ["No fault was tried."])
        )
        return
    spans = dict(result.fault_list.split(result.indices))
    for block in result.fault_list.blocks:
        name = f"layer {block.layer} {block.site.plural}" if block.site.is_in_a_layer else block.site.plural
        if (span := spans.get(block)) is None:
            yield Case(name, Outcome.SKIPPED, [f"None of its {count(block.size, 'fault')} was tried."])
            continue
        tried = f"{span.stop - span.start:,} of {count(block.size, 'fault')} x {patterns}"
        details = _details(result, source, result.block_mismatches.get(block))
        yield _case(name, tried, int(mismatches[span].sum()), details)


def _bench_case(bench: BenchRun, replay: str) -> Case:
    name = f"drill of the {bench.name}"
    if bench.problem:
        return Case(name, Outcome.FAILURE, [f"{bench.problem}.", f"Replay it with a waveform: {replay}"])
    if missing := bench.findings.missing:
        return Case(
            name, Outcome.SKIPPED, [f"Some of its tests could not run: the design has no {missing[0]}."]
        )
    return Case(name, Outcome.PASSED, [f"{count(len(bench.tests), 'cocotb test')} passed."])


def _drill_cases(result: Cosim, source: Source, details: Sequence[str]) -> Iterator[Case]:
    if not (drill := result.drill):
        yield Case("drill", Outcome.SKIPPED, ["The drill was not run."])
        return
    failed_benches = sum(bench.problem is not None for bench in drill.benches)
    yield _case(
        "drill", count(drill.counts["inferences"], "inference"), drill.mismatches - failed_benches, details
    )
    replay = source.drill(result.fault_list.design, drill.seed, result.target)
    yield from (_bench_case(bench, replay) for bench in drill.benches)


def cosim_cases(result: Cosim, source: Source, drill_details: Sequence[str]) -> list[Case]:
    """What was not tried is skipped, and never passed."""
    first = result.first_mismatch
    details = _details(result, source, first if first and not first.faults else None)
    return [
        _case("fault-free run", count(len(result.rows), "pattern"), result.fault_free_mismatches, details),
        *_fault_cases(result, source),
        *_drill_cases(result, source, drill_details),
    ]
