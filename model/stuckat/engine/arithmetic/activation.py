"""Kernels for a fixed layer's output stage, in place on many accumulators of one unit.

One sequence of integer steps serves every stage of the spec. `engine/stages.py` lists the steps, and works out the
constants that make them equal to a given stage.
"""

from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import UnitRuns
from stuckat.engine.arithmetic.rounding import rounded
from stuckat.engine.kernels import borrowed, inlined, kernel, subroutine
from stuckat.spec.fixedpoint.stages import LEAK_BITS

#: Sums are kept in floats only if they are smaller than this. A larger float is just the end of a range.
_FLOAT_LIMIT = 2.0**51
#: Adding this puts an integer in a float's low bits. A loop converts in vectors that way, even without AVX-512.
_MAGIC = 1.5 * 2.0**52
_MAGIC_BITS = int(np.float64(_MAGIC).view(np.int64))
_INTEGERS = (np.int16, np.int32, np.int64)


class StageTables(NamedTuple):
    """An output stage, as the kernels take it."""

    constants: Array  # a record for each unit
    thresholds: Array  # [unit, threshold], or empty
    table: Array  # or empty


@inlined
def _get_integer(values: Array, n: int) -> Any:
    """`values[n]` as an int64, from an array of integers or of floats."""
    if isinstance(values[n], _INTEGERS):
        return np.int64(values[n])
    value = np.float64(values[n])
    value = value if value < _FLOAT_LIMIT else np.float64(_FLOAT_LIMIT)
    value = value if value > -_FLOAT_LIMIT else np.float64(-_FLOAT_LIMIT)
    return np.float64(value + _MAGIC).view(np.int64) - _MAGIC_BITS


@inlined
def put_integer(values: Array, n: int, value: Any) -> None:
    """`values[n] = value`, in an array of integers or of floats."""
    if isinstance(values[n], _INTEGERS):
        values[n] = value
    else:
        values[n] = np.int64(value + _MAGIC_BITS).view(np.float64) - _MAGIC


@inlined
def _as_narrow_as(values: Array, integer: Any) -> Any:
    """Cut to the type of the `values`, if they are integers. Numba widens each result, which would cost lanes."""
    if isinstance(values[0], _INTEGERS):
        return values.dtype.type(integer)
    return integer


@inlined
def _wrap(values: Array, bias: int, unit: Any, clamps: bool) -> None:
    """Wrap each sum into the accumulator. The flag is a literal, and adds the unit's clamp."""
    low, mask = _as_narrow_as(values, unit.acc_low), _as_narrow_as(values, unit.acc_mask)
    offset = _as_narrow_as(values, bias - unit.acc_low)
    clamp_low, clamp_high = _as_narrow_as(values, unit.clamp_low), _as_narrow_as(values, unit.clamp_high)
    for n in range(len(values)):
        above_low = _as_narrow_as(values, _get_integer(values, n) + offset)
        above_low = _as_narrow_as(values, above_low & mask)
        acc = _as_narrow_as(values, above_low + low)
        put_integer(values, n, min(max(acc, clamp_low), clamp_high) if clamps else acc)


@inlined
def _leak(values: Array, leak: int) -> None:
    for n in range(len(values)):
        acc = _get_integer(values, n)
        leaked = (acc >> LEAK_BITS) * leak + ((acc & ((1 << LEAK_BITS) - 1)) * leak >> LEAK_BITS)
        put_integer(values, n, leaked if acc < 0 else acc)


@inlined
def _requantize(values: Array, bias: int, unit: Any, rescales: bool, shifts_or_wraps: bool) -> None:
    """With one `unit`'s constants. The two flags are literals, so each caller gets a loop with only its own steps.

    A stage that rescales has no floor or ceiling, and never shifts left or wraps.
    """
    multiplier, offset = unit.multiplier, unit.offset
    shift, addend, to_even = unit.shift, unit.addend, unit.to_even
    away = unit.away if rescales else 0
    clamp_low, clamp_high = unit.clamp_low, unit.clamp_high
    left_shift, mask, low, high = unit.left_shift, unit.output_mask, unit.output_low, unit.output_high
    output_offset = unit.output_offset
    if not rescales:  # rounding is monotone, so the floor and the ceiling can join the clamp that follows it
        at_floor = min(max(rounded(unit.floor, shift, addend, to_even), clamp_low), clamp_high)
        at_ceiling = min(max(rounded(unit.ceiling, shift, addend, to_even), clamp_low), clamp_high)
        clamp_low, clamp_high = at_floor, at_ceiling
    for n in range(len(values)):
        acc = _get_integer(values, n) + bias
        if rescales:
            acc = acc * multiplier + offset
        negative_mask = (acc + (1 << 30)) >> 63  # after the first step of a double rounding
        value = rounded(acc, shift, addend - (negative_mask & away), to_even)
        value = min(max(value, clamp_low), clamp_high)
        if shifts_or_wraps:
            value = min(max((((value << left_shift) - low) & mask) + low, low), high)
        put_integer(values, n, value + output_offset)


@inlined
def _count_thresholds(values: Array, bias: int, thresholds: Array, first: int, stride: int) -> None:
    """A binary search. The thresholds are padded to 4 or a higher power of two, and the last is never reached."""
    if len(thresholds) == 4:
        lowest, middle, highest = thresholds[0], thresholds[1], thresholds[2]
        for n in range(len(values)):
            acc = _get_integer(values, n) + bias
            level = np.int64(acc >= lowest) + np.int64(acc >= middle) + np.int64(acc >= highest)
            put_integer(values, n, first + stride * level)
        return
    for n in range(len(values)):
        acc = _get_integer(values, n) + bias
        reached = 0
        step = len(thresholds) >> 1
        while step:
            reached += step if acc >= thresholds[np.uint32(reached + step - 1)] else 0
            step >>= 1
        values[n] = first + stride * reached


@subroutine
def activate(values: Array, unit: int, bias: int, tables: StageTables) -> None:
    """Replace each of one unit's `values` with the output for the sum `value + bias`.

    They may be in int32 if that holds the accumulator and the output; and in int16 if the stage `only_clamps` too.
    """
    values, tables = borrowed((values, tables))
    constants = tables.constants[unit]
    if constants.only_clamps:
        _wrap(values, bias, constants, clamps=True)
        return
    if constants.acc_mask != -1 or constants.leak >= 0:
        _wrap(values, bias, constants, clamps=False)
        bias = 0  # it has been added
    if constants.leak >= 0:
        _leak(values, constants.leak)
    if tables.thresholds.size:
        first, stride = constants.output_offset, constants.multiplier
        _count_thresholds(values, bias, tables.thresholds[unit], first, stride)
    elif constants.multiplier != 1 or constants.offset or constants.away:
        _requantize(values, bias, constants, rescales=True, shifts_or_wraps=False)
    elif constants.left_shift or constants.output_mask != -1:
        _requantize(values, bias, constants, rescales=False, shifts_or_wraps=True)
    else:
        _requantize(values, bias, constants, rescales=False, shifts_or_wraps=False)
    if tables.table.size:
        for n in range(len(values)):
            values[n] = tables.table[np.uint32(values[n])]


@kernel
def activate_runs(values: Array, runs: UnitRuns, biases: Array, tables: StageTables) -> None:
    for r, unit in enumerate(runs.units):
        activate(values[runs.bounds[r] : runs.bounds[r + 1]], unit, biases[unit], tables)
