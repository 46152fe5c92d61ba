"""Proving that a hidden unit's output can move some way without changing a decision, by affine arithmetic.

As the output goes a share t of its move, from 0 to 1, each later value stays within `radius` of `centre + t * slope`.
Those three numbers are the value's *form*, and arrays of them are `[(centre, slope, radius), unit, case]`.

- A weighted sum of forms is a form.
- A stage that is nearly a clamped line is replaced by its chord, and the radius grows by the gap between them.
- Any other monotone stage is run on both ends of the interval, and the slope is given up.

Every rounding, the network's and this file's own, is added to the radius, so the bounds always hold. The last
accumulators' forms then give the greatest t that stays inside the `DecisionMargins`.
"""

from functools import partial
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import UnitRuns
from stuckat.engine.baseline import ORDER_ERROR, Baseline
from stuckat.engine.kernels import inlined, kernel
from stuckat.engine.propagation import BATCH_VALUES, Cases, DirectTerms, LaterLayer, Propagator
from stuckat.engine.pruning.margins import DecisionMargins

_CENTRE, _SLOPE, _RADIUS = range(3)
_FEWEST_LEVELS = 32  # of a stage's output. With fewer, its rounding outweighs what a chord gains.


@kernel
def _direct_forms(
    direct: DirectTerms, runs: UnitRuns, patterns: Array, moves: Array, error: Any, noise: Any, forms: Array
) -> None:
    """The forms of the sums that read the moving unit. `error` is relative, and `noise` is absolute."""
    for j in range(len(direct.sums)):
        centre, slope, radius = forms[_CENTRE, j], forms[_SLOPE, j], forms[_RADIUS, j]
        fault_free = direct.sums[j]
        for n in range(len(centre)):
            centre[n] = fault_free[patterns[n]]
        for r, unit in enumerate(runs.units):
            weight = direct.weights[unit, j]
            cases = slice(runs.bounds[r], runs.bounds[r + 1])
            run_slopes, run_moves = slope[cases], moves[cases]
            for n in range(len(run_slopes)):
                run_slopes[n] = weight * run_moves[n]
        for n in range(len(centre)):
            radius[n] = noise + error * (abs(centre[n]) + abs(slope[n]))


@kernel
def _through_chords(forms: Array, lines: Array, escaped: Array) -> None:
    """From the forms of accumulators to those of outputs, in place. Even the literals come in `lines`, in its dtype."""
    for j in range(len(lines)):
        centres, slopes, radii = forms[_CENTRE, j], forms[_SLOPE, j], forms[_RADIUS, j]
        gain, offset, low, high, noise, window_low, window_high, error, half, tiny = lines[j]
        zero = half - half
        for n in range(len(centres)):
            centre, slope, radius = centres[n], slopes[n], radii[n]
            below_window = window_low - (centre + min(slope, zero) - radius)
            above_window = centre + max(slope, zero) + radius - window_high
            escaped[n] = max(escaped[n], max(below_window, above_window))

            # Through the line.
            slope = gain * slope
            radius = abs(gain) * radius + noise + error * (abs(gain * centre) + abs(offset) + abs(slope))
            centre = gain * centre + offset
            lowest, highest = min(centre, centre + slope), max(centre, centre + slope)

            # Through the clamp. It lies below its chord by `sag` at the low kink, and above by `bulge` at the high one.
            start, end = min(max(centre, low), high), min(max(centre + slope, low), high)
            rise = abs(end - start)
            steepness = rise / max(highest - lowest, tiny)
            sag = min(steepness * max(low - lowest, zero), rise)
            bulge = min(steepness * max(highest - high, zero), rise)
            is_flat = (highest + radius <= low) | (lowest - radius >= high)
            centres[n] = start + half * (bulge - sag)
            slopes[n] = end - start
            radii[n] = (zero if is_flat else radius + half * (bulge + sag)) + error * (abs(start) + abs(end))


