"""A capture taken after a softmax that the network leaves out. It can show a wrong class, and prove no more."""

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.fixedpoint.formats import Format
from stuckat.golden.model import Run
from stuckat.networks.fixed import FixedNetwork
from stuckat.networks.network import Decision
from stuckat.readers.capture import SOFTMAX_ADVICE, Holds, Reading
from stuckat.training.gradients import softmax

#: How far a typical row's sum may lie from the others'. A softmax made of tables is coarse.
_SUM_SPREAD = 0.15


def _as_probabilities(values: Array, scores: Array, format: Format) -> Array | None:
    """The values above their zero, if the rows have one sum and lie nearer to the scores' softmax than to them."""
    if np.ptp(values) == 0:  # a dead board
        return None
    expected = softmax(format.real(scores))
    from_scores = np.abs(values - scores.astype(np.float64)).mean()
    # As TFLite's int8, as unsigned words, and as reals.
    for shares in (values - format.word_range[0], format.word(values), values - format.zero):
        sums = shares.sum(axis=1, dtype=np.float64)
        whole = np.median(sums)
        has_one_sum = shares.min() >= 0 and np.median(np.abs(sums - whole)) < _SUM_SPREAD * whole
        if has_one_sum and np.abs(shares - whole * expected).mean() < from_scores:
            return shares
    return None


def classes_of_probabilities(reading: Reading, network: FixedNetwork, healthy: Run) -> Reading | None:
    """None unless it holds probabilities. They are refused unless they put another class first than the scores do."""
    if reading.holds is not Holds.OUTPUTS:
        return None
    rows = min(len(reading.values), len(healthy.outputs))
    scores = healthy.outputs[:rows]
    shares = _as_probabilities(reading.values[:rows], scores, network.layers[-1].output_format)
    if shares is None:
        return None
    is_likeliest = shares == shares.max(axis=1, keepdims=True)
    is_highest = scores == scores.max(axis=1, keepdims=True)
    may_be_right = (is_likeliest & is_highest).any(axis=1)
    if may_be_right.all() or network.decision is not Decision.ARGMAX:
        raise InputError(
            f"the capture looks like probabilities, which cannot be checked exactly: {SOFTMAX_ADVICE}"
        )
    classes = np.where(may_be_right, healthy.decisions[:rows, 0], shares.argmax(axis=1))
    return Reading(classes[:, None], Holds.DECISIONS)
