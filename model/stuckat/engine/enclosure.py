"""Proving that a unit's output can move some way without changing a decision.

As the output goes a share t of the way, each later value stays within `radius` of `centre + t * slope`. Sums keep
that form. A clamp replaces its kinks by a chord and a larger radius, and any other monotone stage gives up the slope.
"""

from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import ROUNDING
from stuckat.engine.downstream import BATCH_VALUES, Cases, Downstream, Step
from stuckat.engine.kernels import inlined, kernel
from stuckat.engine.margins import Margins
from stuckat.engine.runs import Runs

_FEWEST_LEVELS = 32  # with fewer, rounding outweighs what a chord gains


@kernel
def _begin(
    rest: Array,
    direct: Array,
    bounds: Array,
    units: Array,
    patterns: Array,
    moves: Array,
    terms: Array,
    form: Array,
) -> None:
    error, noise = terms[0], terms[1]
    for j in range(len(rest)):
        centre, slope, radius, own = form[0, j], form[1, j], form[2, j], rest[j]
        for n in range(len(centre)):
            centre[n] = own[patterns[n]]
        for r, unit in enumerate(units):
            run, by, weight = (
                slope[bounds[r] : bounds[r + 1]],
                moves[bounds[r] : bounds[r + 1]],
                direct[unit, j],
            )
            for n in range(len(run)):
                run[n] = weight * by[n]
        for n in range(len(centre)):
            radius[n] = noise + error * (abs(centre[n]) + abs(slope[n]))


@kernel
def _chords(centres: Array, slopes: Array, radii: Array, lines: Array, lost: Array) -> None:
    """`lost` becomes positive where an accumulator may leave the stage's window."""
    for j in range(len(lines)):
        centre, slope, radius = centres[j], slopes[j], radii[j]
        gain, offset, low, high, noise, first, last, error, half, tiny = lines[j]
        zero = half - half
        for n in range(len(centre)):
            c, s, r = centre[n], slope[n], radius[n]
            lost[n] = max(lost[n], max(first - (c + min(s, zero) - r), c + max(s, zero) + r - last))
            a, s = gain * c + offset, gain * s
            r = abs(gain) * r + noise + error * (abs(gain * c) + abs(offset) + abs(s))
            u, v = min(a, a + s), max(a, a + s)
            start, end = min(max(a, low), high), min(max(a + s, low), high)
            rise = abs(end - start)
            steepness = rise / max(v - u, tiny)
            sag, bulge = min(steepness * max(low - u, zero), rise), min(steepness * max(v - high, zero), rise)
            is_flat = (v + r <= low) | (u - r >= high)
            centre[n], slope[n] = start + half * (bulge - sag), end - start
            radius[n] = (zero if is_flat else r + half * (bulge + sag)) + error * (abs(start) + abs(end))


@kernel
def _ends(form: Array, first: float, last: float, whole: bool, ends: Array, lost: Array) -> None:
    """The least and the greatest accumulators, `[unit, end, case]`. `lost` is as for `_chords`."""
    for j in range(len(ends)):
        centre, slope, radius, low, high = form[0, j], form[1, j], form[2, j], ends[j, 0], ends[j, 1]
        for n in range(len(centre)):
            c, s, r = np.float64(centre[n]), np.float64(slope[n]), np.float64(radius[n])
            u, v = c + min(s, 0.0) - r, c + max(s, 0.0) + r
            if whole:
                lost[n] = lost[n] if (u >= first) & (v <= last) else 1
                u, v = np.rint(min(max(u, first), last)), np.rint(min(max(v, first), last))
            low[n], high[n] = u, v


@kernel
def _middles(ends: Array, error: float, form: Array) -> None:
    for j in range(len(ends)):
        centre, slope, radius, low, high = form[0, j], form[1, j], form[2, j], ends[j, 0], ends[j, 1]
        for n in range(len(centre)):
            middle = (low[n] + high[n]) / 2
            centre[n], slope[n] = middle, 0
            radius[n] = abs(high[n] - low[n]) * (0.5 + error) + error * abs(middle)


@inlined
def _within(share: float, room: float, use: float) -> float:
    """The share of `use` that stays inside `room`. A NaN leaves none."""
    if room > 0 and use * share < room:
        return share
    return room / use * (1 - 1e-6) if room > 0 and use > 0 else 0.0


