"""Walking arrays of cases. They are sorted by unit and then by pattern, so neighbours share most of their operands."""

from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.kernels import inlined, kernel

TILE = 256  # the cases that a kernel takes through all its steps, so that they stay in the first-level cache
INT64_LANES, INT32_LANES = 8, 16  # of a vector
TILE_STRIDE = TILE + INT32_LANES  # the length of a tile's row, since a vector may begin at the last case


@kernel
def _find_bounds(units: Array, bounds: Array) -> int:
    """Returns the number of runs."""
    count = 1
    for n in range(1, len(units)):
        if units[np.uint64(n)] != units[np.uint64(n - 1)]:
            bounds[count] = n
            count += 1
    bounds[0], bounds[count] = 0, len(units)
    return count


class UnitRuns(NamedTuple):
    """In a flat array, the values from `bounds[r]` to `bounds[r + 1]` belong to the unit `units[r]`."""

    bounds: Array
    units: Array

    @classmethod
    def of_rows(cls, matrix: Array, units: Array | None = None) -> "UnitRuns":
        """For a matrix with a row for each of `units`, or else for each unit of the layer."""
        bounds = np.arange(len(matrix) + 1) * matrix[0].size
        return cls(bounds, np.arange(len(matrix)) if units is None else units)

    @classmethod
    def of(cls, units: Array) -> "UnitRuns":
        """For an array whose value n belongs to `units[n]`."""
        bounds = np.empty(len(units) + 2, np.int64)
        count = _find_bounds(units, bounds)
        return cls(bounds[: count + 1], units[bounds[:count]].astype(np.int64))


@inlined
def vector_starts(units: Array, patterns: Array, lanes: int, starts: Array) -> int:
    """Cover a tile of cases with vectors that each have one unit and one pattern. Returns the number of `starts`.

    If they are stored in this order, each vector overwrites the spare lanes of the one before. That beats a gather.
    """
    count = n = 0
    while n < len(units):
        starts[count] = n
        count += 1
        end = min(len(units), n + lanes)
        unit, pattern = units[np.uint64(n)], patterns[np.uint64(n)]
        while n < end and units[np.uint64(n)] == unit and patterns[np.uint64(n)] == pattern:
            n += 1
    return count


@kernel
def _gather(matrix: Array, rows: Array, columns: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = matrix[rows[n], columns[n]]


def gather(matrix: Array, rows: Array, columns: Array) -> Array:
    """`matrix[rows, columns]`, without NumPy's conversion and check of each index."""
    out = np.empty(len(rows), matrix.dtype)
    _gather(matrix, rows, columns, out)
    return out


@kernel
def _take_columns(matrix: Array, columns: Array, out: Array) -> None:
    for j in range(len(out)):
        row, out_row = matrix[j], out[j]
        for n in range(len(columns)):
            out_row[n] = row[columns[n]]


def take_columns(matrix: Array, columns: Array) -> Array:
    """`matrix[:, columns]`, likewise."""
    out = np.empty((len(matrix), len(columns)), matrix.dtype)
    _take_columns(matrix, columns, out)
    return out


@kernel
def put_by_column(matrix: Array, rows: Array, values: Array) -> None:
    """`matrix[rows[n], n] = values[n]`."""
    for n in range(len(rows)):
        matrix[rows[n], n] = values[n]
