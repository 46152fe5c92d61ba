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


def is_significantly_more(count: int, other_count: int) -> bool:
    """By more than two standard deviations of the difference."""
    return bool(count - other_count > 2 * np.sqrt(count + other_count))


def _labels_option(first: int, count: int) -> str:
    shown = range(first, first + count) if count <= 12 else (first, first + 1, "...", first + count - 1)
    return f"--labels {','.join(map(str, shown))}"


def _numbered_labels(network: Network, y: Array, numbers: list[int], x: Array) -> range:
    """Integer labels number the classes from 0, or from 1 if the highest label shows that they do."""
    lowest, highest = min(numbers), max(numbers)
    from_zero, from_one = range(highest + 1), range(1, highest + 1)
    if highest == network.classes:
        log.info("the labels count the classes from 1")
        return from_one
    if lowest > 0 and not all(isinstance(label, str) for label in distinct_labels(y)):
        decided = network.decide(last_accumulators(network, network.encode(x)))
        right_from_zero, right_from_one = (
            (decisions_for(network, class_indices(y, labels)) == decided).all(axis=1).sum()
            for labels in (from_zero, from_one)
        )
        if right_from_one == len(y) or is_significantly_more(right_from_one, right_from_zero):
            options = " or ".join(_labels_option(first, network.classes) for first in (0, 1))
            raise InputError(
                f"the labels run from {lowest} to {highest}, and may count the {network.classes} "
                f"classes from 0 or from 1; give {options}"
            )
    return from_zero


def _assumed_labels(network: Network, y: Array, x: Array) -> Sequence[Label]:
    """For a network that names no classes: the labels number them, or else are the classes in sorted order."""
    labels = distinct_labels(y)
    numbers = [meaning for meaning in map(label_meaning, labels) if isinstance(meaning, int)]
    if len(set(numbers)) == len(labels):
        lowest, highest = min(numbers), max(numbers)
        if (lowest >= 0 and highest < network.classes) or (lowest >= 1 and highest == network.classes):
            return _numbered_labels(network, y, numbers, x)
    are_reals = any(isinstance(label, float) for label in labels) and len(y) < 2 * len(labels)
    if len(labels) != network.classes or are_reals:
        return ()
    log.info("the network names no classes; taking them in sorted order: %s", ", ".join(map(str, labels)))
    return labels


def _refuse_off_by_one(classes: Sequence[Label], labels: Sequence[Label], unknown_label: Label) -> None:
    """Refuse integer labels that would all be classes if they were numbered one higher or lower."""
    if not all(isinstance(label, int) for label in (*labels, *classes)):
        return
    if any({int(label) + step for label in labels} <= set(classes) for step in (-1, 1)):
        step = 1 if int(unknown_label) > max(map(int, classes)) else -1
        raise InputError(
            f"the label {unknown_label} is no class of the network, whose classes may be numbered otherwise; "
            f"give --labels {','.join(str(int(label) + step) for label in classes)}, or leave those rows out"
        )


def labelled_classes(network: Network, y: Array, x: Array) -> Array | None:
    """The class that each label names, or -1; None if they are not this network's labels. `x` are the patterns."""
    classes = class_indices(y, network.labels or _assumed_labels(network, y, x))
    unknown = classes < 0
    if not unknown.any():
        return classes
    example = distinct_labels(y[unknown])[0]
    if y.dtype.kind == "f" and not looks_like_classes(y) and (unknown.mean() > 0.5 or (y[unknown] % 1).any()):
        log.warning("the targets are quantities, such as %r, and no classes; no accuracy is given", example)
        return None
    if unknown.all():
        log.warning(
            "the labels, such as %r, are no class of the network, so no accuracy is given; --labels names its classes",
            example,
        )
        return None
    count = unknown.sum()
    _refuse_off_by_one(network.labels or (), distinct_labels(y), example)
    log.warning(
        "%d labels, such as %r, are no class of the network; they count as misclassified", count, example
    )
    return classes
