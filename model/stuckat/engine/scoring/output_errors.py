"""How far each case's outputs are from the fault-free ones. The MSE, the MAPE and the largest error come from this."""

from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.engine.arithmetic.indexing import INT64_LANES, TILE, TILE_STRIDE, vector_starts
from stuckat.engine.kernels import kernel
from stuckat.engine.scoring.case_results import CaseResults
from stuckat.engine.vectors import repeated, store

#: The columns of a case's errors. The first two are sums over its outputs.
SQUARED, RELATIVE, LARGEST = range(3)


class _FaultFreeOutputs(NamedTuple):
    values: Array  # [pattern, output]
    inverses: Array  # 1 / abs(value), and 0 for 0
    noise: Array  # an error of up to this size comes from the order of a float sum, and counts as none


@kernel
def _measure(
    outputs: Array,
    first_units: Array,
    patterns: Array,
    fault_free: _FaultFreeOutputs,
    scratch: tuple[Array, ...],
    errors: Array,
) -> None:
    """`outputs[j, case]` belongs to the unit `first_units[case] + j`."""
    starts, before, rows = scratch
    inverse, noise, squared, relative, largest = rows[0], rows[1], rows[2], rows[3], rows[4]
    for first in range(0, len(patterns), TILE):
        tile_units, tile_patterns = first_units[first : first + TILE], patterns[first : first + TILE]
        vectors = starts[: vector_starts(tile_units, tile_patterns, INT64_LANES, starts)]
        for n in range(len(tile_patterns)):
            squared[n] = relative[n] = largest[n] = 0.0
        for j in range(len(outputs)):
            for n in vectors:
                pattern = tile_patterns[np.uint64(n)]
                unit = tile_units[np.uint64(n)] + np.uint32(j)
                store(before, n, repeated(fault_free.values[pattern, unit], INT64_LANES))
                store(inverse, n, repeated(fault_free.inverses[pattern, unit], INT64_LANES))
                store(noise, n, repeated(fault_free.noise[pattern, unit], INT64_LANES))
            after = outputs[j, first:]
            for n in range(len(tile_patterns)):
                error = abs(float(after[n] - before[n]))
                error = error if error > noise[n] else 0.0
                squared[n] += error * error
                relative[n] += error * inverse[n] if inverse[n] else 0.0
                largest[n] = max(largest[n], error)
        out = errors[first:]
        for n in range(len(tile_patterns)):
            out[n, SQUARED], out[n, RELATIVE], out[n, LARGEST] = squared[n], relative[n], largest[n]


class OutputErrors:
    def __init__(self, fault_free: Array, noise: Array) -> None:
        """`fault_free` is `[output, pattern]`, and `noise` is `[pattern, output]`."""
        values = np.ascontiguousarray(fault_free.T)
        inverses = np.divide(1.0, np.abs(values), out=np.zeros(values.shape), where=values != 0)
        self._fault_free = _FaultFreeOutputs(values, inverses, noise)

    def of(self, outputs: CaseResults) -> Array:
        """`[case, column]`, in raw steps of the output."""
        patterns, values, units, _ = outputs
        first_units = np.zeros_like(patterns) if units is None else units
        starts = np.empty(TILE_STRIDE, np.int64)
        scratch = (
            starts,
            np.empty(TILE_STRIDE, self._fault_free.values.dtype),
            aligned(np.float64, 5, TILE_STRIDE),
        )
        errors = np.empty((len(patterns), 3))
        _measure(values, first_units, patterns, self._fault_free, scratch, errors)
        return errors
