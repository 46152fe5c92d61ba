"""Trying the usual mistakes against a capture: on a few rows first, and only the promising ones on all."""

from collections.abc import Iterator

import numpy as np

from stuckat.arrays import Array
from stuckat.bringup.mistakes import MISTAKES, Outcomes, Prediction
from stuckat.bringup.scene import Fit, Scene

_PROBE_ROWS, _MOST_NEAR = 8, 8


def _outcomes(scene: Scene) -> Outcomes:
    return (outcome for mistake in MISTAKES for outcome in mistake(scene))


def _probed(scene: Scene, capture: Array) -> Iterator[tuple[Fit, str, Prediction]]:
    """The mistakes that improve on none in a few rows: the fit there, and the prediction for all rows."""
    rows = scene.telling(capture)[:_PROBE_ROWS]
    few = scene.take(rows)
    healthy = few.fit(few.healthy, capture[rows])
    for (name, probe), (_, prediction) in zip(_outcomes(few), _outcomes(scene), strict=True):
        if (values := probe()) is not None and (fit := few.fit(values, capture[rows])).improves_on(healthy):
            yield fit, name, prediction


def _shifted(healthy: Array, capture: Array) -> Iterator[tuple[str, Array]]:
    """The capture as each shift would give it. It may have one row more or fewer than there are patterns."""
    for how, ours, start in (("one row late", healthy, 1), ("one row early", healthy[1:], 0)):
        if shared := min(len(ours), len(capture) - start):
            values = capture.copy()
            values[start : start + shared] = ours[:shared]
            yield f"rows shifted by one: the capture is {how}", values


def shifts(healthy: Array, capture: Array) -> list[str]:
    return [name for name, values in _shifted(healthy, capture) if np.array_equal(values, capture)]


def exact_mistakes(scene: Scene, capture: Array) -> list[str]:
    """The mistakes that give exactly this capture."""
    fitting = ((name, prediction()) for fit, name, prediction in _probed(scene, capture) if not fit.missed)
    names = (name for name, values in fitting if values is not None and np.array_equal(values, capture))
    return [*shifts(scene.healthy, capture), *dict.fromkeys(names)]


def near_mistakes(scene: Scene, capture: Array) -> Iterator[tuple[Fit, Array]]:
    """The best few, where they improve on no mistake, with what they give."""
    best = sorted(_probed(scene, capture), key=lambda each: each[0])[:_MOST_NEAR]
    healthy = scene.fit(scene.healthy, capture)
    for _, moved in _shifted(scene.healthy, capture):
        if (fit := scene.fit(moved, capture)).missed < healthy.missed - 1:  # a shift gets one row for nothing
            yield fit, moved
    for values in (prediction() for _, _, prediction in best):
        if values is not None and (fit := scene.fit(values, capture)).improves_on(healthy):
            yield fit, values
