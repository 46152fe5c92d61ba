"""A long run says what it is doing and how long is left. The clock of these tests is their own."""

import io
import sys
import threading
from types import SimpleNamespace

import pytest

from cases import conformance
from stuckat import Execution, ProgressDisplay, run_campaign, steps
from stuckat.cli import progress
from stuckat.cli.progress import status_text
from stuckat.steps import status, step, stepping


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(steps, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def line():
    return status_text(status(), 12)


def test_a_guess_serves_until_the_pace_is_known(clock):
    with step("placing", 40) as placing:
        placing.advance(0, 100)
        clock.now = 10
        assert line() == "placing: about 30 seconds left"
        placing.advance(5, 100)
        assert line() == "placing: about 3 minutes left"
    assert line() == "working: 12 seconds so far"


def test_a_resumed_run_is_paced_by_what_it_has_done_since(clock):
    with step("running") as running:
        running.advance(80, 100)
        assert "too early to say" in line()
        clock.now = 20
        running.advance(90, 100)
        assert line() == "running: about 20 seconds left"


def test_an_overdue_step_promises_nothing(clock):
    with step("placing", 5):
        clock.now = 12
        assert line() == "placing: 12 seconds so far, which is longer than expected"


def test_an_inner_step_gives_its_own_time_and_that_of_the_whole(clock):
    with step("assessing", 60):
        lines = []
        for _ in stepping("training", range(4)):
            lines.append(line())
            clock.now += 5
    assert lines[1] == "assessing, training: about 55 seconds left, 15 seconds of them in this step"


def test_an_inner_step_s_time_is_not_given_as_that_of_the_whole(clock):
    with step("repeating"), step("training", 5):
        assert line() == "repeating, training: about 5 seconds left in this step"


def test_a_campaign_is_a_step_that_ends_with_it():
    seen = []
    campaign = run_campaign(
        *conformance("cascade"), execution=Execution(progress=lambda *_: seen.append(status()))
    )
    assert seen[-1].doing == f"running {campaign.faults:,} faults" and seen[-1].seconds_left <= 0
    assert status() is None


class Screen(io.StringIO):
    def __init__(self, is_a_terminal):
        super().__init__()
        self.isatty = lambda: is_a_terminal
        self.has_a_line = threading.Event()

    def write(self, text):
        written = super().write(text)
        if "left" in text:
            self.has_a_line.set()
        return written


@pytest.mark.parametrize("is_a_terminal", [False, True])
def test_a_pipe_gets_plain_lines_and_a_terminal_a_live_one(monkeypatch, is_a_terminal):
    screen = Screen(is_a_terminal)
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "_FIRST_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with step("placing [b]it[/b]", 3600), ProgressDisplay():
        assert screen.has_a_line.wait(60)
    assert "placing [b]it[/b]: about 60 minutes left" in screen.getvalue()
    assert ("\x1b[" in screen.getvalue()) == is_a_terminal
