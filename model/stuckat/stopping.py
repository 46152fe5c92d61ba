"""Calling off work that runs in another thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from stuckat.arrays import Array

_thread = threading.local()


class Stopped(BaseException):
    """Unwinds a thread whose results are no longer wanted."""


def new_flag() -> Array:
    """An array of one bool, so that a compiled kernel can watch it too."""
    return np.zeros(1, np.bool_)


@contextmanager
def watching(flag: Array) -> Iterator[None]:
    _thread.flag = flag
    try:
        yield
    finally:
        del _thread.flag


def stop_flag() -> Array:
    """The flag that this thread is watching."""
    return getattr(_thread, "flag", new_flag())


def raise_if_stopped() -> None:
    if stop_flag()[0]:
        raise Stopped
