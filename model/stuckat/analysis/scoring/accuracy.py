"""Accuracy, and whether it is better than chance."""

import logging
import math

import numpy as np

from stuckat.analysis.scoring.classes import decisions_for, labelled_classes
from stuckat.analysis.scoring.meaning import require_settled
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.criteria import Reconstruction
from stuckat.spec.design import Design
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.labels import class_indices
from stuckat.spec.networks.network import Decision, Network

log = logging.getLogger(__name__)
_MIN_PATTERNS = 10
_MIN_STANDARD_ERRORS = 3.0  # by which a network must beat chance
_MIN_GAIN = 0.3  # or, on few patterns, by this share of the way from chance to perfect


def expected_decisions(network: Network, data: Dataset) -> Array | None:
    """The decisions that the labels ask for, or None where that is unknown. No decision equals -1."""
    require_settled(network, data)
    y = data.y
    if y is None or network.decision is Decision.NONE:
        return None
    if y.ndim == 1:
        classes = labelled_classes(network, y, data.x)
        return None if classes is None else decisions_for(network, classes)
    if y.shape[1] != network.outputs:
        raise InputError(f"the network has {network.outputs} outputs but y has {y.shape[1]} columns")
    centred = y - (y.min() + y.max()) / 2 if y.min() < y.max() else y
    names_one_class = network.decision is Decision.SIGN or ((centred > 0).sum(axis=1) == 1).all()
    if len(np.unique(y)) > 2 or not names_one_class:
        log.warning("the rows of targets are quantities, and name no classes; no accuracy is given")
        return None
    return network.decision.of(centred)


def expected_verdicts(design: Design, data: Dataset) -> Array | None:
    """As `expected_decisions`, but an autoencoder's labels are 1 for an anomaly and 0 for none."""
    if not isinstance(design.criterion, Reconstruction) or data.y is None or data.y.ndim > 1:
        return expected_decisions(design.network, data)
    classes = class_indices(data.y, (0, 1))
    if (classes < 0).any():
        log.warning("the labels are not 0 for normal and 1 for anomalous, so no accuracy is given")
        return None
    return classes[:, None]


def accuracy(decisions: Array, expected: Array | None) -> float | None:
    """The share of patterns whose decisions are all as expected."""
    return None if expected is None else float((decisions == expected).all(axis=1).mean())


def _chance(network: Network, decisions: Array, expected: Array) -> float:
    """The share of right decisions if they were shuffled among the patterns."""
    choices = network.outputs if network.decision is Decision.ARGMAX else 2
    if (expected == expected[0]).all():  # every shuffle would be as good as the network
        return 1 / choices
    shares = ((decisions == n).mean(axis=0) * (expected == n).mean(axis=0) for n in np.unique(decisions))
    return float(np.mean(sum(shares)))


def require_better_than_chance(network: Network, decisions: Array, expected: Array | None) -> None:
    """Refuse data on which the network does not work: formats or protection chosen on it would mean nothing."""
    if expected is None or len(expected) < _MIN_PATTERNS:
        return
    right = float((decisions == expected).mean())
    chance = _chance(network, decisions, expected)
    standard_error = math.sqrt(chance * (1 - chance) / len(expected))
    if right - chance <= min(_MIN_STANDARD_ERRORS * standard_error, _MIN_GAIN * (1 - chance)):
        raise InputError(
            f"the network does no better than chance on this data: {right:.1%} of its decisions are right, and "
            f"guessing gives {chance:.1%}. The inputs may lack their scaling (import --divide-by), the label "
            "column may be another (--label), or the classes in another order (--labels). "
            "To go on without the labels, give --label none"
        )
