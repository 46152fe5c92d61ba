"""Putting the explanations of a capture in order: the exact ones, and then the nearest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from stuckat.analysis.bringup.context import CaptureContext, Fit
from stuckat.analysis.bringup.fault_search import LINE_KINDS, FaultSearch, NearFault, fault_lists
from stuckat.analysis.bringup.mistake_search import MistakeSearch
from stuckat.arrays import Array
from stuckat.spec.fault import Fault

_MOST_EXACT = 10
_MOST_PREDICTIONS = 3
_MOST_ALIKE = 3
_AHEAD_OF_A_GLITCH = 2
_USUAL_LANES = (1, 2, 4, 8, 16, 32)
_OTHER_LANES_WORK = 1e6  # lanes x parameters


class Cause(NamedTuple):
    """Faults that are present together, or a mistake. With neither, the design is fault-free."""

    faults: tuple[Fault, ...] = ()
    mistake: str | None = None

    def __str__(self) -> str:
        return self.mistake or " and ".join(map(str, self.faults)) or "no fault"


@dataclass(frozen=True)
class Explanation:
    """A cause, the rows of the capture that it gives, and other causes that no row of it tells from this one."""

    faults: tuple[Fault, ...]
    mistake: str | None
    matching: int
    alike: tuple[Cause, ...] = ()

    @property
    def cause(self) -> Cause:
        return Cause(self.faults, self.mistake)


def as_explanations(causes: Sequence[Cause], matching: int, most: int = _MOST_EXACT) -> list[Explanation]:
    """For the first few of some causes that all give the same."""
    return [
        Explanation(*cause, matching, (*causes[:n], *causes[n + 1 :]))
        for n, cause in enumerate(causes[:most])
    ]


def exact_causes(search: FaultSearch, mistake_search: MistakeSearch, values: Array) -> list[Cause]:
    """Every mistake and single fault that gives these values, the likeliest first."""
    mistakes = [Cause(mistake=name) for name in mistake_search.exact(values)]
    faults = [Cause((fault,)) for fault in search.exact(values)]
    # Many mistakes give the same dead outputs, and must not crowd out a dead lane.
    return [*mistakes[:2], *faults[:1], *mistakes[2:], *faults[1:]]


def nearest_singles(
    search: FaultSearch, mistake_search: MistakeSearch, near: Sequence[NearFault]
) -> Iterator[Explanation]:
    """The best few predictions, each with every cause that gives it."""
    context, capture = search.context, search.capture
    baseline = context.fit(context.fault_free, capture)
    # For each fit, a fault or the values of a mistake.
    guesses: dict[Fit, Array | Fault] = dict(reversed(near))
    guesses.update(mistake_search.near())
    guesses[baseline] = context.fault_free
    # A fault that only brings one glitched row nearer explains no more than the glitch does.
    best_fits = [baseline] if baseline.missed == 1 else sorted(guesses)[:_MOST_PREDICTIONS]
    for fit in best_fits:
        guess = guesses[fit]
        values = context.under_faults([guess]) if isinstance(guess, Fault) else guess
        causes = [Cause()] if values is context.fault_free else exact_causes(search, mistake_search, values)
        yield from as_explanations(causes, len(capture) - fit.missed, _MOST_ALIKE)


def in_order(exact: Sequence[Cause], rows: int, inexact: Sequence[Explanation]) -> list[Explanation]:
    """Where one glitched row would account for the rest, the exact fits may be chance, and must leave it room."""
    may_be_a_glitch = bool(inexact) and inexact[0].matching == rows - 1
    return [*as_explanations(exact, rows, _AHEAD_OF_A_GLITCH if may_be_a_glitch else _MOST_EXACT), *inexact]


def other_lanes(context: CaptureContext, capture: Array) -> list[int]:
    """The usual numbers of lanes with which a line, a lane or a mistake gives the capture. Large designs try few."""
    fitting = []
    for lanes in _USUAL_LANES:
        if lanes != context.design.lanes and lanes * context.network.parameters <= _OTHER_LANES_WORK:
            other = replace(context, design=replace(context.design, lanes=lanes))
            search = FaultSearch(other, fault_lists(other.design, LINE_KINDS), capture)
            if exact_causes(search, MistakeSearch(other, capture), capture):
                fitting.append(lanes)
    return fitting
