"""Runs of neighbouring cases that share a unit, or a unit and a pattern."""

from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.kernels import inlined, kernel

TILE, LANES = 256, 8  # the cases that a kernel takes through all its steps, and those in a vector of sums
SPAN = TILE + 16  # of a tile's row: a vector of int32 may begin at the last case


@kernel
def _edges(units: Array, bounds: Array) -> int:
    count = 1
    for n in range(1, len(units)):
        if units[np.uint64(n)] != units[np.uint64(n - 1)]:
            bounds[count] = n
            count += 1
    bounds[0], bounds[count] = 0, len(units)
    return count


class Runs(NamedTuple):
    """In a flat array, `bounds[r]` to `bounds[r + 1]` belong to `units[r]`."""

    bounds: Array
    units: Array

    @classmethod
    def of_rows(cls, matrix: Array) -> "Runs":
        return cls(np.arange(0, matrix.size + 1, matrix.shape[1]), np.arange(len(matrix)))

    @classmethod
    def of(cls, units: Array) -> "Runs":
        """Of an array with a value for each of `units`."""
        bounds = np.empty(len(units) + 2, np.int64)
        bounds = bounds[: _edges(units, bounds) + 1]
        return cls(bounds, units[bounds[:-1]].astype(np.int64))


@inlined
def vector_starts(units: Array, patterns: Array, lanes: int, starts: Array) -> int:
    """Cover at most a tile of cases with vectors that each have one unit and pattern. Returns how many `starts`.

    Written in this order, each vector's overhang is written over by the next. That beats a gather several times.
    """
    count = n = 0
    while n < len(units):
        starts[count], end = n, min(len(units), n + lanes)
        unit, pattern, count = units[np.uint64(n)], patterns[np.uint64(n)], count + 1
        while n < end and units[np.uint64(n)] == unit and patterns[np.uint64(n)] == pattern:
            n += 1
    return count


@kernel
def _gather(matrix: Array, rows: Array, columns: Array, found: Array) -> None:
    for n in range(len(found)):
        found[n] = matrix[rows[n], columns[n]]


def entries(matrix: Array, rows: Array, columns: Array) -> Array:
    """`matrix[rows, columns]`, without NumPy's conversion and check of each index."""
    _gather(matrix, rows, columns, found := np.empty(len(rows), matrix.dtype))
    return found
