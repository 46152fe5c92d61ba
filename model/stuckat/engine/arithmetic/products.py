"""A layer's weights times many columns of values.

BLAS serves for integers that are kept in floats, whose sums are exact in any order. A kernel does the rest: int64,
rounded products, and real numbers, whose sums must not depend on how the columns are batched.
"""

from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import UnitRuns
from stuckat.engine.arithmetic.rounding import ProductRounding, rounded
from stuckat.engine.kernels import inlined, kernel

_FEW_INPUTS = 12  # up to so many, the kernel's one pass over the sums beats the two that BLAS needs


@inlined
def product(weight: Any, value: Any, rounding: ProductRounding) -> Any:
    """A layer that rounds its products always has its values in int64."""
    if isinstance(value, np.int64):
        return rounded(weight * value, rounding.shift, rounding.addend, rounding.to_even)
    return weight * value


@kernel
def _multiply(weights: Array, values: Array, rounding: ProductRounding, initial: Array, out: Array) -> None:
    """`out = initial + weights @ values`, four inputs at a time. An empty `initial` counts as zero."""
    units, inputs = weights.shape
    for j in range(units):
        unit_weights, sums = weights[j], out[j]
        for n in range(len(sums)):
            sums[n] = initial[j, n] if len(initial) else 0
        for i in range(0, inputs - 3, 4):
            v0, v1, v2, v3 = values[i], values[i + 1], values[i + 2], values[i + 3]
            w0, w1, w2, w3 = unit_weights[i], unit_weights[i + 1], unit_weights[i + 2], unit_weights[i + 3]
            for n in range(len(sums)):
                first_two = product(w0, v0[n], rounding) + product(w1, v1[n], rounding)
                last_two = product(w2, v2[n], rounding) + product(w3, v3[n], rounding)
                sums[n] += first_two + last_two
        for i in range(inputs & ~3, inputs):
            v0, w0 = values[i], unit_weights[i]
            for n in range(len(sums)):
                sums[n] += product(w0, v0[n], rounding)


@kernel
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
    """`out[:, case]` is `sums[:, pattern]`, with one input `new` in place of `old`. `weights` is `[input, unit]`."""
    for j in range(len(out)):
        row, unit_sums = out[j], sums[j]
        for n in range(len(row)):
            row[n] = unit_sums[patterns[n]]
        for r, input_ in enumerate(runs.units):
            weight = weights[input_, j]
            cases = slice(runs.bounds[r], runs.bounds[r + 1])
            run, before, after = row[cases], old[cases], new[cases]
            for n in range(len(run)):
                run[n] += product(weight, after[n], rounding) - product(weight, before[n], rounding)


def multiply(
    weights: Array, values: Array, rounding: ProductRounding, out: Array | None = None, integers: bool = True
) -> Array:
    """`weights @ values`."""
    if out is None:
        out = np.empty((len(weights), values.shape[1]), values.dtype)
    if integers and out.dtype.kind == "f":
        np.matmul(weights, values, out=out)
    else:
        _multiply(weights, values, rounding, out[:0], out)
    return out


def multiply_add(sums: Array, weights: Array, values: Array, rounding: ProductRounding) -> Array:
    """`sums + weights @ values`, of integers."""
    out = np.empty_like(sums)
    if len(values) <= _FEW_INPUTS:
        _multiply(weights, values, rounding, sums, out)
    else:
        multiply(weights, values, rounding, out)
        out += sums
    return out
