"""Trying the usual mistakes against a capture: on a few rows first, and only the promising ones on all."""

from collections.abc import Iterator

import numpy as np

from stuckat.analysis.bringup.mistakes import MISTAKES, Outcomes
from stuckat.analysis.bringup.scene import Fit, Scene
from stuckat.arrays import Array

_PROBE_ROWS, _MOST_NEAR = 8, 8


def _outcomes(scene: Scene) -> Outcomes:
    return (outcome for mistake in MISTAKES for outcome in mistake(scene))


def _same(predicted: Array | None, values: Array) -> bool:
    return predicted is not None and np.array_equal(predicted, values)


def _shifted(healthy: Array, capture: Array) -> Iterator[tuple[str, Array]]:
    """The capture as each shift would give it. It may have one row more or fewer than there are patterns."""
    for how, ours, start in (("one row late", healthy, 1), ("one row early", healthy[1:], 0)):
        if shared := min(len(ours), len(capture) - start):
            values = capture.copy()
            values[start : start + shared] = ours[:shared]
            yield f"rows shifted by one: the capture is {how}", values


def shifts(healthy: Array, capture: Array) -> list[str]:
    return [name for name, values in _shifted(healthy, capture) if np.array_equal(values, capture)]


class Trying:
    """Every mistake is run once on the rows of the capture that tell the most."""

    def __init__(self, scene: Scene, capture: Array) -> None:
        self._scene, self._capture = scene, capture
        self._rows = scene.telling(capture)[:_PROBE_ROWS]
        self._few, self._outcomes = scene.take(self._rows), list(_outcomes(scene))
        probes = (probe() for _, probe in _outcomes(self._few))
        self._probed = {n: values for n, values in enumerate(probes) if values is not None}

    def exact(self, values: Array) -> list[str]:
        """The mistakes that give exactly these values, which differ from the healthy ones."""
        left = [n for n, probed in self._probed.items() if _same(probed, values[self._rows])]
        if left and values is not self._capture:  # other rows may tell more about them
            rows = self._scene.telling(values)[:_PROBE_ROWS]
            probes = [probe for _, probe in _outcomes(self._scene.take(rows))]
            left = [n for n in left if _same(probes[n](), values[rows])]
        outcomes = (self._outcomes[n] for n in left)
        names = (name for name, prediction in outcomes if _same(prediction(), values))
        return [*shifts(self._scene.healthy, values), *dict.fromkeys(names)]

    def near(self) -> Iterator[tuple[Fit, Array]]:
        """The best few, where they improve on no mistake, with what they give."""
        scene, capture, few = self._scene, self._capture, self._few
        fits = {n: few.fit(values, capture[self._rows]) for n, values in self._probed.items()}
        unexplained = few.fit(few.healthy, capture[self._rows])
        best = sorted((n for n in fits if fits[n].improves_on(unexplained)), key=fits.__getitem__)[
            :_MOST_NEAR
        ]
        healthy = scene.fit(scene.healthy, capture)
        for _, moved in _shifted(scene.healthy, capture):
            if (
                fit := scene.fit(moved, capture)
            ).missed < healthy.missed - 1:  # a shift gets one row for nothing
                yield fit, moved
        for values in (self._outcomes[n][1]() for n in best):
            if values is not None and (fit := scene.fit(values, capture)).improves_on(healthy):
                yield fit, values
