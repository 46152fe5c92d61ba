"""Showing what a long run is doing: a live line on a terminal, and a line now and then in a pipe or a log."""

import sys
import threading
import time

import click

from stuckat.report.content import printable
from stuckat.steps import Status, duration_text, status

QUIET_SECONDS = 10.0  # a log says nothing of a shorter run
_LONGEST_SILENCE = 60.0
_FIRST_SECONDS = 2.0  # before anything is shown
_TICK_SECONDS = 0.25


def status_text(current: Status | None, elapsed: float) -> str:
    so_far = f"{elapsed:,.0f} seconds so far"
    if current is None:
        return f"working: {so_far}"
    doing, left, left_in_all = current
    if left is None:
        return f"{doing}: {so_far}, and too early to say how long is left"
    if max(left, left_in_all or 0) <= 0:
        return f"{doing}: {so_far}, which is longer than expected"
    if left_in_all is None:
        return f"{doing}: about {duration_text(left)} left in this step"
    in_all = duration_text(left_in_all)
    if left <= 0 or duration_text(left) == in_all:
        return f"{doing}: about {in_all} left"
    return f"{doing}: about {in_all} left, {duration_text(left)} of them in this step"


class ProgressDisplay:
    """Within `with ProgressDisplay():`, a long run says on standard error what it is doing and how long is left."""

    def __enter__(self) -> "ProgressDisplay":
        self._started = time.monotonic()
        self._is_over = threading.Event()
        show = self._show_live if sys.stderr.isatty() else self._show_lines
        self._thread = threading.Thread(target=show, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """A live line is gone when this returns."""
        self._is_over.set()
        self._thread.join()

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def _show_lines(self) -> None:
        """The first comes as soon as the run looks long. Later ones thin out, so that a log stays short."""
        if self._is_over.wait(_FIRST_SECONDS):
            return
        pause = _TICK_SECONDS
        while not self._is_over.wait(pause):
            current = status()
            left = (current and (current.seconds_left_in_all or current.seconds_left)) or 0
            if self._elapsed + max(left, 0) >= QUIET_SECONDS:
                click.echo(printable(status_text(current, self._elapsed)), err=True)
                pause = min(max(QUIET_SECONDS, self._elapsed / 10), _LONGEST_SILENCE)

    def _show_live(self) -> None:
        if self._is_over.wait(_FIRST_SECONDS):
            return
        from rich.console import Console  # slow to import
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("line")
        with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
            while True:
                spinner.update(text=Text(printable(status_text(status(), self._elapsed))))
                if self._is_over.wait(_TICK_SECONDS):
                    return
