"""For each unit and pattern, the changes that need no closer look."""

from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.downstream import Cases
from stuckat.engine.enclosure import Enclosure
from stuckat.engine.inverse import farthest_moves, moved_outputs
from stuckat.engine.stages import FastStage

_ROUNDS = 3
_FARTHEST = 4  # times the largest output; a flipped exponent goes so far that its try would show nothing
_GOOD_ENOUGH = 0.5  # of a move
_TRIAL, _WORTHWHILE = 128, 0.25  # moves that are tried first, and the share of them that a round must settle


class Ranges(NamedTuple):
    """Each is `[unit, pattern]`. The accumulator may move by `down` to `up`, or give outputs from `least` to `most`."""

    down: Array
    up: Array
    least: Array
    most: Array


def _prove(enclosure: Enclosure, cases: Cases, rounds: int) -> tuple[Array, list[float]]:
    """The part of each move that is shown to be harmless, and the share of each round's tries that were good enough."""
    shown, places, useful = np.zeros(len(cases.new)), np.arange(len(cases.new)), list[float]()
    while len(useful) < rounds and len(places):
        shares = enclosure.shares(cases)
        shown[places] = np.copysign(np.maximum(np.abs(shown[places]), shares * np.abs(cases.new)), cases.new)
        again = np.flatnonzero(shares < _GOOD_ENOUGH * (not enclosure.is_exact))
        useful.append(1 - len(again) / len(places))
        places, cases = places[again], cases.take(again)
        cases.new[...] *= np.maximum(np.sqrt(shares[again]), 0.25)
    return shown, useful


class HarmlessOutputs:
    """The least and the greatest output of each unit of a layer that is shown to change no decision.

    What was shown for a unit's weights serves its bias and its other copies too, which come in other chunks.
    """

    def __init__(self, enclosure: Enclosure, stage: FastStage, outputs: Array) -> None:
        self._enclosure, self._stage, self._outputs = enclosure, stage, outputs
        self._ends, self._is_known = np.empty((2, *outputs.shape)), np.zeros(outputs.shape, np.bool_)
        self._farthest = _FARTHEST * float(np.abs(outputs).max()) or np.inf

    def __call__(self, units: Array, tile: slice, acc: Array, reach: Array) -> Array:
        if len(rows := np.flatnonzero(~self._is_known[units, tile].all(axis=1))):
            self._ends[:, units[rows], tile] = self._shown(units[rows], tile, acc[rows], reach[rows])
            self._is_known[units[rows], tile] = True
        return self._ends[:, units, tile]

    def _shown(self, units: Array, tile: slice, acc: Array, reach: Array) -> Array:
        """It tries the farthest that a fault could take each output, and then shorter ways."""
        stage, outputs, far = self._stage, self._outputs[units, tile], self._farthest
        if stage.window[0] > stage.window[1]:
            ends = np.stack([-reach, reach], axis=1).clip(-4e18, 4e18)
        else:
            ends = farthest_moves(stage, acc, reach)
        one, other = moved_outputs(stage, units, acc, ends).swapaxes(0, 1) - outputs.astype(np.float64)
        moves = np.stack([np.minimum(one, other).clip(-far, 0), np.maximum(one, other).clip(0, far)], axis=1)
        is_tried, columns = moves != 0, np.arange(tile.start, tile.start + acc.shape[1], dtype=np.uint32)
        places = np.flatnonzero(is_tried)
        tried_units = units.astype(np.uint32).repeat(np.count_nonzero(is_tried, axis=(1, 2)))
        cases = Cases(tried_units, np.tile(columns, 2 * len(units)).take(places), moves.take(places))
        moves.put(places, _prove(self._enclosure, cases, self._rounds(cases))[0])
        return np.asarray(outputs + moves.swapaxes(0, 1))

    def _rounds(self, cases: Cases) -> int:
        """Deep in a network, few rounds or none prove enough to pay."""
        if (count := len(cases.new)) <= 8 * _TRIAL or self._enclosure.is_exact:
            return _ROUNDS
        useful = _prove(self._enclosure, cases.take(np.arange(0, count, count // _TRIAL | 1)), _ROUNDS)[1]
        return max((n + 1 for n, share in enumerate(useful) if share >= _WORTHWHILE), default=0)