@kernel
def _to_intervals(forms: Array, low: float, high: float, integers: bool, ends: Array, escaped: Array) -> None:
    """Write the least and the greatest value of each form to `ends[unit, end, case]`. `low` to `high` is the window."""
    for j in range(len(ends)):
        centres, slopes, radii = forms[_CENTRE, j], forms[_SLOPE, j], forms[_RADIUS, j]
        lows, highs = ends[j, 0], ends[j, 1]
        for n in range(len(centres)):
            centre, slope, radius = np.float64(centres[n]), np.float64(slopes[n]), np.float64(radii[n])
            lowest, highest = centre + min(slope, 0.0) - radius, centre + max(slope, 0.0) + radius
            if integers:
                escaped[n] = escaped[n] if (lowest >= low) & (highest <= high) else 1
                lowest, highest = np.rint(min(max(lowest, low), high)), np.rint(min(max(highest, low), high))
            lows[n], highs[n] = lowest, highest


@kernel
def _from_intervals(ends: Array, error: float, forms: Array) -> None:
    for j in range(len(ends)):
        centres, slopes, radii = forms[_CENTRE, j], forms[_SLOPE, j], forms[_RADIUS, j]
        lows, highs = ends[j, 0], ends[j, 1]
        for n in range(len(centres)):
            middle = (lows[n] + highs[n]) / 2
            centres[n], slopes[n] = middle, 0
            radii[n] = abs(highs[n] - lows[n]) * (0.5 + error) + error * abs(middle)


@inlined
def _limited(share: float, room: float, slope: float) -> float:
    """The share, cut back until `share * slope` is less than `room`. A NaN leaves none."""
    if room > 0 and slope * share < room:
        return share
    return room / slope * (1 - 1e-6) if room > 0 and slope > 0 else 0.0


@kernel
def _limit_shares(
    forms: Array, patterns: Array, acc: Array, down: Array, up: Array, best: Array, lead: Array, shares: Array
) -> None:
    """Lower `shares` to what keeps the last accumulators' forms inside the margins."""
    for n, pattern in enumerate(patterns):
        share = shares[n]
        winner = best[pattern]
        for j in range(len(acc)):
            move = forms[_CENTRE, j, n] - acc[j, pattern]
            slope, radius = np.float64(forms[_SLOPE, j, n]), forms[_RADIUS, j, n]
            share = _limited(share, move - radius - down[j, pattern], -slope)
            share = _limited(share, up[j, pattern] - move - radius, slope)
            if lead.size:  # the winner's own lead is infinite
                winners_move = forms[_CENTRE, winner, n] - acc[winner, pattern]
                room = lead[j, pattern] + winners_move - move - radius - forms[_RADIUS, winner, n]
                share = _limited(share, room, slope - forms[_SLOPE, winner, n])
        shares[n] = share


