"""From new outputs of one layer's units to the last accumulators, for many cases at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.products import Rounder, multiply, replace_value
from stuckat.engine.stages import FastStage, Runs

_BATCH_VALUES, _FEWEST_CASES = 1 << 15, 256  # so that a layer's batch stays in the cache


class Cases(NamedTuple):
    """In each, a unit passes on the value `new` on a pattern. They come unit by unit."""

    units: Array
    patterns: Array
    new: Array

    def take(self, rows: Array | slice) -> "Cases":
        return Cases(self.units[rows], self.patterns[rows], self.new[rows])


@dataclass(frozen=True, eq=False)
class Step:
    """A later layer. It reads the rows `read` of the outputs of the layers between, with `weights`.

    If it reads the faulty layer too, by `direct[that unit, unit]`, then `rest[unit, pattern]` is its fault-free sum
    without those rows. Otherwise it has its `bias`.
    """

    stage: FastStage
    rows: slice  # of its own outputs
    read: slice
    weights: Array
    rounder: Rounder
    bias: Array | None
    direct: Array | None
    rest: Array | None


class Downstream:
    def __init__(self, base: Baseline, k: int) -> None:
        network = base.network
        self.base, self.old = base, base.outputs(k).astype(base.narrow)
        self.steps = [self._step(k, n) for n in range(k + 1, len(network.layers))]
        self.batch = max(
            _BATCH_VALUES // max(layer.units for layer in network.layers[k + 1 :]), _FEWEST_CASES
        )

    def _step(self, k: int, n: int) -> Step:
        base, network = self.base, self.base.network
        layer, span = base.layers[n], network.sources(n)
        own, between = (network.inputs + network.first_unit[m] - span.start for m in (k, k + 1))
        first = network.first_unit[k + 1]
        rows = slice(network.first_unit[n] - first, network.first_unit[n + 1] - first)
        read = slice(max(-between, 0), rows.start)
        weights = np.ascontiguousarray(layer.weights[:, max(between, 0) :], base.narrow)
        if own < 0:
            return Step(base.stages[n], rows, read, weights, layer.rounder, layer.bias, None, None)
        rest = base.accumulators(n, base.narrow)
        if weights.size:
            values = np.ascontiguousarray(base.sources(n)[:, between:-1].T, base.narrow)
            rest -= self._multiplied(weights, values, layer.rounder, np.empty_like(rest))
        direct = np.ascontiguousarray(layer.weights[:, own:between].T, base.narrow)
        return Step(base.stages[n], rows, read, weights, layer.rounder, None, direct, rest)

    def _multiplied(self, weights: Array, values: Array, rounder: Rounder, out: Array) -> Array:
        if self.base.is_fixed and out.dtype.kind == "f":
            return np.asarray(np.matmul(weights, values, out=out))
        multiply(weights, values, rounder, out)
        return out

    def __call__(self, cases: Cases) -> tuple[Array, Array | None]:
        """`[output, case]`; and, in a float network, the total size of each case's values on the way."""
        base, runs = self.base, Runs.of(cases.units)
        old, new = self.old[cases.units, cases.patterns], cases.new.astype(base.narrow, copy=False)
        values = np.empty((self.steps[-1].rows.stop, len(new)), base.narrow)
        for step in self.steps:
            out = values[step.rows]
            if step.rest is None or step.direct is None:
                self._multiplied(step.weights, values[step.read], step.rounder, out)
            else:
                replace_value(step.rest, step.direct, step.rounder, *runs, cases.patterns, old, new, out)
                if step.weights.size:
                    out += self._multiplied(step.weights, values[step.read], step.rounder, np.empty_like(out))
            if step is not self.steps[-1]:
                step.stage.rows(out, step.bias)
        mass = None if base.is_fixed else np.abs(values[: step.rows.start]).sum(axis=0) + np.abs(new - old)
        acc = out.astype(base.wide, copy=False)
        if step.bias is not None:
            acc += step.bias[:, None].astype(base.wide)
        step.stage.wrap(acc)
        return acc, mass
