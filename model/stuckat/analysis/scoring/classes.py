"""Which of a network's classes the data's labels name."""

import logging
from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.labels import (
    class_bits,
    class_indices,
    distinct_labels,
    label_meaning,
    looks_like_classes,
)
from stuckat.spec.networks.network import Decision, Label, Network

log = logging.getLogger(__name__)


def decisions_for(network: Network, classes: Array) -> Array:
    """The decisions that name these classes. A class of -1 gives decisions that no network makes."""
    if network.decision is Decision.ARGMAX:
        return classes[:, None]
    return np.where(classes[:, None] < 0, -1, class_bits(classes, network.outputs, network.class_code))


def _option(first: int, count: int) -> str:
    shown = range(first, first + count) if count <= 12 else (first, first + 1, "...", first + count - 1)
    return f"--labels {','.join(map(str, shown))}"


def _counted_labels(network: Network, y: Array, numbers: list[int], x: Array) -> range:
    """Whole-number labels count the classes from 0, or from 1 if the last class shows that they do."""
    from_zero, from_one = range(max(numbers) + 1), range(1, max(numbers) + 1)
    if max(numbers) == network.classes:
        log.info("the labels count the classes from 1")
        return from_one
    if min(numbers) > 0 and not all(isinstance(label, str) for label in distinct_labels(y)):
        decided = network.decide(last_accumulators(network, network.encode(x)))
        right = [
            (decisions_for(network, class_indices(y, labels)) == decided).all(axis=1).sum()
            for labels in (from_zero, from_one)
        ]
        if right[1] == len(y) or right[1] - right[0] > 2 * np.sqrt(sum(right)):
            raise InputError(
                f"the labels run from {min(numbers)} to {max(numbers)}, and may count the {network.classes} "
                f"classes from 0 or from 1; give {_option(0, network.classes)} or {_option(1, network.classes)}"
            )
    return from_zero


def _assumed_labels(network: Network, y: Array, x: Array) -> Sequence[Label]:
    """For a network that names no classes: the labels count them, or else are the classes in sorted order."""
    found = distinct_labels(y)
    numbers = [meaning for label in found if isinstance(meaning := label_meaning(label), int)]
    if len(set(numbers)) == len(found) and (
        0 <= min(numbers) <= max(numbers) < network.classes
        or 1 <= min(numbers) <= max(numbers) == network.classes
    ):
        return _counted_labels(network, y, numbers, x)
    are_reals = any(isinstance(label, float) for label in found) and len(y) < 2 * len(found)
    if len(found) != network.classes or are_reals:
        return ()
    log.info("the network names no classes; taking them in sorted order: %s", ", ".join(map(str, found)))
    return found


def labelled_classes(network: Network, y: Array, x: Array) -> Array | None:
    """The class that each label names, or -1; None if they are not this network's labels. `x` are the patterns."""
    classes = class_indices(y, network.labels or _assumed_labels(network, y, x))
    unknown = classes < 0
    if not unknown.any():
        return classes
    found, strangers = distinct_labels(y), distinct_labels(y[unknown])
    if y.dtype.kind == "f" and not looks_like_classes(y) and (unknown.mean() > 0.5 or (y[unknown] % 1).any()):
        log.warning(
            "the targets are quantities, such as %r, and no classes; no accuracy is given", strangers[0]
        )
        return None
    if unknown.all():
        log.warning(
            "the labels, such as %r, are no class of the network, so no accuracy is given; "
            "--labels names its classes",
            strangers[0],
        )
        return None
    own = network.labels or ()
    if all(isinstance(n, int) for n in (*found, *own)) and any(
        {int(label) + step for label in found} <= set(own) for step in (-1, 1)
    ):
        step = 1 if int(strangers[0]) > max(map(int, own)) else -1
        raise InputError(
            f"the label {strangers[0]} is no class of the network, whose classes may be numbered otherwise; "
            f"give --labels {','.join(str(int(label) + step) for label in own)}, or leave those rows out"
        )
    log.warning(
        "%d labels, such as %r, are no class of the network; they count as misclassified",
        unknown.sum(),
        strangers[0],
    )
    return classes
