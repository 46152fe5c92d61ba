"""From new outputs of one layer's units to the last accumulators, for many cases at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.packed import Packed
from stuckat.engine.products import Rounder, multiplied, replace_value
from stuckat.engine.runs import TILE, Runs, entries
from stuckat.engine.stages import FastStage

BATCH_VALUES = 1 << 16  # so that a layer's batch stays in the cache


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
        """From layer k's outputs, or from the inputs for k = -1."""
        network, self.base = base.network, base
        self._type = base.narrow if k >= 0 else base.wide
        self.old = base.outputs(k).astype(self._type, copy=False)
        self._k, self._packed = k, Packed.of(base, k)
        self.widest = max(layer.units for layer in network.layers[k + 1 :])
        size = max(self.widest // 8, network.outputs) if self._packed else self.widest
        self.batch = max(BATCH_VALUES // size // TILE, 1 + bool(self._packed)) * TILE

    @cached_property
    def steps(self) -> list[Step]:
        return [self._step(self._k, n) for n in range(self._k + 1, len(self.base.layers))]

    def _step(self, k: int, n: int) -> Step:
        base, network = self.base, self.base.network
        layer, span = base.layers[n], network.sources(n)
        between = network.sources(k + 1).stop - span.start
        own = between - len(self.old)
        first = network.first_unit[k + 1]
        rows = slice(network.first_unit[n] - first, network.first_unit[n + 1] - first)
        read = slice(max(-between, 0), rows.start)
        weights = np.ascontiguousarray(layer.weights[:, max(between, 0) :], self._type)
        if own < 0:
            return Step(base.stages[n], rows, read, weights, layer.rounder, layer.bias, None, None)
        rest = base.accumulators(n, self._type)
        if weights.size:
            values = np.ascontiguousarray(base.sources(n)[:, between:-1].T, self._type)
            rest -= self._product(weights, values, layer.rounder)
        direct = np.ascontiguousarray(layer.weights[:, own:between].T, self._type)
        return Step(base.stages[n], rows, read, weights, layer.rounder, None, direct, rest)

    def _product(self, weights: Array, values: Array, rounder: Rounder, out: Array | None = None) -> Array:
        return multiplied(weights, values, rounder, out, self.base.is_fixed)

    def _finish(self, begin: Callable[[Step, Array], None], count: int) -> tuple[Array, Array]:
        """The last accumulators, and the values between. `begin` fills in a step's `rest` and `direct` terms."""
        values = np.empty((self.steps[-1].rows.stop, count), self._type)
        for step in self.steps:
            out = values[step.rows]
            if step.direct is None:
                self._product(step.weights, values[step.read], step.rounder, out)
            else:
                begin(step, out)
                if step.weights.size:
                    out += self._product(step.weights, values[step.read], step.rounder)
            if step is not self.steps[-1]:
                step.stage.rows(out, step.bias)
        acc = out.astype(self.base.wide, copy=False)
        if step.bias is not None:
            acc += step.bias[:, None].astype(self.base.wide)
        step.stage.wrap(acc)
        return acc, values[: step.rows.start]

    def __call__(self, cases: Cases) -> tuple[Array, Array | None]:
        """`[output, case]`; and, in a float network, the total size of each case's values on the way."""
        if self._packed:
            acc = self._packed(*cases, activated=False)
            self.base.stages[-1].wrap(acc)
            return acc, None
        runs, new = Runs.of(cases.units), cases.new.astype(self._type, copy=False)
        old = entries(self.old, cases.units, cases.patterns)

        def begin(step: Any, out: Array) -> None:
            replace_value(
                step.rest, step.direct, step.rounder, runs.bounds, runs.units, cases.patterns, old, new, out
            )

        acc, between = self._finish(begin, len(new))
        return acc, None if self.base.is_fixed else np.abs(between).sum(axis=0) + np.abs(new - old)

    def outputs(self, cases: Cases) -> Array:
        """Of one copy's last stage."""
        if self._packed:
            return self._packed(*cases, activated=True)
        self.base.stages[-1].rows(found := self(cases)[0])
        return found

    def from_outputs(self, patterns: Array, outputs: Array) -> Array:
        """Likewise, where any of the layer's `outputs[unit, case]` may be new."""

        def begin(step: Any, out: Array) -> None:
            weights, old = np.ascontiguousarray(step.direct.T), self.old.take(patterns, axis=1)
            self._product(weights, outputs.astype(self._type), step.rounder, out)
            out += step.rest.take(patterns, axis=1) - self._product(weights, old, step.rounder)

        return self._finish(begin, len(patterns))[0]
