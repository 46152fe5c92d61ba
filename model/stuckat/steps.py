"""The steps that are under way, and how long they have left. `cli/progress.py` shows them."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

_Item = TypeVar("_Item")
_TELLING_SHARE = 0.02  # of a step's work; less says little of its pace


@dataclass(eq=False)
class Step:
    """`expected` is a rough guess at its seconds. It serves until the step has counted some of its work as done."""

    doing: str
    expected: float | None = None
    started: float = 0.0
    _first_share: float | None = None  # above 0 in a resumed run
    _paced_end: float | None = None

    def advance(self, done: float, total: float) -> None:
        share = done / total if total else 1.0
        if self._first_share is None:
            self._first_share = share
        gained = share - self._first_share
        if gained >= _TELLING_SHARE or (gained > 0 and self.expected is None):
            now = time.monotonic()
            self._paced_end = now + (now - self.started) * (1 - share) / gained

    def seconds_left(self) -> float | None:
        """Below 0 if it is overdue."""
        if self._paced_end is not None:
            return self._paced_end - time.monotonic()
        return None if self.expected is None else self.started + self.expected - time.monotonic()


class Status(NamedTuple):
    doing: str
    seconds_left: float | None  # of the latest step that can tell
    seconds_left_in_all: float | None  # if the outermost can


_under_way: list[Step] = []  # of all threads, the outermost first


@contextmanager
def step(doing: str, expected: float | None = None) -> Iterator[Step]:
    """`doing` is such as `placing the design`."""
    new = Step(doing, expected, started=time.monotonic())
    _under_way.append(new)
    try:
        yield new
    finally:
        _under_way.remove(new)


def stepping(doing: str, items: Sequence[_Item]) -> Iterator[_Item]:
    """A step through items that take about the same time each."""
    with step(doing) as current:
        for done, item in enumerate(items):
            current.advance(done, len(items))
            yield item


def status() -> Status | None:
    """None between steps."""
    steps = _under_way.copy()
    if not steps:
        return None
    names = list(dict.fromkeys(current.doing for current in steps))
    lefts = [left for current in steps if (left := current.seconds_left()) is not None]
    left_in_all = None if steps[0].seconds_left() is None else max(lefts, default=None)
    return Status(", ".join(names[-2:]), lefts[-1] if lefts else None, left_in_all)


def duration_text(seconds: float) -> str:
    """As rough as an estimate is."""
    if seconds < 95:
        return f"{5 * math.ceil(seconds / 5)} seconds"
    if seconds < 2 * 3600:
        return f"{round(seconds / 60)} minutes"
    return f"{seconds / 3600:,.1f} hours"
