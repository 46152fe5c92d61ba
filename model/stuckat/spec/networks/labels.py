"""Class labels: which spellings name one class."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.networks.network import ClassCode, Label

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


def label_meaning(label: Label) -> Label:
    """The same for all spellings of a label: 1, 1.0, "1" and "True", or 0.1 in single and double precision."""
    value = _as_number(label)
    if isinstance(value, str):
        return _TWO_VALUED.get(value.lower(), value)
    return value if isinstance(value, int) else float(f"{value:.7g}")


def class_labels(names: Iterable[Label]) -> tuple[Label, ...]:
    """Names of different classes, as numbers where that keeps them apart. `1.1` beside `1.10` stays text."""
    spellings = tuple(names)
    numbers = tuple(map(_as_number, spellings))
    return numbers if len(set(numbers)) == len(set(spellings)) else spellings


def distinct_labels(y: Array) -> tuple[Label, ...]:
    """The classes in `y`, sorted."""

    def spelling(label: Label) -> Label:
        if not isinstance(label, str):
            return label
        return label.capitalize() if label.lower() in TRUTH_VALUES else unicodedata.normalize("NFC", label)

    labels = class_labels({spelling(label) for label in np.unique(y).tolist()})
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def class_indices(y: Array, labels: Sequence[Label]) -> Array:
    """Each pattern's place in `labels`, or -1. An exact spelling comes before one of the same meaning."""
    exact = {label: place for place, label in enumerate(labels)}
    alike: dict[Label, int] = {}
    for place, label in enumerate(labels):
        alike[label_meaning(label)] = -1 if label_meaning(label) in alike else place
    distinct, inverse = np.unique(y, return_inverse=True)
    places = [exact.get(label, alike.get(label_meaning(label), -1)) for label in distinct.tolist()]
    return np.asarray(np.array(places)[inverse])


def class_bits(classes: Array, outputs: int, code: ClassCode) -> Array:
    """The 0/1 outputs that name each class. In the binary code, output 0 is the lowest bit."""
    if outputs == 1 or code is ClassCode.BINARY:
        return (classes[:, None] >> np.arange(outputs)) & 1
    return np.asarray(classes[:, None] == np.arange(outputs), dtype=np.int64)


def looks_like_classes(y: Array) -> bool:
    """Whether numbers are whole and repeat, as classes do and quantities do not."""
    distinct = len(np.unique(y))
    return bool((y == np.rint(y)).all()) and distinct <= max(2, min(len(y) / 2, _MOST_NUMBERED_CLASSES))
