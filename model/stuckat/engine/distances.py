"""How far each case's outputs are from the fault-free ones."""

from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.engine.kernels import kernel
from stuckat.engine.runs import LANES, SPAN, TILE, vector_starts
from stuckat.engine.vectors import repeated, store

#: The columns of a case's errors. The first two are sums over its outputs.
SQUARED, RELATIVE, LARGEST = range(3)


class _Healthy(NamedTuple):
    values: Array  # [pattern, output]
    inverses: Array  # of their sizes, and 0 for 0
    noise: Array  # an error within it comes from the order of a float sum


@kernel
def _errors(
    outputs: Array,
    units: Array,
    patterns: Array,
    healthy: _Healthy,
    scratch: tuple[Array, ...],
    errors: Array,
) -> None:
    """Each case's first output is that of its unit."""
    starts, before, rows = scratch
    inverse, noise, squared, relative, largest = rows[0], rows[1], rows[2], rows[3], rows[4]
    for first in range(0, len(patterns), TILE):
        own, some = units[first : first + TILE], patterns[first : first + TILE]
        vectors = starts[: vector_starts(own, some, LANES, starts)]
        for n in range(len(some)):
            squared[n], relative[n], largest[n] = 0.0, 0.0, 0.0
        for j in range(len(outputs)):
            for n in vectors:
                p, output = some[np.uint64(n)], own[np.uint64(n)] + np.uint32(j)
                store(before, n, repeated(healthy.values[p, output], LANES))
                store(inverse, n, repeated(healthy.inverses[p, output], LANES))
                store(noise, n, repeated(healthy.noise[p, output], LANES))
            now = outputs[j, first:]
            for n in range(len(some)):
                error = abs(float(now[n] - before[n]))
                error = error if error > noise[n] else 0.0
                squared[n] += error * error
                relative[n] += error * inverse[n] if inverse[n] else 0.0
                largest[n] = max(largest[n], error)
        found = errors[first:]
        for n in range(len(some)):
            found[n, SQUARED], found[n, RELATIVE], found[n, LARGEST] = squared[n], relative[n], largest[n]


class Distances:
    def __init__(self, healthy: Array, noise: Array) -> None:
        """`healthy` is `[output, pattern]`, and `noise` is `[pattern, output]`."""
        values = np.ascontiguousarray(healthy.T)
        inverses = np.divide(1.0, np.abs(values), out=np.zeros(values.shape), where=values != 0)
        self._healthy = _Healthy(values, inverses, noise)

    def __call__(self, outputs: Array, units: Array | None, patterns: Array) -> Array:
        """`[case, column]`, of `outputs[output, case]` or of a single row that has the outputs `units`."""
        errors, units = np.empty((len(patterns), 3)), np.zeros_like(patterns) if units is None else units
        scratch = np.empty(SPAN, np.int64), np.empty(SPAN, outputs.dtype), aligned(np.float64, 5, SPAN)
        _errors(outputs, units, patterns, self._healthy, scratch, errors)
        return errors
