"""Cutting a campaign into chunks, and running them on all cores or on a cluster."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from stuckat.analysis.campaign.checkpoint import Checkpoint
from stuckat.analysis.campaign.cluster import DEFAULT_WAIT, on_cluster
from stuckat.analysis.campaign.fingerprint import fingerprint
from stuckat.arrays import Array
from stuckat.engine.job import EngineJob
from stuckat.errors import InputError, progress
from stuckat.faults.sources import Indices
from stuckat.faults.tally import Job, Tally
from stuckat.faults.targets import TargetJob
from stuckat.spec.compare import Mismatch
from stuckat.steps import step
from stuckat.threads import on_threads, usable_cores


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How a campaign is run. None of it changes the results.

    `jobs` is the number of cores to use, by default all; `scheduler` is a Dask address to use instead, whose
    cluster may be without a worker for `wait` seconds. `progress` is told (faults done, faults in all).
    """

    jobs: int | None = None
    scheduler: str | None = None
    wait: float = DEFAULT_WAIT
    checkpoint: Checkpoint | None = None
    progress: Callable[[int, int], None] | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1; got {self.jobs}")


def cores_of(execution: Execution | None) -> int:
    return (execution and execution.jobs) or usable_cores()


class _TallyMerger:
    """Puts chunks together in list order, whatever the order in which they finish."""

    def __init__(self, faults: int) -> None:
        self.faults = faults
        self.done = 0
        self.columns: dict[str, Array] = {}
        self.totals: dict[str, Array] = {}
        self.mismatches: dict[int, Mismatch] = {}
        self.assertions: dict[int, str] = {}

    def add(self, start: int, count: int, tally: Tally) -> None:
        for name, values in tally.columns.items():
            if name not in self.columns:
                self.columns[name] = np.empty((self.faults, *values.shape[1:]), values.dtype)
            self.columns[name][start : start + count] = values
        for name, total in tally.totals.items():
            self.totals[name] = self.totals.get(name, 0) + total
        if tally.mismatch:
            self.mismatches[start] = tally.mismatch
        if tally.assertion:
            self.assertions[start] = tally.assertion
        self.done += count

    def result(self) -> Tally:
        mismatch = self.mismatches[min(self.mismatches)] if self.mismatches else None
        assertion = self.assertions[min(self.assertions)] if self.assertions else None
        return Tally(self.columns, mismatch, self.totals, assertion)


def count_mismatches(*tallies: Tally) -> int | None:
    """None unless the target was compared with the model."""
    counts = [int(tally.columns["mismatches"].sum()) for tally in tallies if "mismatches" in tally.columns]
    return sum(counts) if counts else None


def run_chunks(
    job: Job,
    indices: Indices,
    execution: Execution | None,
    items: str = "faults",
    seconds: float | None = None,
) -> Tally:
    """Run the faults at `indices` and gather their columns, in that order.

    A message calls them `items`. `seconds` is a guess at their time on one core.
    """
    execution = execution or Execution()
    if isinstance(job, TargetJob):
        seconds = job.seconds(len(indices))
    expected = None if seconds is None else seconds / _threads(job, execution)
    doing = f"running {len(indices):,} {items if len(indices) > 1 else items.removesuffix('s')}"
    with step(doing, expected) as running:

        def show_progress(done: int, total: int) -> None:
            running.advance(done, total)
            if execution.progress:
                execution.progress(done, total)

        if isinstance(job, EngineJob):
            return _run_segments(job, indices, execution, items, show_progress)
        return _run_chunks(job, indices, execution, items, show_progress)


def _threads(job: Job, execution: Execution) -> int:
    return cores_of(execution) if job.parallel else 1


def _run_segments(
    job: EngineJob,
    indices: Indices,
    execution: Execution,
    items: str,
    show_progress: Callable[[int, int], None],
) -> Tally:
    def run_segment(segment: Job, number: int) -> Tally:
        """All the chunks on one segment of patterns, so that its fault-free run is worked out once."""

        def show_overall_progress(done: int, total: int) -> None:
            show_progress((number * total + done) // len(job.segments), total)

        return _run_chunks(segment, indices, execution, items, show_overall_progress)

    return job.by_segments(run_segment)


def _run_chunks(
    job: Job, indices: Indices, execution: Execution, items: str, show_progress: Callable[[int, int], None]
) -> Tally:
    gathers_coverage = isinstance(job, TargetJob) and job.target.gathers
    if execution.scheduler and not job.parallel:
        raise InputError("a board is one device, so its work cannot go to a cluster")
    if execution.scheduler and gathers_coverage:
        raise InputError("coverage is gathered on one machine, so its work cannot go to a cluster")
    checkpoint = None if gathers_coverage else execution.checkpoint
    total = len(indices)
    threads = _threads(job, execution)
    size = min(job.chunk_size, math.ceil(total / threads))
    chunks = {start: indices[start : start + size] for start in range(0, total, size)}

    merger = _TallyMerger(total)
    store = checkpoint.begin(fingerprint(job, indices)) if checkpoint else None
    for start, chunk in list(chunks.items()):
        if store and (tally := store.load(start, len(chunk))):
            merger.add(start, len(chunk), tally)
            del chunks[start]
    if merger.done:
        progress.info("resuming: %s of %s %s were done already", f"{merger.done:,}", f"{total:,}", items)
    show_progress(merger.done, total)

    if execution.scheduler:
        results = on_cluster(job, chunks, execution.scheduler, execution.wait)
    else:
        results = on_threads(job, chunks, threads)
    with closing(results):
        for start, tally in results:
            if store:
                store.save(start, len(chunks[start]), tally)
            merger.add(start, len(chunks[start]), tally)
            show_progress(merger.done, total)
    if checkpoint:
        checkpoint.finish()
    return merger.result()
