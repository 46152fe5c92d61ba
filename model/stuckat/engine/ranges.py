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


def harmless_outputs(
    enclosure: Enclosure,
    stage: FastStage,
    units: Array,
    patterns: Array,
    acc: Array,
    outputs: Array,
    reach: Array,
) -> tuple[Array, Array]:
    """The least and the greatest. It tries the farthest that a fault could take each, and then shorter ways."""
    low, high = stage.window
    ends = (
        np.stack([-reach, reach], axis=1).clip(-4e18, 4e18)
        if low > high
        else farthest_moves(stage, acc, reach)
    )
    ends = moved_outputs(stage, units, acc, ends) - outputs[:, None].astype(np.float64)
    far = _FARTHEST * float(np.abs(outputs).max()) or np.inf
    moves = np.stack([ends.min(axis=1).clip(-far, 0), ends.max(axis=1).clip(0, far)], axis=1)
    places = np.flatnonzero(moves)
    cases = Cases(
        units[places // moves[0].size].astype(np.uint32),
        patterns[places % len(patterns)],
        moves.reshape(-1)[places],
    )
    rounds, shown = _ROUNDS, np.zeros(moves.size)
    if (
        len(places) > 8 * _TRIAL and not enclosure.is_exact
    ):  # deep in a network, few rounds or none prove much
        useful = _prove(enclosure, cases.take(np.arange(0, len(places), len(places) // _TRIAL | 1)), _ROUNDS)[
            1
        ]
        rounds = max((n + 1 for n, share in enumerate(useful) if share >= _WORTHWHILE), default=0)
    shown[places] = _prove(enclosure, cases, rounds)[0]
    down, up = shown.reshape(moves.shape).swapaxes(0, 1)
    return outputs + down, outputs + up
