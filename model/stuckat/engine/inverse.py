"""From a range of a unit's outputs back to a range of its accumulator."""

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.kernels import kernel
from stuckat.engine.runs import Runs
from stuckat.engine.stages import FastStage, FixedStage

_OCTAVES = (16.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25)  # a bisection on a logarithmic scale


@kernel
def _advance(
    outputs: Array,
    least: Array,
    most: Array,
    acc: Array,
    moves: Array,
    good: Array,
    up: float,
    down: float,
    whole: bool,
) -> None:
    """Keep each move whose output is in its range, and put the next move's accumulator in place of the output."""
    for n in range(len(outputs)):
        move = moves[n]
        is_good = (outputs[n] >= least[n]) & (outputs[n] <= most[n])
        good[n] = (np.trunc(move) if whole else move) if is_good else good[n]
        moves[n] = move = move * (up if is_good else down)
        outputs[n] = np.trunc(move) if whole else move
        outputs[n] += acc[n]


def farthest_moves(stage: FastStage, acc: Array, reach: Array) -> Array:
    """`[unit, down or up, pattern]`: `reach`, cut back to where the stage stays monotone."""
    low, high = stage.window
    is_inside, reach = (acc >= low) & (acc <= high), reach * (1 + 1e-9)
    room = np.stack([np.minimum(acc - float(low), reach), np.minimum(float(high) - acc, reach)], axis=1)
    if acc.dtype.kind == "i":  # float64 rounds such integers
        room = np.maximum(room - 1e-15 * min(max(abs(low), abs(high)), 2.0**62), 0)
    room = np.where(is_inside[:, None], np.floor(room) if isinstance(stage, FixedStage) else room, 0)
    return np.asarray(room * np.array([[-1.0], [1.0]]))


def moved_outputs(stage: FastStage, units: Array, acc: Array, moves: Array) -> Array:
    outputs = np.ascontiguousarray(acc[:, None] + moves.astype(acc.dtype))
    stage(outputs, Runs(np.arange(len(units) + 1) * outputs[0].size, units))
    return outputs


def acc_ranges(
    stage: FastStage, units: Array, acc: Array, reach: Array, least: Array, most: Array
) -> tuple[Array, Array]:
    """Nearly the farthest that each `acc[unit, pattern]` can move down and up, within `reach`, while its output
    stays from `least` to `most`, where it begins.
    """
    moves = farthest_moves(stage, acc, reach)
    outputs = moved_outputs(stage, units, acc, moves)
    rows, sides, columns = np.nonzero((outputs < least[:, None]) | (outputs > most[:, None]))
    if len(rows):
        runs, whole = Runs.of(units[rows].astype(np.uint32)), isinstance(stage, FixedStage)
        least, most = (np.asarray(end[rows, columns], np.float64) for end in (least, most))
        starts, trial, good = acc[rows, columns], moves[rows, sides, columns], np.zeros(len(rows))
        outputs = outputs[rows, sides, columns]
        for octaves in (*_OCTAVES, 0):
            _advance(outputs, least, most, starts, trial, good, 2**octaves, 2**-octaves, whole)
            if octaves:
                stage(outputs, runs)
        moves[rows, sides, columns] = good
    return moves[:, 0], moves[:, 1]
