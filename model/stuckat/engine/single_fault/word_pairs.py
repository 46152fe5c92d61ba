"""The cases of faults that change two weights on one input: their own, and one that a row's code then miscorrects.

Nothing is pruned here, since a unit's safe range holds only while the other units are fault-free.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import Baseline
from stuckat.engine.changes import Changes
from stuckat.engine.propagation import Cases
from stuckat.engine.single_fault.value_faults import passed_on
from stuckat.spec.fixedpoint.rounding import shift_right

_BATCH_VALUES = 1 << 15  # faults x patterns


class PairCases(NamedTuple):
    """In case n, the fault `fault_ids[n]` changes two units on the same pattern."""

    fault_ids: Array
    first: Cases
    second: Cases


def _moves(baseline: Baseline, k: int, weights: Array, deltas: Array, values: Array) -> Array:
    """How far the product with each of `values[n, pattern]` moves, if `weights[n]` does by `deltas[n]`."""
    network = baseline.design.fixed
    shift = network.product_shift(k)
    if not shift:
        return np.asarray(deltas[:, None] * values)
    before = shift_right(weights[:, None] * values, shift, network.product_rounding)
    after = shift_right((weights + deltas)[:, None] * values, shift, network.product_rounding)
    return np.asarray(after - before)


def pair_cases(baseline: Baseline, changes: Changes, acc: Array, fault_free: Array) -> Iterator[PairCases]:
    """Wherever either unit passes on something else than `fault_free[unit, pattern]`. `acc` has the same shape."""
    k, second = changes.block.layer, changes.second_words
    assert second is not None
    weights = baseline.layers[k].weights
    sources = np.ascontiguousarray(baseline.sources(k).T, acc.dtype)
    all_rows, all_columns = np.nonzero(second.amounts)
    size = max(_BATCH_VALUES // len(baseline.x), 1)
    for start in range(0, len(all_rows), size):
        rows, columns = all_rows[start : start + size], all_columns[start : start + size]

        # These have a row for each fault's own word, and then one for each second word.
        units = np.concatenate([changes.units[rows], second.units[rows, columns]])
        deltas = np.concatenate([changes.amounts[rows, columns], second.amounts[rows, columns]])
        inputs = np.tile(changes.places[rows] % weights.shape[1], 2)
        sums = acc[units] + _moves(baseline, k, weights[units, inputs], deltas, sources[inputs])
        after = passed_on(baseline, k, units, sums)

        differs = (after != fault_free[units]).reshape(2, -1)
        cases = np.flatnonzero(differs[0] | differs[1])
        faults, patterns = np.divmod(cases.astype(np.uint32), np.uint32(len(baseline.x)))
        case_units = units.astype(np.uint32).reshape(2, -1).take(faults, axis=1)
        values = after.reshape(2, -1).take(cases, axis=1)
        first_cases, second_cases = (Cases(case_units[n], patterns, values[n]) for n in range(2))
        yield PairCases(changes.fault_ids(rows, columns)[faults], first_cases, second_cases)
