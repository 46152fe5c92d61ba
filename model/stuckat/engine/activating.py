"""Kernels for a fixed layer's output stage. `stages` works out their constants."""

from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.kernels import borrowed, inlined, kernel, subroutine
from stuckat.engine.runs import Runs
from stuckat.spec.fixedpoint.stages import LEAK_BITS

# A float holds a sum only if that is under 2**51. Added to `_MAGIC`, it is in the float's low bits, and so a loop
# converts it in vectors even without AVX-512. Anything larger is only the end of a range.
_LARGEST, _MAGIC = 2.0**51, 1.5 * 2.0**52
_MAGIC_BITS = int(np.float64(_MAGIC).view(np.int64))


class Tables(NamedTuple):
    """A stage, as the kernels take it. It has `thresholds[unit]`, or a `table`, if that is not empty."""

    constants: Array
    thresholds: Array
    table: Array


@inlined
def rounded(value: Any, shift: int, nudge: Any, even: int) -> Any:
    """Without a branch. `value` may be a vector."""
    return (value + nudge + ((value >> shift) & even)) >> shift


@inlined
def _get(run: Array, n: int) -> Any:
    if isinstance(run[n], np.int64):
        return np.int64(run[n])
    value = np.float64(run[n])
    value = value if value < _LARGEST else np.float64(_LARGEST)
    value = value if value > -_LARGEST else np.float64(-_LARGEST)
    return np.float64(value + _MAGIC).view(np.int64) - _MAGIC_BITS


@inlined
def put(run: Array, n: int, value: Any) -> None:
    """`run[n] = value`, for a sum or an output."""
    if isinstance(run[n], np.int64):
        run[n] = value
    else:
        run[n] = np.int64(value + _MAGIC_BITS).view(np.float64) - _MAGIC


@inlined
def _wrap(run: Array, bias: int, low: int, mask: int) -> None:
    for n in range(len(run)):
        put(run, n, ((_get(run, n) + bias - low) & mask) + low)


@inlined
def _leak(run: Array, leak: int) -> None:
    for n in range(len(run)):
        acc = _get(run, n)
        leaked = (acc >> LEAK_BITS) * leak + ((acc & ((1 << LEAK_BITS) - 1)) * leak >> LEAK_BITS)
        put(run, n, leaked if acc < 0 else acc)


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
            min(max(rounded(floor, shift, nudge, even), least), most),
            min(max(rounded(ceiling, shift, nudge, even), least), most),
        )
    for n in range(len(run)):
        acc = _get(run, n) + bias
        acc = acc * multiplier + offset if rescales else acc
        own_nudge = nudge - (((acc + (1 << 30)) >> 63) & away)  # a negative tie may go away from zero
        value = min(max(rounded(acc, shift, own_nudge, even), least), most)
        put(run, n, (min(max((((value << left) - low) & mask) + low, low), high) if refits else value) + add)


@inlined
def _count_thresholds(run: Array, bias: int, thresholds: Array, first: int, stride: int) -> None:
    """There are 4 or a higher power of two, of which the last is never reached."""
    if len(thresholds) == 4:
        a, b, c = thresholds[0], thresholds[1], thresholds[2]
        for n in range(len(run)):
            acc = _get(run, n) + bias
            put(run, n, first + stride * (np.int64(acc >= a) + (acc >= b) + (acc >= c)))
        return
    for n in range(len(run)):
        acc, reached, step = _get(run, n) + bias, 0, len(thresholds) >> 1
        while step:
            reached += step if acc >= thresholds[np.uint32(reached + step - 1)] else 0
            step >>= 1
        run[n] = first + stride * reached


@subroutine
def activate(run: Array, unit: int, bias: int, tables: Tables) -> None:
    """In place, on one unit's `run + bias`."""
    run, tables = borrowed((run, tables))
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


@kernel
def activate_runs(values: Array, runs: Runs, biases: Array, tables: Tables) -> None:
    for r, unit in enumerate(runs.units):
        activate(values[runs.bounds[r] : runs.bounds[r + 1]], unit, biases[unit], tables)
