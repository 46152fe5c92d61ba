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

from stuckat.arrays import Array, aligned
from stuckat.engine.arithmetic.indexing import UnitRuns, take_columns
from stuckat.engine.arithmetic.products import multiply, padded_columns
from stuckat.engine.arithmetic.rounding import EXACT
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
            escaped[n] += max(below_window, above_window, zero)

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
                escaped[n] += 0 if (lowest >= low) & (highest <= high) else 1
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


@kernel
def _add_constants(inputs: Array, bias: Array, error: Any, noise: Any, drift: Any, forms: Array) -> None:
    """Add the bias to the forms of sums. Each of their `inputs` that is not zero adds `noise` and `drift` too."""
    nonzero = np.zeros(forms.shape[2], forms.dtype)
    for i in range(inputs.shape[1] if noise else 0):
        centres, slopes, radii = inputs[_CENTRE, i], inputs[_SLOPE, i], inputs[_RADIUS, i]
        for n in range(len(nonzero)):
            nonzero[n] += (centres[n] != 0) | (slopes[n] != 0) | (radii[n] != 0)
    for j in range(len(bias)):
        centres, radii = forms[_CENTRE, j], forms[_RADIUS, j]
        unit_bias = bias[j]
        for n in range(len(nonzero)):
            centres[n] += unit_bias + drift * nonzero[n]
            radii[n] += error * abs(unit_bias) + noise * nonzero[n]


@inlined
def _limited(share: float, room: float, slope: float) -> float:
    """The share, cut back until `share * slope` is less than `room`. A NaN leaves none."""
    cut = room / slope * (1 - 1e-6) if (room > 0) & (slope > 0) else 0.0
    return share if (room > 0) & (slope * share < room) else cut


@kernel
def _stay_in_range(forms: Array, acc: Array, down: Array, up: Array, shares: Array) -> None:
    """Lower `shares` until each of the last accumulators' forms moves by `down` to `up`. All are `[output, case]`."""
    for j in range(len(acc)):
        centres, slopes, radii = forms[_CENTRE, j], forms[_SLOPE, j], forms[_RADIUS, j]
        fault_free, least, most = acc[j], down[j], up[j]
        for n in range(len(shares)):
            move, slope = centres[n] - fault_free[n], np.float64(slopes[n])
            share = _limited(shares[n], move - radii[n] - least[n], -slope)
            shares[n] = _limited(share, most[n] - move - radii[n], slope)


@kernel
def _keep_the_lead(forms: Array, acc: Array, best: Array, lead: Array, shares: Array) -> None:
    """Lower `shares` until no form gains its `lead` on the `best` one, whose own lead is infinite."""
    least_moves, winners_slopes = np.empty(len(shares)), np.empty(len(shares))
    for n in range(len(shares)):
        winner = np.uint64(best[n])
        least_moves[n] = forms[_CENTRE, winner, n] - acc[winner, n] - forms[_RADIUS, winner, n]
        winners_slopes[n] = forms[_SLOPE, winner, n]
    for j in range(len(acc)):
        centres, slopes, radii = forms[_CENTRE, j], forms[_SLOPE, j], forms[_RADIUS, j]
        fault_free, leads = acc[j], lead[j]
        for n in range(len(shares)):
            room = leads[n] + least_moves[n] - (centres[n] - fault_free[n]) - radii[n]
            shares[n] = _limited(shares[n], room, slopes[n] - winners_slopes[n])


