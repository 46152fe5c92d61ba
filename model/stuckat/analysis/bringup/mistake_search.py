"""Trying the usual mistakes against a capture: on a few rows first, and only the promising ones on all."""

from collections.abc import Iterator

import numpy as np

from stuckat.analysis.bringup.context import CaptureContext, Fit
from stuckat.analysis.bringup.mistakes import usual_mistakes
from stuckat.arrays import Array

_PROBE_ROWS = 8
_MOST_NEAR = 8


def _equal(predicted: Array | None, values: Array) -> bool:
    return predicted is not None and np.array_equal(predicted, values)


def _shifted(fault_free: Array, capture: Array) -> Iterator[tuple[str, Array]]:
    """The capture as each shift would give it. It may have one row more or fewer than there are patterns."""
    for how, source, start in (("one row late", fault_free, 1), ("one row early", fault_free[1:], 0)):
        overlap = min(len(source), len(capture) - start)
        if overlap:
            values = capture.copy()
            values[start : start + overlap] = source[:overlap]
            yield f"rows shifted by one: the capture is {how}", values


def fitting_shifts(fault_free: Array, capture: Array) -> list[str]:
    return [name for name, values in _shifted(fault_free, capture) if np.array_equal(values, capture)]


class MistakeSearch:
    """Every mistake is probed once, on the capture's most informative rows. A mistake is known by its number."""

    def __init__(self, context: CaptureContext, capture: Array) -> None:
        self._context = context
        self._capture = capture
        self._mistakes = usual_mistakes(context)
        self._probe_rows = context.rows_by_information(capture)[:_PROBE_ROWS]
        self._probe_context = context.take(self._probe_rows)
        probes = (mistake.predict() for mistake in usual_mistakes(self._probe_context))
        self._probes = {number: values for number, values in enumerate(probes) if values is not None}

    def exact(self, values: Array) -> list[str]:
        """The mistakes that give exactly these values, which differ from the fault-free ones."""
        numbers = [
            number for number, probe in self._probes.items() if _equal(probe, values[self._probe_rows])
        ]
        if numbers and values is not self._capture:  # other rows may tell more about these values
            rows = self._context.rows_by_information(values)[:_PROBE_ROWS]
            on_rows = usual_mistakes(self._context.take(rows))
            numbers = [number for number in numbers if _equal(on_rows[number].predict(), values[rows])]
        candidates = [self._mistakes[number] for number in numbers]
        names = [mistake.name for mistake in candidates if _equal(mistake.predict(), values)]
        return [*fitting_shifts(self._context.fault_free, values), *dict.fromkeys(names)]

    def near(self) -> Iterator[tuple[Fit, Array]]:
        """The best few that fit better than no mistake does, with what they give."""
        context, capture = self._context, self._capture
        baseline = context.fit(context.fault_free, capture)
        for _, shifted in _shifted(context.fault_free, capture):
            fit = context.fit(shifted, capture)
            if fit.missed < baseline.missed - 1:  # a shift gets one row for nothing
                yield fit, shifted

        probed = capture[self._probe_rows]
        probe_baseline = context.fit(self._probe_context.fault_free, probed)
        fits = {number: context.fit(values, probed) for number, values in self._probes.items()}
        promising = [number for number, fit in fits.items() if fit.improves_on(probe_baseline)]
        for number in sorted(promising, key=fits.__getitem__)[:_MOST_NEAR]:
            values = self._mistakes[number].predict()
            if values is not None and (fit := context.fit(values, capture)).improves_on(baseline):
                yield fit, values
