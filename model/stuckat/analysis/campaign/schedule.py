"""Cutting a campaign into chunks, and running them on all cores or on a cluster."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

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


class _Gatherer:
    """Puts chunks together in list order, whatever the order in which they finish."""

    def __init__(self, faults: int) -> None:
        self.faults, self.done = faults, 0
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


def run_chunks(job: Job, indices: Indices, execution: Execution | None, items: str = "faults") -> Tally:
    """Run the faults at `indices` and gather their columns, in that order. A message calls them `items`."""
    how = execution or Execution()
    if not isinstance(job, EngineJob):
        return _run_chunks(job, indices, how, items)

    def run(slab: Job, number: int) -> Tally:
        """All the chunks on one slab of patterns, so that its fault-free run is worked out once."""

        def tell(done: int, total: int) -> None:
            if how.progress:
                how.progress((number * total + done) // len(job.slabs), total)

        return _run_chunks(slab, indices, replace(how, progress=tell), items)

    return job.by_slabs(run)


def _run_chunks(job: Job, indices: Indices, how: Execution, items: str) -> Tally:
    gathered = _Gatherer(len(indices))
    if how.scheduler and not job.parallel:
        raise InputError("a board is one device, so its work cannot go to a cluster")
    if isinstance(job, TargetJob) and job.target.gathers:
        if how.scheduler:
            raise InputError("coverage is gathered on one machine, so its work cannot go to a cluster")
        how = replace(how, checkpoint=None)
    jobs = (how.jobs or usable_cores()) if job.parallel else 1
    tell = how.progress or (lambda done, total: None)
    size = min(job.chunk_size, -(-len(indices) // jobs))
    chunks = {start: indices[start : start + size] for start in range(0, len(indices), size)}
    store = how.checkpoint.begin(fingerprint(job, indices)) if how.checkpoint else None
    for start, chunk in list(chunks.items()):
        if store and (tally := store.load(start, len(chunk))):
            gathered.add(start, len(chunks.pop(start)), tally)
    if gathered.done:
        progress.info(
            "resuming: %s of %s %s were done already", f"{gathered.done:,}", f"{len(indices):,}", items
        )
    tell(gathered.done, len(indices))
    with closing(
        on_cluster(job, chunks, how.scheduler, how.wait) if how.scheduler else on_threads(job, chunks, jobs)
    ) as results:
        for start, tally in results:
            if store:
                store.save(start, len(chunks[start]), tally)
            gathered.add(start, len(chunks[start]), tally)
            tell(gathered.done, len(indices))
    if how.checkpoint:
        how.checkpoint.finish()
    return gathered.result()
