"""A layer's weights times many columns of values.

BLAS serves for long columns of integers that are kept in floats, whose sums are exact in any order. Kernels do the
rest: integer types, rounded products, and real numbers, whose sums must not depend on how the columns are batched.

The weights, the values and the sums share one type. In int16 and int32 they overflow freely: see `exact_bits`.

A processor gives either half of a 16-bit product for twice as many lanes as it gives the whole. So in int16,
`weight / 2**shift` is split into `whole + fraction / 2**16`, and a rounded product is the sum of three terms: the
whole's product; the upper half of the fraction's; and, to round half up, the top bit of its lower half.
"""

import math
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import UnitRuns, vector_starts
from stuckat.engine.arithmetic.rounding import ProductRounding, rounded
from stuckat.engine.kernels import borrowed, inlined, kernel
from stuckat.engine.vectors import REGISTER_BYTES, Vector, filled_like, load_bytes, store, upper_product

_FEW_INPUTS = 12  # up to so many, the kernel's one pass over the sums beats the two that BLAS needs
_SHORT_COLUMN_BYTES = 128  # up to so many, BLAS loses more by copying the values than it gains
_SUM_BYTES = 8 * REGISTER_BYTES  # the sums that a multiplication keeps in registers
_RUN_BYTES = 64  # of a vector whose cases share one unit and one pattern


def exact_bits(dtype: Any, rounding: ProductRounding) -> int:
    """How many low bits of `products` are right in int16 or int32, even if the unrounded product overflows."""
    return 16 if dtype is np.int16 else 32 - rounding.shift


@inlined
def _split(weight: Any, rounding: ProductRounding) -> tuple[Any, Any]:
    """Its whole and its fraction."""
    spare_bits = 16 - rounding.shift
    fraction = np.int16(weight << spare_bits)
    whole = np.int16((weight - (fraction >> spare_bits)) >> rounding.shift)
    return whole, fraction


@inlined
def _carries(values: Vector, fraction: Any) -> Vector:
    """1 where a product with the fraction is rounded up."""
    return (values * fraction >> 15) & 1


@inlined
def products(weight: Any, values: Vector, rounding: ProductRounding) -> Vector:
    """Of one weight with each of the values. Floats are never rounded, and int16 is never rounded to even."""
    shift, addend, to_even = rounding
    if isinstance(weight, (np.float32, np.float64)):
        return values * weight
    if isinstance(weight, np.int16):
        whole, fraction = _split(weight, rounding)
        floors = values * whole + upper_product(values, fraction)
        return floors + _carries(values, fraction) if addend else floors
    if to_even:
        return rounded(values * weight, shift, addend, to_even)
    if addend:  # with a literal 0, the usual modes compile to fewer instructions
        return rounded(values * weight, shift, addend, 0)
    return rounded(values * weight, shift, 0, 0)


@inlined
def _block(matrix: Array, row: int, start: int) -> Vector:
    return load_bytes(matrix, row * matrix.shape[1] + start, _SUM_BYTES)


@kernel
def _multiply(weights: Array, values: Array, rounding: ProductRounding, initial: Array, out: Array) -> None:
    """`out = initial + weights @ values`, for at least a vector of columns. An empty `initial` counts as zero."""
    units, inputs = weights.shape
    columns = values.shape[1]
    lanes = _SUM_BYTES // values.itemsize
    zeros = filled_like(_block(out, 0, 0), 0)
    for column in range(0, columns, lanes):
        start = min(column, columns - lanes)  # the last vector may overlap the one before
        for j in range(units):
            sums = _block(initial, j, start) if len(initial) else zeros
            for i in range(inputs):
                sums = sums + products(weights[j, i], _block(values, i, start), rounding)
            store(out, j * columns + start, sums)


@kernel
def _multiply_by_terms(
    weights: Array, values: Array, rounding: ProductRounding, initial: Array, out: Array
) -> None:
    """The same in int16, with a loop for each term of a product, since most products need only one."""
    units, inputs = weights.shape
    wholes, fractions = np.empty_like(weights), np.empty_like(weights)
    inputs_with_whole, whole_counts = np.empty(weights.shape, np.uint32), np.zeros(units, np.uint32)
    for j in range(units):
        for i in range(inputs):
            wholes[j, i], fractions[j, i] = _split(weights[j, i], rounding)
            inputs_with_whole[j, whole_counts[j]] = i  # the next overwrites it unless the count moves on
            whole_counts[j] += wholes[j, i] != 0
    columns = values.shape[1]
    lanes = _SUM_BYTES // values.itemsize
    zeros = filled_like(_block(out, 0, 0), 0)
    for column in range(0, columns, lanes):
        start = min(column, columns - lanes)
        for j in range(units):
            sums = _block(initial, j, start) if len(initial) else zeros
            for n in range(whole_counts[j]):
                i = inputs_with_whole[j, n]
                sums = sums + _block(values, i, start) * wholes[j, i]
            for i in range(inputs):
                sums = sums + upper_product(_block(values, i, start), fractions[j, i])
            for i in range(inputs if rounding.addend else 0):
                sums = sums + _carries(_block(values, i, start), fractions[j, i])
            store(out, j * columns + start, sums)