class _LayerBounds:
    """Takes forms through one later layer. `error` bounds the relative error of a sum in `dtype`."""

    def __init__(self, baseline: Baseline, layer: LaterLayer, dtype: Any, error: float) -> None:
        self._baseline, self._layer, self._dtype, self._error = baseline, layer, dtype, dtype(error)
        converted = partial(np.ascontiguousarray, dtype=dtype)
        scale = 2.0**-layer.rounding.shift
        self._weights = converted(layer.weights * scale)
        self._weight_sizes = converted(np.abs(layer.weights * scale) * (1 + error))
        if layer.direct:
            self._direct = DirectTerms(converted(layer.direct.weights * scale), converted(layer.direct.sums))
        self._bias = converted(np.zeros(len(layer.weights)) if layer.bias is None else layer.bias)
        # Rounding moves each product that is not zero by up to half a step. Flooring takes off another half.
        self._product_noise = dtype(0.5 + error if layer.rounding.shift else 0)
        floors = layer.rounding.shift and layer.rounding.addend == layer.rounding.to_even == 0
        self._product_drift = dtype(-0.5 if floors else 0)
        self._lines = None
        if layer.stage.line and layer.stage.levels >= _FEWEST_LEVELS:
            columns = (*layer.stage.line, *map(float, layer.stage.window), error, 0.5, 1e-30)
            of_each_unit = [np.broadcast_to(column, len(layer.weights)) for column in columns]
            self._lines = converted(np.column_stack(of_each_unit))

    def _weighted_sums(self, earlier: list[Array]) -> Array:
        reads_one_layer = self._weights.shape[1] == earlier[-1].shape[1]
        inputs = earlier[-1] if reads_one_layer else np.hstack(earlier)
        forms = aligned(self._dtype, 3, len(self._weights), inputs.shape[2])
        multiply(self._weights, inputs[_CENTRE], EXACT, forms[_CENTRE])
        multiply(self._weights, inputs[_SLOPE], EXACT, forms[_SLOPE])
        multiply(self._weight_sizes, inputs[_RADIUS], EXACT, forms[_RADIUS])
        _add_constants(inputs, self._bias, self._error, self._product_noise, self._product_drift, forms)
        return forms

    def accumulate(self, earlier: list[Array], runs: UnitRuns, patterns: Array, moves: Array) -> Array:
        """The forms of its accumulators, from those of the outputs of the `earlier` layers after the faulty one."""
        if not self._layer.direct:
            return self._weighted_sums(earlier)
        forms = aligned(self._dtype, 3, len(self._weights), len(moves))
        noise = self._dtype(1 if self._layer.rounding.shift else 0)  # from rounding two products
        _direct_forms(self._direct, runs, patterns, moves, self._error, noise, forms)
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
        _from_intervals(ends, float(self._error), forms)


class AffineBounds:
    def __init__(self, propagator: Propagator, margins: DecisionMargins) -> None:
        baseline, layers = propagator.baseline, propagator.layers
        self._margins = margins
        self._has_range = bool(np.isfinite(margins.down).any() or np.isfinite(margins.up).any())
        self._dtype: Any = np.float32 if baseline.is_fixed else np.float64
        self._batch = padded_columns(2 * BATCH_VALUES // propagator.widest, self._dtype)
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

    def _limit_shares(self, forms: Array, patterns: Array, shares: Array) -> None:
        """Lower `shares` to what keeps the last accumulators' forms inside the margins."""
        margins = self._margins
        acc = take_columns(margins.acc, patterns)
        if self._has_range:
            _stay_in_range(
                forms, acc, take_columns(margins.down, patterns), take_columns(margins.up, patterns), shares
            )
        if margins.lead.size:
            _keep_the_lead(
                forms, acc, margins.best.take(patterns), take_columns(margins.lead, patterns), shares
            )

    def safe_shares(self, moves: Cases) -> Array:
        """The share of each move that is proven to change no decision. These cases' values are moves, not outputs."""
        all_shares = np.zeros(len(moves.values))
        for start in range(0, len(all_shares), self._batch):
            batch = slice(start, start + self._batch)
            cases, shares = moves.take(batch), all_shares[batch]
            escaped = np.zeros(len(shares), self._dtype)
            forms = self._last_forms(cases, escaped)
            shares[escaped <= 0] = 1
            self._limit_shares(forms, cases.patterns, shares)
        return all_shares