@kernel
def _shares(
    form: Array, patterns: Array, acc: Array, low: Array, high: Array, best: Array, lead: Array, shares: Array
) -> None:
    """Lower `shares` to what keeps the last accumulators within their margins."""
    for n, p in enumerate(patterns):
        share, b = shares[n], best[p]
        for j in range(len(acc)):
            moved, slope, radius = form[0, j, n] - acc[j, p], np.float64(form[1, j, n]), form[2, j, n]
            share = _within(share, moved - radius - low[j, p], -slope)
            share = _within(share, high[j, p] - moved - radius, slope)
            if lead.size:  # the best one's own is infinite
                room = lead[j, p] + (form[0, b, n] - acc[b, p]) - moved - radius - form[2, b, n]
                share = _within(share, room, slope - form[1, b, n])
        shares[n] = share


class Enclosure:
    def __init__(self, downstream: Downstream, margins: Margins) -> None:
        base = downstream.base
        self._downstream, self._margins = downstream, margins
        self._type: Any = np.float32 if base.is_fixed else np.float64
        widest = max(layer.fan_in for layer in base.network.layers[1:])
        self._error = (widest + 16) * 2.0**-22 if base.is_fixed else ROUNDING
        self._steps = [self._prepared(step) for step in downstream.steps]
        self.is_exact = len(downstream.steps) == 1  # so a shorter move would show no more
        self.can_prove = all(step.stage.window[0] < step.stage.window[1] for step in downstream.steps[:-1])

    def _prepared(self, step: Step) -> dict[str, Array]:
        scale, (first, last) = 2.0 ** -step.rounder[0], step.stage.window
        arrays: dict[str, Any] = {
            "weights": step.weights * scale,
            "sizes": np.abs(step.weights) * scale * (1 + self._error),
            "terms": [self._error, scale < 1],
        }
        if step.direct is not None:
            arrays |= {"direct": step.direct * scale, "rest": step.rest}
        else:
            arrays["bias"] = np.reshape(step.bias, (-1, 1))  # type: ignore[arg-type]
        if step.stage.line and step.stage.levels >= _FEWEST_LEVELS:
            constants = (*step.stage.line, float(first), float(last), self._error, 0.5, 1e-30)
            arrays["lines"] = np.column_stack([np.broadcast_to(c, len(step.weights)) for c in constants])
        return {name: np.ascontiguousarray(array, self._type) for name, array in arrays.items()}

    def _intervals(self, step: Step, form: Array, lost: Array) -> None:
        base, (first, last) = self._downstream.base, step.stage.window
        ends = np.empty((form.shape[1], 2, form.shape[2]), base.wide)
        _ends(form, float(first) * (1 - 1e-15), float(last) * (1 - 1e-15), base.is_fixed, ends, lost)
        step.stage.rows(ends.reshape(len(ends), -1))
        _middles(ends, self._error, form)

    def _last_form(self, cases: Cases, lost: Array) -> Array:
        steps, runs, moves = self._downstream.steps, Runs.of(cases.units), cases.new.astype(self._type)
        forms: list[Array] = []
        for step, own in zip(steps, self._steps, strict=True):
            form, summed = np.empty((3, len(step.weights), len(moves)), self._type), None
            if step.weights.size:
                read = forms[-1] if step.weights.shape[1] == forms[-1].shape[1] else np.hstack(forms)
                summed = form if step.direct is None else np.empty_like(form)
                np.matmul(own["weights"], read[:2], out=summed[:2])
                np.matmul(own["sizes"], read[2], out=summed[2])
                if step.rounder[
                    0
                ]:  # each product that is not zero is rounded by up to half a step, or floored
                    halves = np.add.reduce(read.any(axis=0), dtype=self._type) * (0.5 + self._error)
                    summed[2] += halves
                    summed[0] -= halves * (step.rounder[1:] == (0, 0))
            if step.direct is None:
                form[0] += own["bias"]
                form[2] += self._error * np.abs(own["bias"])
            else:
                _begin(own["rest"], own["direct"], *runs, cases.patterns, moves, own["terms"], form)
                if summed is not None:
                    form += summed
            if step is steps[-1]:
                break
            if "lines" in own:
                _chords(form[0], form[1], form[2], own["lines"], lost)
            else:
                self._intervals(step, form, lost)
            forms.append(form)
        return form

    def shares(self, cases: Cases) -> Array:
        """How much of each move, which is in `new`, is shown to change no decision."""
        margins, shares, batch = (
            self._margins,
            np.zeros(len(cases.new)),
            max(BATCH_VALUES // self._downstream.widest, 128),
        )
        for start in range(0, len(shares), batch):
            some, own = cases.take(slice(start, start + batch)), shares[start : start + batch]
            lost = np.zeros(len(own), self._type)
            form = self._last_form(some, lost)
            own[lost <= 0] = 1
            _shares(
                form, some.patterns, margins.acc, margins.low, margins.high, margins.best, margins.lead, own
            )
        return shares
