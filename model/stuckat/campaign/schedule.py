"""Cutting a campaign into chunks and running them on all cores."""

import os
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from stuckat.arrays import Array
from stuckat.campaign.tally import Mismatch, Tally
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList, Indices
from stuckat.rtl.tools import stop_all


class Job(Protocol):
    """Work on any chunk of one fault list. The result must not depend on how the list is cut."""

    @property
    def faults(self) -> FaultList: ...

    @property
    def chunk_size(self) -> int: ...

    def __call__(self, indices: Indices) -> Tally: ...


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How a campaign is run. None of it changes the results.

    `jobs` is the number of cores to use, by default all. `progress` is told (faults done, faults in all).
    """

    jobs: int | None = None
    progress: Callable[[int, int], None] | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1; got {self.jobs}")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _on_threads(job: Job, chunks: dict[int, Indices], jobs: int) -> Generator[tuple[int, Tally], None, None]:
    """Threads are enough: simulators are processes of their own, and the kernels release the GIL."""
    with ThreadPoolExecutor(jobs) as pool:
        futures = {pool.submit(job, chunk): start for start, chunk in chunks.items()}
        try:
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
        finally:
            running = [future for future in futures if not future.cancel()]
            while wait(running, timeout=0.05).not_done:
                stop_all()


def run_chunks(job: Job, indices: Indices, execution: Execution) -> Tally:
    """Run the faults at `indices` and gather their columns, in that order."""
    jobs = execution.jobs or usable_cores()
    size = min(job.chunk_size, -(-len(indices) // jobs))
    chunks = {start: indices[start : start + size] for start in range(0, len(indices), size)}
    columns: dict[str, Array] = {}
    mismatches: dict[int, Mismatch] = {}
    done, tell = 0, execution.progress or (lambda done, total: None)
    tell(done, len(indices))
    with closing(_on_threads(job, chunks, jobs)) as results:
        for start, tally in results:
            for name, values in tally.columns.items():
                if name not in columns:
                    columns[name] = np.empty(len(indices), values.dtype)
                columns[name][start : start + size] = values
            if tally.mismatch:
                mismatches[start] = tally.mismatch
            done += len(chunks[start])
            tell(done, len(indices))
    return Tally(columns, mismatches[min(mismatches)] if mismatches else None)
