"""For each unit and pattern, a range of outputs that provably changes no decision.

This file only chooses which moves to try. `AffineBounds` proves them, so a poor choice costs time and never a result.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.propagation import Cases
from stuckat.engine.pruning.affine_bounds import AffineBounds
from stuckat.engine.pruning.inverse import LONGEST_MOVE, monotone_moves, outputs_after
from stuckat.engine.stages import FastStage

_MOST_ROUNDS = 3
_FARTHEST = 4  # times the largest output; no proof would hold for the move of a flipped exponent
_GOOD_ENOUGH = 0.5  # once this share of a move is proven, it is not tried again
_SAMPLE = 128  # moves that are tried first, to see how many rounds pay
_WORTHWHILE = 0.25  # the share of its moves that a round must settle


class SafeRanges(NamedTuple):
    """Each is `[unit, pattern]`. A fault needs no case if it stays inside either range."""

    down: Array  # the accumulator may move by `down` to `up`
    up: Array
    min_output: Array
    max_output: Array

    def in_type(self, dtype: Any) -> "SafeRanges":
        """As the pruner takes them. For integers, each end moves inwards to the nearest."""
        ends: Iterable[Array] = self
        if np.dtype(dtype).kind != "f":
            whole = np.ceil(self.down), np.floor(self.up), np.ceil(self.min_output), np.floor(self.max_output)
            limit = min(LONGEST_MOVE, np.iinfo(dtype).max)
            ends = (end.clip(-limit, limit) for end in whole)
        return SafeRanges(*(np.ascontiguousarray(end, dtype) for end in ends))


class _Proof(NamedTuple):
    safe_moves: Array
    settled: list[float]  # for each round, the share of its moves that needed no other


def _prove(bounds: AffineBounds, moves: Cases, rounds: int) -> _Proof:
    """Each round tries the unsettled moves again, but shorter, since the bounds of a shorter move are tighter."""
    safe = np.zeros(len(moves.values))
    unsettled = np.arange(len(safe))
    settled: list[float] = []
    good_enough = 0 if bounds.is_tight else _GOOD_ENOUGH
    while len(settled) < rounds and len(unsettled):
        shares = bounds.safe_shares(moves)
        longest = np.maximum(np.abs(safe[unsettled]), shares * np.abs(moves.values))
        safe[unsettled] = np.copysign(longest, moves.values)
        again = np.flatnonzero(shares < good_enough)
        settled.append(1 - len(again) / len(unsettled))
        unsettled, moves = unsettled[again], moves.take(again)
        moves.values[...] *= np.maximum(np.sqrt(shares[again]), 0.25)
    return _Proof(safe, settled)


class SafeOutputs:
    """The least and the greatest safe output of each unit of one hidden layer, proven when first asked for.

    They are kept, since a unit's bias and its other copies come in later chunks of faults than its weights.
    """

    def __init__(self, bounds: AffineBounds, stage: FastStage, fault_free: Array) -> None:
        self._bounds, self._stage, self._fault_free = bounds, stage, fault_free
        self._ends = np.empty((2, *fault_free.shape))
        self._is_known = np.zeros(fault_free.shape, np.bool_)
        self._farthest = _FARTHEST * float(np.abs(fault_free).max()) or np.inf

    def of(self, units: Array, patterns: slice, acc: Array, reach: Array) -> Array:
        """`[(least, greatest), unit, pattern]`. No fault moves `acc[unit, pattern]` as far as its `reach`."""
        rows = np.flatnonzero(~self._is_known[units, patterns].all(axis=1))
        if len(rows):
            unknown = units[rows]
            self._ends[:, unknown, patterns] = self._proven_ends(unknown, patterns, acc[rows], reach[rows])
            self._is_known[unknown, patterns] = True
        return self._ends[:, units, patterns]

    def _farthest_moves(self, units: Array, outputs: Array, acc: Array, reach: Array) -> Array:
        """`[unit, (down, up), pattern]`: how far a fault could move each output."""
        low, high = self._stage.window
        if low > high:  # it is monotone nowhere
            acc_moves = np.stack([-reach, reach], axis=1).clip(-LONGEST_MOVE, LONGEST_MOVE)
        else:
            acc_moves = monotone_moves(self._stage, acc, reach)
        ends = outputs_after(self._stage, units, acc, acc_moves).swapaxes(0, 1) - outputs.astype(np.float64)
        down, up = np.minimum(*ends).clip(-self._farthest, 0), np.maximum(*ends).clip(0, self._farthest)
        return np.stack([down, up], axis=1)

    def _proven_ends(self, units: Array, patterns: slice, acc: Array, reach: Array) -> Array:
        outputs = self._fault_free[units, patterns]
        moves = self._farthest_moves(units, outputs, acc, reach)
        is_tried = moves != 0
        tried = np.flatnonzero(is_tried)
        tried_units = units.astype(np.uint32).repeat(np.count_nonzero(is_tried, axis=(1, 2)))
        numbers = np.arange(patterns.start, patterns.start + acc.shape[1], dtype=np.uint32)
        cases = Cases(tried_units, np.tile(numbers, 2 * len(units)).take(tried), moves.take(tried))
        moves.put(tried, _prove(self._bounds, cases, self._useful_rounds(cases)).safe_moves)
        return np.asarray(outputs + moves.swapaxes(0, 1))

    def _useful_rounds(self, moves: Cases) -> int:
        """With many layers still to come, few rounds or none prove enough to pay. A sample shows how many do."""
        count = len(moves.values)
        if count <= 8 * _SAMPLE or self._bounds.is_tight:
            return _MOST_ROUNDS
        sample = moves.take(np.arange(0, count, count // _SAMPLE | 1))
        settled = _prove(self._bounds, sample, _MOST_ROUNDS).settled
        return max((n + 1 for n, share in enumerate(settled) if share >= _WORTHWHILE), default=0)
