"""Class labels: which spellings name one class, and which of a network's classes the data's labels name."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.networks.network import Label, Network

log = logging.getLogger(__name__)
TRUTH_VALUES = {"false": 0, "true": 1}
_TWO_VALUED = TRUTH_VALUES | {"no": 0, "yes": 1}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_MOST_NUMBERED_CLASSES = 100


def _as_number(label: Label) -> Label:
    """A number, or text that spells one, as an int if it is whole. Other text is composed (NFC)."""
    if isinstance(label, str):
        if not _NUMBER.fullmatch(label):
            return unicodedata.normalize("NFC", label)
        label = int(label) if label.lstrip("+-").isdecimal() and len(label) < 40 else float(label)
    return int(label) if isinstance(label, int) or label.is_integer() else label


def _meaning(label: Label) -> Label:
    """The same for all spellings of a label: 1, 1.0, "1" and "True", or 0.1 in single and double precision."""
    value = _as_number(label)
    if isinstance(value, str):
        return _TWO_VALUED.get(value.lower(), value)
    return value if isinstance(value, int) else float(f"{value:.7g}")


def class_labels(names: Iterable[Label]) -> tuple[Label, ...]:
    """Names of different classes, as numbers where that keeps them apart. `1.1` beside `1.10` stays text."""
    given = tuple(names)
    numbers = tuple(map(_as_number, given))
    return numbers if len(set(numbers)) == len(set(given)) else given


def distinct_labels(y: Array) -> tuple[Label, ...]:
    """The classes in `y`, sorted."""

    def spelling(label: Label) -> Label:
        if not isinstance(label, str):
            return label
        return label.capitalize() if label.lower() in TRUTH_VALUES else unicodedata.normalize("NFC", label)

    found = class_labels({spelling(label) for label in np.unique(y).tolist()})
    return tuple(sorted(found, key=lambda label: (isinstance(label, str), label)))


def class_indices(y: Array, labels: Sequence[Label]) -> Array:
    """Each pattern's place in `labels`, or -1. An exact spelling comes before one of the same meaning."""
    exact = {label: place for place, label in enumerate(labels)}
    alike: dict[Label, int] = {}
    for place, label in enumerate(labels):
        alike[_meaning(label)] = -1 if _meaning(label) in alike else place
    distinct, inverse = np.unique(y, return_inverse=True)
    places = [exact.get(label, alike.get(_meaning(label), -1)) for label in distinct.tolist()]
    return np.asarray(np.array(places)[inverse])


def class_bits(classes: Array, outputs: int, code: str) -> Array:
    """The 0/1 outputs that name each class. In the binary code, output 0 is the lowest bit."""
    if outputs == 1 or code == "binary":
        return (classes[:, None] >> np.arange(outputs)) & 1
    return np.asarray(classes[:, None] == np.arange(outputs), dtype=np.int64)


def looks_like_classes(y: Array) -> bool:
    """Whether numbers are whole and repeat, as classes do and quantities do not."""
    distinct = len(np.unique(y))
    return bool((y == np.rint(y)).all()) and distinct <= max(2, min(len(y) / 2, _MOST_NUMBERED_CLASSES))


def decisions_for(network: Network, classes: Array) -> Array:
    """The decisions that name these classes. A class of -1 gives decisions that no network makes."""
    if network.decision == "argmax":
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
        decided = network.classify(network.encode(x))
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
    numbers = [meaning for label in found if isinstance(meaning := _meaning(label), int)]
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
