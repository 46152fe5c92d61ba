"""Running work on threads, and calling it off."""

import os
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from stuckat.arrays import Array

_STOP_SECONDS = 0.7
_Key = TypeVar("_Key")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_this_thread = threading.local()
_blas_controller = cache(ThreadpoolController)


class Stopped(BaseException):
    """Unwinds a thread whose results are no longer wanted."""


def new_stop_flag() -> Array:
    """An array of one bool, so that a compiled kernel can watch it too."""
    return np.zeros(1, np.bool_)


@contextmanager
def stoppable_by(flag: Array) -> Iterator[None]:
    """Within this, `raise_if_stopped` raises in this thread once the flag is set."""
    _this_thread.flag = flag
    try:
        yield
    finally:
        del _this_thread.flag


def raise_if_stopped() -> None:
    if getattr(_this_thread, "flag", False):
        raise Stopped


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_threads(
    work: Callable[[_Item], _Result], items: Mapping[_Key, _Item], jobs: int
) -> Generator[tuple[_Key, _Result], None, None]:
    """Each item's result as it finishes. Threads are enough: tools are processes, and kernels release the GIL."""
    pool = ThreadPoolExecutor(jobs)
    stop = new_stop_flag()

    def stoppable(item: _Item) -> _Result:
        with stoppable_by(stop):
            return work(item)

    futures = {}
    try:
        with _blas_controller().limit(limits=1):  # its threads would come on top of ours
            for key, item in items.items():
                futures[pool.submit(stoppable, item)] = key
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
    finally:
        stop[0] = True
        pool.shutdown(wait=False, cancel_futures=True)
        # A thread that is compiling cannot be stopped, and is left to end by itself.
        wait([future for future in futures if not future.cancelled()], timeout=_STOP_SECONDS)
