"""Handing a block of faults to the kernels."""

from itertools import pairwise

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.kernels import Counts, Scratch, run_nodes, run_unit
from stuckat.engine.packing import Packed
from stuckat.faults.lists import Block, Changes
from stuckat.networks.fixed import FixedNetwork


def _scratch(net: Packed) -> Scratch:
    size, dtype = net.values.shape[1] + 1, net.values.dtype
    return Scratch(
        changed=np.zeros(size, np.int64),
        **{name: np.zeros(size, dtype) for name in ("low", "high", "acc_low", "acc_high")},
        loss=np.zeros(size),
        needs=np.zeros(size, np.int64),
        verdict=np.zeros(4, np.int64),
        errors=np.zeros(2),
    )


def _counts(shape: tuple[int, ...], errors: bool, max_groups: int) -> Counts:
    for_errors, for_groups = (shape if wanted else (0, 0) for wanted in (errors, max_groups))
    return Counts(
        wrong=np.zeros(shape, np.int32),
        gained=np.zeros(shape, np.int32),
        matching=np.zeros(shape, np.int32),
        doubt=np.zeros(shape, np.bool_),
        squared=np.zeros(for_errors),
        relative=np.zeros(for_errors),
        groups=np.zeros(for_groups, np.int64),
        limit=np.zeros(for_groups, np.int32),
        curve=np.zeros((*shape, max_groups), np.int32),
    )


def count_block(
    net: Packed, peaks: Array, block: Block, changes: Changes, errors: bool, max_groups: int
) -> Counts:
    """The counts for `changes`, with a row per fault. `peaks[p]` is the largest value that the layer reads."""
    network, k = block.design.network, block.layer
    out, scratch, deltas = _counts(changes.by.shape, errors, max_groups), _scratch(net), changes.by
    units, inputs = np.divmod(changes.sites, block.per_unit)
    if block.design.redundancy.vote and block.design.redundancy.copies > 1:
        pass  # the median of the healthy majority and one faulty copy is healthy
    elif block.part == "node":
        run_nodes(net, scratch, out, k, units, deltas)
    else:
        sources = inputs + network.sources(k).start
        if block.part == "bias":
            sources, peaks = np.full_like(inputs, net.values.shape[1] - 1), np.ones_like(peaks)
            deltas = deltas << network.bias_shift(k) if isinstance(network, FixedNetwork) else deltas
        least, most = deltas.min(axis=1), deltas.max(axis=1)
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(units)) + 1).tolist(), len(units)]):
            own = slice(start, stop)
            if largest := max(-least[own].min(), most[own].max()):
                reach = peaks * (float(largest) * (1 + 1e-12))
                run_unit(
                    net,
                    scratch,
                    out,
                    k,
                    int(units[start]),
                    start,
                    sources[own],
                    deltas[own],
                    least[own],
                    most[own],
                    reach,
                )
    return Counts(
        *(
            column.reshape(column.shape[0] * column.shape[1], *column.shape[2:])[changes.wanted]
            for column in out
        )
    )