def _multiply_by_kernel(
    weights: Array, values: Array, rounding: ProductRounding, initial: Array, out: Array
) -> None:
    run = _multiply_by_terms if out.dtype == np.int16 else _multiply
    columns = values.shape[1]
    missing = _SUM_BYTES // values.itemsize - columns
    if missing <= 0:
        run(weights, values, rounding, initial, out)
        return
    values, initial, padded_out = (_padded(matrix, missing) for matrix in (values, initial, out))
    run(weights, values, rounding, initial, padded_out)
    out[:] = padded_out[:, :columns]


def _padded(values: Array, columns: int) -> Array:
    return np.concatenate([values, np.zeros((*values.shape[:-1], columns), values.dtype)], axis=-1)


@kernel
def _replace_one_input(
    sums: Array,
    weights: Array,
    rounding: ProductRounding,
    runs: UnitRuns,
    patterns: Array,
    old_and_new: Array,
    out: Array,
) -> None:
    """`old_and_new` has two rows as long as those of `out`."""
    sums, weights, runs, patterns, old_and_new, out = borrowed(
        (sums, weights, runs, patterns, old_and_new, out)
    )
    columns = out.shape[1]
    starts = np.empty(len(patterns), np.uint32)
    for r, input_ in enumerate(runs.units):
        first = runs.bounds[r]
        run_patterns = patterns[first : runs.bounds[r + 1]]
        vectors = vector_starts(run_patterns, run_patterns, _RUN_BYTES // out.itemsize, starts)
        for j in range(len(out)):
            weight, unit_sums = weights[input_, j], sums[j]
            for vector in range(vectors):
                n = first + starts[vector]
                removed = products(weight, load_bytes(old_and_new, n, _RUN_BYTES), rounding)
                added = products(weight, load_bytes(old_and_new, columns + n, _RUN_BYTES), rounding)
                store(out, j * columns + n, added - removed + unit_sums[run_patterns[starts[vector]]])


def padded_columns(cases: int, dtype: Any) -> int:
    """The width of a matrix for so many cases, with room for a vector that begins at the last one.

    It is an odd number of `_multiply`'s vectors, or else the rows would all compete for the same lines of the cache.
    """
    size: int = np.dtype(dtype).itemsize
    vectors = math.ceil((cases * size + _RUN_BYTES) / _SUM_BYTES) | 1
    return vectors * _SUM_BYTES // size


def filling_cases(cases: int, dtype: Any) -> int:
    """The most cases that need no more `padded_columns` than these."""
    return padded_columns(cases, dtype) - _RUN_BYTES // int(np.dtype(dtype).itemsize)


def replace_one_input(
    sums: Array,
    weights: Array,
    rounding: ProductRounding,
    runs: UnitRuns,
    patterns: Array,
    old: Array,
    new: Array,
    out: Array,
) -> None:
    """`out[:, case]` is `sums[:, pattern]`, with one input `new` in place of `old`. `weights` is `[input, unit]`.

    `out` must have `padded_columns`. Those after the last case become zero.
    """
    old_and_new = np.zeros((2, out.shape[1]), out.dtype)
    old_and_new[0, : len(old)] = old
    old_and_new[1, : len(new)] = new
    _replace_one_input(sums, weights, rounding, runs, patterns, old_and_new, out)
    out[:, len(new) :] = 0


def multiply(
    weights: Array, values: Array, rounding: ProductRounding, out: Array | None = None, integers: bool = True
) -> Array:
    """`weights @ values`."""
    if out is None:
        out = np.empty((len(weights), values.shape[1]), values.dtype)
    if integers and out.dtype.kind == "f" and len(values) * values.itemsize > _SHORT_COLUMN_BYTES:
        np.matmul(weights, values, out=out)
    else:
        _multiply_by_kernel(weights, values, rounding, out[:0], out)
    return out


def multiply_add(sums: Array, weights: Array, values: Array, rounding: ProductRounding) -> Array:
    """`sums + weights @ values`, of integers."""
    out = np.empty_like(sums)
    if len(values) <= _FEW_INPUTS:
        _multiply_by_kernel(weights, values, rounding, sums, out)
    else:
        multiply(weights, values, rounding, out)
        out += sums
    return out
