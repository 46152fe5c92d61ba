"""Putting the explanations of a capture in order: the exact ones, and then the nearest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from stuckat.analysis.bringup.scene import Fit, Scene
from stuckat.analysis.bringup.search import LINE_KINDS, Near, Search, fault_lists
from stuckat.analysis.bringup.trying import Trying
from stuckat.arrays import Array
from stuckat.spec.fault import Fault

_MOST_EXACT, _MOST_PREDICTIONS, _MOST_ALIKE = 10, 3, 3
_AHEAD_OF_A_GLITCH = 2
_USUAL_LANES, _HINT_WORK = (1, 2, 4, 8, 16, 32), 1e6  # lanes x parameters


class Cause(NamedTuple):
    """Faults that are present together, or a mistake. With neither, the design is sound."""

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


def entries(causes: Sequence[Cause], matching: int, most: int = _MOST_EXACT) -> list[Explanation]:
    """For the first few of some causes that all give the same."""
    return [
        Explanation(*cause, matching, (*causes[:n], *causes[n + 1 :]))
        for n, cause in enumerate(causes[:most])
    ]


def exact_causes(search: Search, trying: Trying, values: Array) -> list[Cause]:
    """Every mistake and single fault that gives these values, the likeliest first."""
    mistakes = [Cause(mistake=name) for name in trying.exact(values)]
    faults = [Cause((fault,)) for fault in search.exact(values)]
    # Many mistakes give the same dead outputs, and must not crowd out a dead lane.
    return [*mistakes[:2], *faults[:1], *mistakes[2:], *faults[1:]]


def nearest_singles(search: Search, trying: Trying, near: Sequence[Near]) -> Iterator[Explanation]:
    """The best few predictions, each with every cause that gives it."""
    scene, capture = search.scene, search.capture
    healthy = scene.fit(scene.healthy, capture)
    guesses: dict[Fit, Array | Fault] = {each.fit: each.fault for each in reversed(near)}
    guesses |= dict(trying.near()) | {healthy: scene.healthy}
    # A fault that only brings one glitched row nearer explains no more than the glitch does.
    for fit in [healthy] if healthy.missed == 1 else sorted(guesses)[:_MOST_PREDICTIONS]:
        guess = guesses[fit]
        values = scene.under([guess]) if isinstance(guess, Fault) else guess
        causes = [Cause()] if values is scene.healthy else exact_causes(search, trying, values)
        yield from entries(causes, len(capture) - fit.missed, _MOST_ALIKE)


def in_order(exact: Sequence[Cause], rows: int, inexact: Sequence[Explanation]) -> list[Explanation]:
    """Where one glitched row would account for the rest, the exact fits may be chance, and must leave it room."""
    may_be_a_glitch = bool(inexact) and inexact[0].matching == rows - 1
    return [*entries(exact, rows, _AHEAD_OF_A_GLITCH if may_be_a_glitch else _MOST_EXACT), *inexact]


def other_lanes(scene: Scene, capture: Array) -> list[int]:
    """The usual numbers of lanes with which a line, a lane or a mistake gives the capture. Large designs try few."""
    found = []
    for lanes in _USUAL_LANES:
        if lanes != scene.design.lanes and lanes * scene.network.parameters <= _HINT_WORK:
            other = replace(scene, design=replace(scene.design, lanes=lanes))
            search = Search(other, fault_lists(other.design, LINE_KINDS), capture)
            if exact_causes(search, Trying(other, capture), capture):
                found.append(lanes)
    return found
