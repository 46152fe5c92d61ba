"""A capture taken after a softmax that the network leaves out. It can show a wrong class, and prove no more."""

from collections.abc import Sequence

import numpy as np

from stuckat.analysis.training.gradients import softmax
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.captures.capture import SOFTMAX_ADVICE, CaptureReading, Holds
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.golden import Run
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Decision

#: How far a typical row's sum may lie from the others'. A softmax made of tables is coarse.
_SUM_SPREAD = 0.15


def _as_probabilities(values: Array, scores: Array, format: Format, score_distance: float) -> Array | None:
    """The values above their zero, if the rows have one sum and lie within `score_distance` of the scores' softmax."""
    if np.ptp(values) == 0:  # a dead board
        return None
    expected = softmax(format.real(scores))
    # As TFLite's int8, as unsigned words, and as reals.
    for shares in (values - format.word_range[0], format.word(values), values - format.zero):
        sums = shares.sum(axis=1, dtype=np.float64)
        total = np.median(sums)
        has_one_sum = shares.min() >= 0 and np.median(np.abs(sums - total)) < _SUM_SPREAD * total
        if has_one_sum and np.abs(shares - total * expected).mean() < score_distance:
            return shares
    return None


def _probabilities(readings: Sequence[CaptureReading], scores: Array, format: Format) -> Array | None:
    """If some reading is nearer to the softmax of the scores than any is to the scores."""
    captures = [reading.values[: len(scores)] for reading in readings if reading.holds is Holds.OUTPUTS]
    distances = [np.abs(values - scores[: len(values)].astype(np.float64)).mean() for values in captures]
    for values in captures:
        shares = _as_probabilities(values, scores[: len(values)], format, min(distances))
        if shares is not None:
            return shares
    return None


def classes_of_probabilities(
    readings: Sequence[CaptureReading], network: FixedNetwork, fault_free: Run
) -> CaptureReading | None:
    """None unless the capture holds probabilities. They are refused unless they put a wrong class first."""
    shares = _probabilities(readings, fault_free.outputs, network.layers[-1].output_format)
    if shares is None:
        return None
    rows = len(shares)
    scores = fault_free.outputs[:rows]
    is_likeliest = shares == shares.max(axis=1, keepdims=True)
    is_highest = scores == scores.max(axis=1, keepdims=True)
    may_be_right = (is_likeliest & is_highest).any(axis=1)
    if may_be_right.all() or network.decision is not Decision.ARGMAX:
        raise InputError(
            f"the capture looks like probabilities, which cannot be checked exactly: {SOFTMAX_ADVICE}"
        )
    classes = np.where(may_be_right, fault_free.decisions[:rows, 0], shares.argmax(axis=1))
    return CaptureReading(classes[:, None], Holds.DECISIONS)