class _LayerBounds:
    """Takes forms through one later layer. `error` bounds the relative error of a sum in `dtype`."""

    def __init__(self, baseline: Baseline, layer: LaterLayer, dtype: Any, error: float) -> None:
        self._baseline, self._layer, self._dtype, self._error = baseline, layer, dtype, error
        converted = partial(np.ascontiguousarray, dtype=dtype)
        scale = 2.0**-layer.rounding.shift
        self._weights = converted(layer.weights * scale)
        self._weight_sizes = converted(np.abs(layer.weights) * scale * (1 + error))
        if layer.direct:
            self._direct = DirectTerms(converted(layer.direct.weights * scale), converted(layer.direct.sums))
        self._bias = None if layer.bias is None else converted(layer.bias[:, None])
        self._lines = None
        if layer.stage.line and layer.stage.levels >= _FEWEST_LEVELS:
            columns = (*layer.stage.line, *map(float, layer.stage.window), error, 0.5, 1e-30)
            of_each_unit = [np.broadcast_to(column, len(layer.weights)) for column in columns]
            self._lines = converted(np.column_stack(of_each_unit))

    def _weighted_sums(self, earlier: list[Array]) -> Array:
        reads_one_layer = self._weights.shape[1] == earlier[-1].shape[1]
        inputs = earlier[-1] if reads_one_layer else np.hstack(earlier)
        forms = np.empty((3, len(self._weights), inputs.shape[2]), self._dtype)
        np.matmul(self._weights, inputs[:_RADIUS], out=forms[:_RADIUS])
        np.matmul(self._weight_sizes, inputs[_RADIUS], out=forms[_RADIUS])
        rounding = self._layer.rounding
        if rounding.shift:  # each product that is not zero moves by up to half a step
            halves = np.add.reduce(inputs.any(axis=0), dtype=self._dtype) * (0.5 + self._error)
            forms[_RADIUS] += halves
            if rounding.addend == rounding.to_even == 0:  # flooring takes off another half
                forms[_CENTRE] -= halves
        return forms

    def accumulate(self, earlier: list[Array], runs: UnitRuns, patterns: Array, moves: Array) -> Array:
        """The forms of its accumulators, from those of the outputs of the `earlier` layers after the faulty one."""
        if self._bias is not None:
            forms = self._weighted_sums(earlier)
            forms[_CENTRE] += self._bias
            forms[_RADIUS] += self._error * np.abs(self._bias)
            return forms
        forms = np.empty((3, len(self._weights), len(moves)), self._dtype)
        noise = self._dtype(1 if self._layer.rounding.shift else 0)  # from rounding two products
        _direct_forms(self._direct, runs, patterns, moves, self._dtype(self._error), noise, forms)
        if self._weights.size:
            forms += self._weighted_sums(earlier)
        return forms

    def activate(self, forms: Array, escaped: Array) -> None:
        """In place. `escaped[case]` becomes positive where an accumulator may leave the stage's monotone window."""
        if self._lines is not None:
            _through_chords(forms, self._lines, escaped)
            return
        _, units, cases = forms.shape
        ends = np.empty((units, 2, cases), self._baseline.acc_dtype)
        low, high = (float(end) * (1 - 1e-15) for end in self._layer.stage.window)
        _to_intervals(forms, low, high, self._baseline.is_fixed, ends, escaped)
        self._layer.stage.apply_to_rows(ends.reshape(units, -1))
        _from_intervals(ends, self._error, forms)


class AffineBounds:
    def __init__(self, propagator: Propagator, margins: DecisionMargins) -> None:
        baseline, layers = propagator.baseline, propagator.layers
        self._margins = margins
        self._batch = max(BATCH_VALUES // propagator.widest, 128)
        self._dtype: Any = np.float32 if baseline.is_fixed else np.float64
        most_terms = max(layer.fan_in for layer in baseline.network.layers[1:])
        error = (most_terms + 16) * 2.0**-22 if baseline.is_fixed else ORDER_ERROR
        self._layers = [_LayerBounds(baseline, layer, self._dtype, error) for layer in layers]
        self.is_tight = len(layers) == 1  # no stage lies between, so a shorter move would prove no more
        self.can_prove = all(low < high for low, high in (layer.stage.window for layer in layers[:-1]))

    def _last_forms(self, cases: Cases, escaped: Array) -> Array:
        runs = UnitRuns.of(cases.units)
        moves = cases.values.astype(self._dtype)
        outputs: list[Array] = []
        for layer in self._layers[:-1]:
            forms = layer.accumulate(outputs, runs, cases.patterns, moves)
            layer.activate(forms, escaped)
            outputs.append(forms)
        return self._layers[-1].accumulate(outputs, runs, cases.patterns, moves)

    def safe_shares(self, moves: Cases) -> Array:
        """The share of each move that is proven to change no decision. These cases' values are moves, not outputs."""
        margins = self._margins
        limits = margins.acc, margins.down, margins.up, margins.best, margins.lead
        all_shares = np.zeros(len(moves.values))
        for start in range(0, len(all_shares), self._batch):
            batch = slice(start, start + self._batch)
            cases, shares = moves.take(batch), all_shares[batch]
            escaped = np.zeros(len(shares), self._dtype)
            forms = self._last_forms(cases, escaped)
            shares[escaped <= 0] = 1
            _limit_shares(forms, cases.patterns, *limits, shares)
        return all_shares
