"""Products of a layer's weights with many columns of values."""

from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.activating import rounded
from stuckat.engine.kernels import inlined, kernel

#: The `shift`, `nudge` and `even` by which each product is rounded.
Rounder = tuple[int, int, int]
_FEW = 12


@inlined
def product(weight: Any, value: Any, rounder: Rounder) -> Any:
    """Only int64 products are ever narrowed."""
    if isinstance(value, np.int64):
        return rounded(weight * value, rounder[0], rounder[1], rounder[2])
    return weight * value


@kernel
def _multiply(weights: Array, values: Array, rounder: Rounder, onto: Array, out: Array) -> None:
    """`weights @ values`, for what BLAS lacks: integers, narrowed products, and a sum whose order never varies."""
    units, inputs = weights.shape
    for j in range(units):
        w, row = weights[j], out[j]
        for n in range(len(row)):
            row[n] = onto[j, n] if len(onto) else 0
        for i in range(0, inputs - 3, 4):
            a, b, c, d = values[i], values[i + 1], values[i + 2], values[i + 3]
            wa, wb, wc, wd = w[i], w[i + 1], w[i + 2], w[i + 3]
            for n in range(len(row)):
                row[n] += (product(wa, a[n], rounder) + product(wb, b[n], rounder)) + (
                    product(wc, c[n], rounder) + product(wd, d[n], rounder)
                )
        for i in range(inputs & ~3, inputs):
            a, wa = values[i], w[i]
            for n in range(len(row)):
                row[n] += product(wa, a[n], rounder)


@kernel
def replace_value(
    sums: Array,
    weights: Array,
    rounder: Rounder,
    bounds: Array,
    units: Array,
    patterns: Array,
    old: Array,
    new: Array,
    out: Array,
) -> None:
    """`sums[:, pattern]` in which one unit's value is `new` in place of `old`. `weights` is [that unit, sum]."""
    for j in range(len(out)):
        row, own = out[j], sums[j]
        for n in range(len(row)):
            row[n] = own[patterns[n]]
        for r, unit in enumerate(units):
            span, w = slice(bounds[r], bounds[r + 1]), weights[unit, j]
            run, before, after = row[span], old[span], new[span]
            for n in range(len(run)):
                run[n] += product(w, after[n], rounder) - product(w, before[n], rounder)


def multiplied(
    weights: Array, values: Array, rounder: Rounder, out: Array | None = None, whole: bool = True
) -> Array:
    """`weights @ values`. Unless they are `whole` numbers, the order of the sum matters."""
    out = np.empty((len(weights), values.shape[1]), values.dtype) if out is None else out
    if whole and out.dtype.kind == "f":
        return np.asarray(np.matmul(weights, values, out=out))
    _multiply(weights, values, rounder, out[:0], out)
    return out


def multiplied_onto(sums: Array, weights: Array, values: Array, rounder: Rounder) -> Array:
    """`sums + weights @ values`, in whole numbers. With few values, one pass over the sums beats BLAS's two."""
    if len(values) > _FEW:
        return np.asarray(np.add(out := multiplied(weights, values, rounder), sums, out=out))
    _multiply(weights, values, rounder, sums, out := np.empty_like(sums))
    return out
