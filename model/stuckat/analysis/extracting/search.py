"""A beam search for the arithmetic with which a network gives what a design gave."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from stuckat.analysis.extracting.settings import Changes, with_changes
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.compare import differing_patterns
from stuckat.spec.design import Design
from stuckat.spec.golden import Run, run_design
from stuckat.spec.networks.fixed import FixedNetwork

_BEAM_WIDTHS = (3, 24)  # in turn
_MOST_WORK = 5e9  # products in all trials, after which no round begins
_IDLE_ROUNDS = 2  # in which nothing came nearer, after which the search ends


class Trial(NamedTuple):
    changes: Changes
    differs: Array  # for each pattern
    distance: float  # the share of those patterns, and the mean number of wrong bits in a score


class ArithmeticSearch:
    """`steps` gives the changes to try on a network."""

    def __init__(
        self,
        network: FixedNetwork,
        x: Array,
        observed: Run,
        steps: Callable[[FixedNetwork], Iterable[Changes]],
    ) -> None:
        self._network = network
        self._x = x
        self._observed = observed
        self._steps = steps
        self._trials: dict[frozenset[object], Trial | None] = {}

    def _run(self, changes: Changes) -> Trial | None:
        try:
            network = with_changes(self._network, changes)
        except InputError:
            return None
        model = run_design(Design(network), self._x)
        differs = differing_patterns(network, model, self._observed)
        distance = differs.mean()
        for name in {"accumulators", "outputs"}.intersection(self._observed.shown):
            errors = getattr(model, name).astype(np.float64) - getattr(self._observed, name)
            distance += np.log2(1 + np.abs(errors)).mean()
        return Trial(changes, differs, float(distance))

    def _trial(self, changes: Changes) -> Trial | None:
        key = frozenset(changes.items())
        if key not in self._trials:
            self._trials[key] = self._run(changes)
        return self._trials[key]

    def _next_beam(self, beam: list[Trial], visited: set[float]) -> list[Trial]:
        """Trials at one distance most likely compute the same, so only the first of them goes on."""
        at_distance: dict[float, Trial] = {}
        for start in beam:
            for step in self._steps(with_changes(self._network, start.changes)):
                if (trial := self._trial(start.changes | step)) and trial.distance not in visited:
                    if not trial.distance:
                        return [trial]
                    at_distance.setdefault(trial.distance, trial)
        return [at_distance[distance] for distance in sorted(at_distance)]

    def _without_needless_changes(self, trial: Trial, patterns: slice) -> Trial:
        for setting in trial.changes:
            simpler = self._trial(
                {other: value for other, value in trial.changes.items() if other != setting}
            )
            if simpler and not simpler.differs[patterns].any():
                return self._without_needless_changes(simpler, patterns)
        return trial

    def _descend(self, start: Trial, width: int) -> Trial:
        nearest, beam, visited = start, [start], {start.distance}
        idle_rounds = 0
        most_trials = _MOST_WORK / (len(self._x) * self._network.parameters)
        while beam and nearest.distance and idle_rounds < _IDLE_ROUNDS and len(self._trials) < most_trials:
            beam = self._next_beam(beam, visited)[:width]
            visited.update(trial.distance for trial in beam)
            idle_rounds += 1
            if beam and beam[0].distance < nearest.distance:
                nearest, idle_rounds = beam[0], 0
        return nearest

    def best(self, required: int) -> Trial:
        """One that fits all patterns; or else the first `required` of them; or else the network as it is."""
        unchanged = self._trial({})
        assert unchanged
        for width in _BEAM_WIDTHS:
            if not self._descend(unchanged, width).distance:
                break

        by_distance = sorted(filter(None, self._trials.values()), key=lambda trial: trial.distance)
        for patterns in (slice(None), slice(required)):
            for trial in (unchanged, *by_distance):
                if not trial.differs[patterns].any():
                    return self._without_needless_changes(trial, patterns)
        return unchanged
