"""Kernels for a fixed layer's output stage. `stages` works out their constants."""

from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.runs import Runs
from stuckat.fixedpoint.stages import LEAK_BITS
from stuckat.native.kernels import compiled, inlined


class Tables(NamedTuple):
    """A stage, as the kernels take it. It has `thresholds[unit]`, or a `table`, if that is not empty."""

    constants: Array
    thresholds: Array
    table: Array


@inlined
def rounded(value: Any, shift: int, nudge: int, even: int, away: int) -> Any:
    """Every rounding, without a branch. `value` may be a vector."""
    return (value + nudge + ((value >> shift) & even) - (((value + (1 << 30)) >> 63) & away)) >> shift


@inlined
def _wrap(run: Array, bias: int, low: int, mask: int) -> None:
    for n in range(len(run)):
        run[n] = ((np.int64(run[n]) + bias - low) & mask) + low


@inlined
def _leak(run: Array, leak: int) -> None:
    for n in range(len(run)):
        acc: Any = np.int64(run[n])
        leaked = (acc >> LEAK_BITS) * leak + ((acc & ((1 << LEAK_BITS) - 1)) * leak >> LEAK_BITS)
        run[n] = leaked if acc < 0 else acc


@inlined
def _scale(run: Array, bias: int, c: Any, rescales: bool, refits: bool) -> None:
    """Each caller gives the two flags as constants, and so gets a loop without the steps that it does not need.

    Only a stage that does not rescale has a floor and a ceiling, shifts left or wraps.
    """
    floor, ceiling, multiplier, offset = c.floor, c.ceiling, c.multiplier, c.offset
    shift, nudge, even, away = c.shift, c.nudge, c.even, c.away if rescales else 0
    least, most, left, mask, low, high, add = c.least, c.most, c.left, c.mask, c.low, c.high, c.add
    if not rescales:  # rounding is monotone, so one clamp does for two
        least, most = (
            min(max(rounded(floor, shift, nudge, even, 0), least), most),
            min(max(rounded(ceiling, shift, nudge, even, 0), least), most),
        )
    for n in range(len(run)):
        acc = np.int64(run[n]) + bias
        acc = acc * multiplier + offset if rescales else acc
        value = min(max(rounded(acc, shift, nudge, even, away), least), most)
        run[n] = (min(max((((value << left) - low) & mask) + low, low), high) if refits else value) + add


@inlined
def _count_thresholds(run: Array, bias: int, thresholds: Array, first: int, stride: int) -> None:
    for n in range(len(run)):
        acc, reached, step = np.int64(run[n]) + bias, 0, len(thresholds) >> 1
        while step:
            reached += step if acc >= thresholds[np.uint32(reached + step - 1)] else 0
            step >>= 1
        run[n] = first + stride * reached


@compiled
def activate(run: Array, unit: int, bias: int, tables: Tables) -> None:
    """In place, on one unit's `run + bias`."""
    c, thresholds, table = tables.constants[unit], tables.thresholds, tables.table
    if c.sum_mask != -1 or c.leak >= 0:
        _wrap(run, bias, c.sum_low, c.sum_mask)
        bias = 0
    if c.leak >= 0:
        _leak(run, c.leak)
    if thresholds.size:
        _count_thresholds(run, bias, thresholds[unit], c.add, c.multiplier)
    elif c.multiplier != 1 or c.offset or c.away:
        _scale(run, bias, c, True, False)
    elif c.left or c.mask != -1:
        _scale(run, bias, c, False, True)
    else:
        _scale(run, bias, c, False, False)
    for n in range(len(run) if table.size else 0):
        run[n] = table[np.uint32(run[n])]


@compiled
def activate_runs(values: Array, runs: Runs, biases: Array, tables: Tables) -> None:
    for r, unit in enumerate(runs.units):
        activate(values[runs.bounds[r] : runs.bounds[r + 1]], unit, biases[unit], tables)
