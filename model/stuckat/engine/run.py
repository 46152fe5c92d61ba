"""Handing a block of faults to the kernels."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from stuckat.arrays import Array
from stuckat.design.sites import Shortcut
from stuckat.engine.kernels import Counts, Scratch, run_nodes, run_unit
from stuckat.engine.packing import Packed
from stuckat.faults.lists import Block, Changes
from stuckat.networks.fixed import FixedNetwork
from stuckat.stopping import raise_if_stopped, stop_flag

#: Is given harmful inferences in batches: each one's cell of `Changes.by`, its pattern, and its accumulators' changes.
Witness = Callable[[Array, Array, Array], None]
_WITNESS_VALUES = 1 << 16


def _scratch(net: Packed, room: int) -> Scratch:
    size, dtype = net.values.shape[1] + 1, net.values.dtype
    return Scratch(
        changed=np.zeros(size, np.int64),
        **{name: np.zeros(size, dtype) for name in ("low", "high", "acc_low", "acc_high")},
        loss=np.zeros(size),
        needs=np.zeros(size, np.int64),
        verdict=np.zeros(5, np.int64),
        errors=np.zeros(2),
        harmed=np.empty((room, 2), np.int64),
        harms=np.empty((room, net.layers[-1]["units"]), dtype),
        stop=stop_flag(),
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
    net: Packed,
    peaks: Array,
    block: Block,
    changes: Changes,
    errors: bool,
    max_groups: int,
    witness: Witness | None,
) -> Counts:
    """The counts for `changes`, with a row per fault. `peaks[p]` is the largest value that the layer reads.

    An inference is harmful if a decision is wrong or, where errors or a reference are wanted, an accumulator moved.
    """
    network, k, deltas = block.design.network, block.layer, changes.by
    room = deltas.size + _WITNESS_VALUES // network.outputs if witness else 0
    out, scratch = _counts(deltas.shape, errors, max_groups), _scratch(net, room)
    units, inputs = np.divmod(changes.places, block.places // block.shape[0])

    def hand_over() -> None:
        if witness and (count := scratch.verdict[-1]):
            witness(scratch.harmed[:count, 0], scratch.harmed[:count, 1], scratch.harms[:count])
            scratch.verdict[-1] = 0

    def run(kernel: Callable[[int], int]) -> None:
        """A kernel returns before the last pattern if it was stopped, or has no room for more harmful inferences."""
        pattern = 0
        while (pattern := kernel(pattern)) < len(net.acc):
            raise_if_stopped()
            hand_over()

    if block.site.shortcut is Shortcut.UNIT_HELD:
        run(partial(run_nodes, net, scratch, out, k, units, deltas))
    else:
        sources = inputs + network.sources(k).start
        if block.site.shortcut is Shortcut.BIAS_MOVES:
            sources, peaks = np.full_like(inputs, net.values.shape[1] - 1), np.ones_like(peaks)
            deltas = deltas << network.bias_shift(k) if isinstance(network, FixedNetwork) else deltas
        least, most = deltas.min(axis=1), deltas.max(axis=1)
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(units)) + 1).tolist(), len(units)]):
            own = slice(start, stop)
            if largest := max(-least[own].min(), most[own].max()):
                sites = (sources[own], deltas[own], least[own], most[own])
                reach = peaks * (float(largest) * (1 + 1e-12))
                run(partial(run_unit, net, scratch, out, k, int(units[start]), start, *sites, reach))
    hand_over()
    return Counts(*(c.reshape(c.shape[0] * c.shape[1], *c.shape[2:])[changes.wanted] for c in out))
