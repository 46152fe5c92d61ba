"""A layer's output stage in the engine's form: in place, on many accumulators, giving outputs without a zero point.

`_stage_constants` is the only function of the engine that knows the spec's stage classes. It maps each onto the integer
steps of `arithmetic/activation.py`. A network with any other stage is left to the golden model.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.activation import StageTables, activate_runs
from stuckat.engine.arithmetic.indexing import UnitRuns
from stuckat.engine.arithmetic.rounding import rounding_constants
from stuckat.spec.fixedpoint.activations import Activation, Clamp
from stuckat.spec.fixedpoint.constants import UNBOUNDED
from stuckat.spec.fixedpoint.rounding import Overflow
from stuckat.spec.fixedpoint.stages import Lookup, Narrowing, Rescaling, Thresholding
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network

_INT64_MAX = np.iinfo(np.int64).max
#: The constants of one unit, a line for each step in turn. With these values, a step changes nothing.
_IDENTITY = {
    "acc_low": 0,
    "acc_mask": -1,  # wrap the sum into the accumulator
    "leak": -1,
    "floor": -UNBOUNDED,
    "ceiling": UNBOUNDED,  # the activation
    "multiplier": 1,
    "offset": 0,  # rescale
    "shift": 0,
    "addend": 0,
    "to_even": 0,
    "away": 0,  # round
    "clamp_low": -_INT64_MAX,
    "clamp_high": _INT64_MAX,  # saturate
    "left_shift": 0,
    "output_mask": -1,
    "output_low": -UNBOUNDED,
    "output_high": _INT64_MAX,  # shift and fit
    "output_offset": 0,  # add the zero point, or the number of a table's middle entry
    "only_clamps": 0,  # 1 skips every step but the first, and `clamp_low` and `clamp_high`
}
_RECORD = np.dtype([(name, np.int64) for name in _IDENTITY])


class LinearApproximation(NamedTuple):
    """A stage is within `noise` of clip(gain * acc + offset, low, high). Each is per unit, or one for all."""

    gain: Any
    offset: Any
    low: Any
    high: Any
    noise: Any


def _stage_constants(stage: object) -> dict[str, Any]:
    """Those that differ from `_IDENTITY`. There are none for a stage that the kernels do not know."""
    if type(stage) is Narrowing:
        low, high = stage.bounds
        constants = rounding_constants(max(stage.shift, 0), stage.rounding)
        constants.update(floor=stage.floor, ceiling=stage.ceiling)
        constants.update(left_shift=max(-stage.shift, 0), output_low=low, output_high=high)
        if stage.leak is not None:
            constants.update(leak=stage.leak)
        if stage.overflow is Overflow.WRAP:
            return constants | {"output_mask": high - low}
        return constants | {"clamp_low": low, "clamp_high": high}
    if type(stage) is Rescaling:
        low, high = (end - stage.zero for end in stage.bounds)
        constants = rounding_constants(stage.scale.shift, stage.scale.rounding)
        constants.update(multiplier=stage.scale.multiplier, offset=stage.scale.offset)
        return constants | {"clamp_low": low, "clamp_high": high, "output_offset": stage.zero}
    if type(stage) is Thresholding:  # the output is output_offset + multiplier * the thresholds reached
        falling = stage.thresholds.falling
        top = stage.first + stage.stride * stage.thresholds.values.shape[1]
        return {
            "output_offset": np.where(falling, top, stage.first),
            "multiplier": np.where(falling, -stage.stride, stage.stride),
        }
    if type(stage) is Lookup and (constants := _stage_constants(stage.bins)):
        return constants | {"output_offset": len(stage.entries) // 2}
    return {}


def _clamp_constants(low: int, high: int) -> dict[str, Any]:
    return {"only_clamps": 1, "clamp_low": low, "clamp_high": high}


def knows_stages(network: Network) -> bool:
    return all(isinstance(stage, Activation) or _stage_constants(stage) for stage in network.stages)


def _records(units: int, constants: dict[str, Any]) -> Array:
    records = np.zeros(units, _RECORD)
    for name, value in (_IDENTITY | constants).items():
        records[name] = value
    return records


class FixedStage:
    """It first wraps the sums, if the accumulator's format does.

    It is monotone for the accumulators inside `window`, and has `levels` different outputs.
    """

    def __init__(self, network: FixedNetwork, k: int) -> None:
        layer, stage = network.layers[k], network.stages[k]
        low, high = network.accumulator_range(k)
        self.window = stage.monotone_window(low, high)
        self.levels = layer.output_format.levels
        self._has_words = bool(layer.table or layer.thresholds)
        self._rescales = layer.scale is not None
        self._wraps = network.wraps(k)
        self._no_bias = np.zeros(layer.units, np.int64)

        wrapping = {"acc_low": low, "acc_mask": high - low} if self._wraps else {}
        thresholds, table = np.zeros((0, 0), np.int64), np.zeros(0, np.int64)
        self._wrap_only = StageTables(_records(1, wrapping | _clamp_constants(low, high)), thresholds, table)
        steps = wrapping | _stage_constants(stage)
        #: Whether each output is its wrapped accumulator, clamped. hls4ml's layers are such.
        self.only_clamps = self._wraps and self.window == (low, high) and self._keeps_scale(steps)
        #: Whether that clamp is never reached.
        self.is_identity = False
        if self.only_clamps:
            min_output, max_output = stage(np.array([low, high])).tolist()
            steps |= _clamp_constants(min_output, max_output)
            self.is_identity = (min_output, max_output) == (low, high)
        constants = _records(layer.units, steps)
        if layer.table:
            table = layer.table.values - layer.output_format.zero
        else:
            constants["output_offset"] -= layer.output_format.zero
        if layer.thresholds:
            count = layer.thresholds.values.shape[1]
            thresholds = np.full((layer.units, max(1 << count.bit_length(), 4)), _INT64_MAX)
            thresholds[:, :count] = layer.thresholds.values
        self.tables = StageTables(constants, thresholds, table)

    def _keeps_scale(self, steps: dict[str, Any]) -> bool:
        """Whether a step of the accumulator is a step of the output, wherever no limit is reached."""
        if self._has_words or self._rescales:
            return False
        return all(
            steps.get(name, _IDENTITY[name]) == _IDENTITY[name] for name in ("leak", "shift", "left_shift")
        )

    def apply(self, values: Array, runs: UnitRuns, bias: Array | None = None) -> None:
        """To each value plus its unit's `bias`."""
        activate_runs(values.reshape(-1), runs, self._no_bias if bias is None else bias, self.tables)

    def apply_to_rows(self, matrix: Array, bias: Array | None = None) -> None:
        """To `matrix[unit, :] + bias[unit]`."""
        self.apply(matrix, UnitRuns.of_rows(matrix), bias)

    def wrap(self, sums: Array) -> None:
        """The first step alone, which turns sums into accumulators."""
        if self._wraps:
            one_run = UnitRuns.of_rows(sums.reshape(1, -1))
            activate_runs(sums.reshape(-1), one_run, self._no_bias, self._wrap_only)

    @cached_property
    def plain_shift(self) -> tuple[int, int] | None:
        """`shift` and `addend`, if every unit's output is clip((acc + addend) >> shift), with the same ends."""
        unit = self.tables.constants[0]
        free = {"shift", "addend", "floor", "ceiling", "clamp_low", "clamp_high", "output_low", "output_high"}
        has_other_steps = any(unit[name] != _IDENTITY[name] for name in _IDENTITY.keys() - free)
        if has_other_steps or self._has_words or self._rescales:
            return None
        return int(unit["shift"]), int(unit["addend"])

    @cached_property
    def line(self) -> LinearApproximation | None:
        """What the stage is close to, inside the window."""
        constants = self.tables.constants
        low, high = self.window
        if self._has_words or constants["leak"][0] >= 0 or low > high:
            return None
        ends = np.tile(np.array([low, high]), (len(constants), 1))
        self.apply_to_rows(ends)
        step = np.ldexp(1.0, constants["left_shift"] - constants["shift"])
        drops_bits = constants["shift"] > 0
        floors = drops_bits & (constants["addend"] + constants["to_even"] == 0)
        offset = constants["offset"] * step - np.where(floors, 0.5, 0)
        noise = np.where(drops_bits, 0.5, 0) + np.where(constants["away"] > 0, 0.25, 0)
        return LinearApproximation(
            constants["multiplier"] * step, offset, ends.min(axis=1), ends.max(axis=1), noise
        )


class FloatStage:
    """A float layer's activation, with the members of a `FixedStage`."""

    levels = math.inf
    only_clamps = is_identity = False

    def __init__(self, curve: Activation) -> None:
        self._curve = curve
        self.window = curve.monotone_window(-math.inf, math.inf)
        self.line = (
            LinearApproximation(1.0, 0.0, curve.low, curve.high, 0.0) if isinstance(curve, Clamp) else None
        )

    def apply(self, values: Array, runs: UnitRuns) -> None:
        values[...] = self._curve(values)

    def apply_to_rows(self, matrix: Array, bias: Array | None = None) -> None:
        matrix[...] = self._curve(matrix if bias is None else matrix + bias[:, None])

    def wrap(self, sums: Array) -> None:
        """Reals do not wrap."""


FastStage = FixedStage | FloatStage
