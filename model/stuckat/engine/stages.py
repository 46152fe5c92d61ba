"""A layer's output stage, applied in place to long runs of accumulators. Its outputs have no zero point."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.activating import Tables, activate_runs
from stuckat.engine.runs import Runs
from stuckat.spec.fixedpoint.activations import Activation, Clamp
from stuckat.spec.fixedpoint.constants import UNBOUNDED
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding
from stuckat.spec.fixedpoint.stages import Lookup, Narrowing, Rescaling, Thresholding
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network

_MOST = np.iinfo(np.int64).max
#: The constants of one unit, with those that leave an accumulator as it is.
_IDENTITY = (
    {"sum_low": 0, "sum_mask": -1, "leak": -1, "floor": -UNBOUNDED, "ceiling": UNBOUNDED}
    | {"multiplier": 1, "offset": 0, "shift": 0, "nudge": 0, "even": 0, "away": 0}
    | {"least": -_MOST, "most": _MOST, "left": 0, "mask": -1, "low": -UNBOUNDED, "high": _MOST, "add": 0}
)
_CONSTANTS = np.dtype([(name, np.int64) for name in _IDENTITY])


class Line(NamedTuple):
    """A stage is within `noise` of clip(gain * acc + offset, low, high). Each is per unit, or one for all."""

    gain: Any
    offset: Any
    low: Any
    high: Any
    noise: Any


def rounding_terms(shift: Any, rounding: Rounding) -> dict[str, Any]:
    """The constants by which `activating` rounds."""
    rounds = (np.asarray(shift) > 0) & (str(rounding) != Rounding.FLOOR)
    even, twice = (
        rounds & (str(rounding) == Rounding.HALF_EVEN),
        (shift > 31) & (rounding is Rounding.DOUBLE),
    )
    half = np.where(rounds, 1 << np.maximum(shift - 1, 0, dtype=np.int64), 0)
    return {
        "shift": shift,
        "nudge": half - even + twice * (1 << 30),
        "even": even * 1,
        "away": twice * (1 << 31),
    }


def _fields(stage: object) -> dict[str, Any] | None:
    """None for a stage that the kernel does not know."""
    if type(stage) is Narrowing:
        low, high = stage.bounds
        fit = {"mask": high - low} if stage.overflow is Overflow.WRAP else {"least": low, "most": high}
        ends = {"floor": stage.floor, "ceiling": stage.ceiling, "low": low, "high": high}
        leak = {} if stage.leak is None else {"leak": stage.leak}
        return (
            rounding_terms(max(stage.shift, 0), stage.rounding)
            | {"left": max(-stage.shift, 0)}
            | fit
            | ends
            | leak
        )
    if type(stage) is Rescaling:
        scale, (low, high) = stage.scale, (end - stage.zero for end in stage.bounds)
        ends = {"least": low, "most": high, "low": low, "high": high, "add": stage.zero}
        terms = {"multiplier": scale.multiplier, "offset": scale.offset}
        return rounding_terms(scale.shift, scale.rounding) | terms | ends
    if type(stage) is Thresholding:
        falling, top = stage.thresholds.falling, stage.stride * stage.thresholds.values.shape[1]
        return {
            "add": stage.first + falling * top,
            "multiplier": np.where(falling, -stage.stride, stage.stride),
        }
    if type(stage) is Lookup and (bins := _fields(stage.bins)):
        return bins | {"add": len(stage.entries) // 2}
    return None


def knows_stages(network: Network) -> bool:
    return all(isinstance(stage, Activation) or _fields(stage) for stage in network.stages)


class FloatStage:
    """`window` is the range of accumulators over which the stage is monotone."""

    def __init__(self, curve: Activation) -> None:
        self._curve, self.levels = curve, math.inf
        self.window = curve.monotone_window(-math.inf, math.inf)
        self.line = Line(1.0, 0.0, curve.low, curve.high, 0.0) if isinstance(curve, Clamp) else None

    def __call__(self, values: Array, runs: Runs) -> None:
        values[...] = self._curve(values)

    def rows(self, matrix: Array, bias: Array | None = None) -> None:
        matrix[...] = self._curve(matrix if bias is None else matrix + bias[:, None])

    def wrap(self, values: Array) -> None:
        """Reals do not wrap."""


class FixedStage:
    """Likewise. It first wraps the sums, where the accumulator's format does."""

    def __init__(self, network: FixedNetwork, k: int) -> None:
        layer, stage = network.layers[k], network.stages[k]
        self.levels = layer.output_format.levels
        self._has_words = stage.words is not None
        self._is_narrowing = not (self._has_words or layer.scale)
        low, high = network.accumulator_range(k)
        self.window = stage.monotone_window(low, high)
        self._wraps = network.wraps(k)
        wrapping = {"sum_low": low, "sum_mask": high - low} if self._wraps else {}
        constants, wraps = (np.zeros(units, _CONSTANTS) for units in (layer.units, 1))
        for records, own in ((constants, _fields(stage) or {}), (wraps, {})):
            for name, value in (_IDENTITY | wrapping | own).items():
                records[name] = value
        self._no_bias, zero = np.zeros(layer.units, np.int64), layer.output_format.zero
        self._wrapping = Tables(wraps, np.zeros((0, 0), np.int64), np.zeros(0, np.int64))
        self.tables = self._wrapping._replace(constants=constants)
        if layer.table:
            self.tables = self.tables._replace(table=layer.table.values - zero)
        else:
            constants["add"] -= zero
        if layer.thresholds:
            count = layer.thresholds.values.shape[1]
            spare = ((0, 0), (0, max(1 << count.bit_length(), 4) - count))
            padded = np.pad(layer.thresholds.values, spare, constant_values=_MOST)
            self.tables = self.tables._replace(thresholds=np.ascontiguousarray(padded))

    def __call__(self, values: Array, runs: Runs, bias: Array | None = None) -> None:
        activate_runs(values.reshape(-1), runs, self._no_bias if bias is None else bias, self.tables)

    def rows(self, matrix: Array, bias: Array | None = None) -> None:
        """On `matrix[unit, :] + bias[unit]`."""
        self(matrix, Runs.of_rows(matrix), bias)

    def wrap(self, values: Array) -> None:
        if self._wraps:
            whole = Runs(np.array([0, values.size]), self._no_bias[:1])
            activate_runs(values.reshape(-1), whole, self._no_bias, self._wrapping)

    @cached_property
    def plain_shift(self) -> tuple[int, int] | None:
        """`shift` and `nudge`, if every unit's output is clip((acc + nudge) >> shift) with the same ends."""
        constants = self.tables.constants
        free = ("shift", "nudge", "floor", "ceiling", "least", "most", "low", "high")
        is_plain = all(constants[name][0] == value for name, value in _IDENTITY.items() if name not in free)
        if not (is_plain and self._is_narrowing):
            return None
        return int(constants["shift"][0]), int(constants["nudge"][0])

    @cached_property
    def line(self) -> Line | None:
        """Inside the window."""
        c, (low, high) = self.tables.constants, self.window
        if self._has_words or c["leak"][0] >= 0 or low > high:
            return None
        ends = np.tile(np.array([low, high]), (len(c), 1))
        self.rows(ends)
        step = np.ldexp(1.0, c["left"] - c["shift"])
        floors, noise = (
            (c["shift"] > 0) & (c["nudge"] + c["even"] == 0),
            0.5 * (c["shift"] > 0) + 0.25 * (c["away"] > 0),
        )
        return Line(
            c["multiplier"] * step,
            c["offset"] * step - 0.5 * floors,
            ends.min(axis=1),
            ends.max(axis=1),
            noise,
        )


FastStage = FixedStage | FloatStage
