"""From a range of a unit's outputs back to a range of moves of its accumulator.

It searches, by running the real stage on trial moves. Inside its window a stage is monotone, so if a move gives an
output in the range, every shorter move does too. A move is only ever accepted after such a trial.
"""

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import UnitRuns
from stuckat.engine.kernels import kernel
from stuckat.engine.stages import FastStage, FixedStage

LONGEST_MOVE = 4e18  # a float of up to this size converts to int64
_OCTAVES = (16.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25, 0.0)  # the steps of a bisection on a logarithmic scale


@kernel
def _bisect(
    values: Array,
    low: Array,
    high: Array,
    acc: Array,
    trials: Array,
    accepted: Array,
    factor: float,
    integers: bool,
) -> None:
    """Accept each trial whose output is from `low` to `high`. Then lengthen it by the `factor`, or else shorten it.

    `values` holds the outputs of these trials before, and the accumulators of the next trials after.
    """
    inverse_factor = 1 / factor
    for n in range(len(values)):
        move = trials[n]
        is_in_range = (values[n] >= low[n]) & (values[n] <= high[n])
        tried = np.trunc(move) if integers else move
        accepted[n] = tried if is_in_range else accepted[n]
        move *= factor if is_in_range else inverse_factor
        trials[n] = move
        values[n] = np.trunc(move) if integers else move
        values[n] += acc[n]


def monotone_moves(stage: FastStage, acc: Array, reach: Array) -> Array:
    """`[unit, (down, up), pattern]`: moves of the size `reach`, cut back to stay inside the stage's window."""
    low, high = stage.window
    reach = reach * (1 + 1e-9)
    room = np.stack([np.minimum(acc - float(low), reach), np.minimum(float(high) - acc, reach)], axis=1)
    if acc.dtype.kind == "i":  # float64 rounds such large integers
        room = np.maximum(room - 1e-15 * min(max(abs(low), abs(high)), 2.0**62), 0)
    if isinstance(stage, FixedStage):
        room = np.floor(room)
    is_inside = (acc >= low) & (acc <= high)
    return np.asarray(np.where(is_inside[:, None], room, 0) * np.array([[-1.0], [1.0]]))


def outputs_after(stage: FastStage, units: Array, acc: Array, moves: Array) -> Array:
    """The outputs for `acc[unit, pattern] + moves[unit, (down, up), pattern]`."""
    values = np.ascontiguousarray(acc[:, None] + moves.astype(acc.dtype))
    stage.apply(values, UnitRuns.of_rows(values, units))
    return values


def safe_moves(
    stage: FastStage, units: Array, acc: Array, reach: Array, min_output: Array, max_output: Array
) -> tuple[Array, Array]:
    """Nearly the farthest that each `acc[unit, pattern]` can move down and up while its output stays in the range.

    The fault-free outputs must be in that range. No move is longer than `reach`.
    """
    moves = monotone_moves(stage, acc, reach)
    outputs = outputs_after(stage, units, acc, moves)
    too_far = np.flatnonzero((outputs < min_output[:, None]) | (outputs > max_output[:, None]))
    if len(too_far):
        rows = too_far // moves[0].size
        pairs = np.arange(acc.size).reshape(len(acc), 1, -1).repeat(2, axis=1).take(too_far)
        runs = UnitRuns.of(units.astype(np.uint32).take(rows))
        low, high = (np.asarray(end.take(pairs), np.float64) for end in (min_output, max_output))
        trials, values = moves.take(too_far), outputs.take(too_far)
        starts = acc.take(pairs)
        accepted = np.zeros(len(too_far))
        for octaves in _OCTAVES:
            _bisect(values, low, high, starts, trials, accepted, 2**octaves, isinstance(stage, FixedStage))
            if octaves:
                stage.apply(values, runs)
        moves.put(too_far, accepted)
    return moves[:, 0], moves[:, 1]
