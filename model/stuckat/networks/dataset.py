"""Patterns with their labels, and how labels map to a network's decisions."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.fixedpoint.fxp import reals
from stuckat.networks.network import Label, Network

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Real inputs `x[pattern, input]`, and optionally `y`: a label, or a row of targets, per pattern."""

    x: Array
    y: Array | None = None
    features: tuple[str, ...] | None = None
    label_column: str | None = None

    def __post_init__(self) -> None:
        x = np.atleast_2d(reals(self.x, "x"))
        if x.size == 0:
            raise InputError(f"the data is empty: x has shape {x.shape}")
        object.__setattr__(self, "x", x.reshape(len(x), -1))
        if self.y is None:
            return
        y = np.asarray(self.y)
        if y.ndim not in (1, 2) or len(y) != len(x) or y.size == 0:
            raise InputError(f"x has {len(x)} patterns but y has shape {y.shape}")
        if y.ndim == 2 and y.shape[1] == 1:
            y = y[:, 0]
        is_text = y.ndim == 1 and y.dtype.kind in "USO"
        object.__setattr__(self, "y", y.astype(str) if is_text else reals(y, "y"))

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Array | slice) -> "Dataset":
        return replace(self, x=self.x[rows], y=None if self.y is None else self.y[rows])


Data = Dataset | ArrayLike


def as_dataset(data: Data) -> Dataset:
    """Take a `Dataset`, or bare inputs as an array, nested lists or an `Fxp`."""
    return data if isinstance(data, Dataset) else Dataset(reals(data, "x"))


def plain_label(label: Label) -> Label:
    """One spelling for each label, so that 1, 1.0 and "1" name the same class."""
    try:
        number = float(label)
    except ValueError:
        return label
    if not np.isfinite(number):
        return label
    return int(number) if number.is_integer() else number


def class_indices(y: Array, labels: Sequence[Label]) -> Array:
    """Each pattern's place in `labels`, or -1."""
    places = {plain_label(label): place for place, label in enumerate(labels)}
    distinct, inverse = np.unique(y, return_inverse=True)
    return np.asarray(np.array([places.get(plain_label(label), -1) for label in distinct.tolist()])[inverse])


def distinct_labels(y: Array) -> tuple[Label, ...]:
    """The classes in `y`, sorted."""
    found = {plain_label(label) for label in np.unique(y).tolist()}
    return tuple(sorted(found, key=lambda label: (isinstance(label, str), label)))


def class_bits(classes: Array, outputs: int, code: str) -> Array:
    """The 0/1 outputs that name each class. In the binary code, output 0 is the lowest bit."""
    if outputs == 1 or code == "binary":
        return (classes[:, None] >> np.arange(outputs)) & 1
    return np.asarray(classes[:, None] == np.arange(outputs), dtype=np.int64)


def _assumed_labels(network: Network, y: Array) -> Sequence[Label]:
    """For a network without labels: y counts classes from 0, or else its sorted values are the classes."""
    found = distinct_labels(y)
    if all(isinstance(label, int) and 0 <= label < network.classes for label in found):
        return range(int(max(found)) + 1)
    if len(found) != network.classes:
        return ()
    log.info("the network names no classes; taking them in sorted order: %s", ", ".join(map(str, found)))
    return found


def expected_decisions(network: Network, data: Dataset) -> Array | None:
    """The decisions that the labels ask for, or None where that is unknown. -1 is never met."""
    y = data.y
    if y is None or network.decision == "none":
        return None
    if y.ndim == 2:
        if y.shape[1] != network.outputs:
            raise InputError(f"the network has {network.outputs} outputs but y has {y.shape[1]} columns")
        return network.decide(y - (y.min() + y.max()) / 2 if y.min() < y.max() else y)
    classes = class_indices(y, network.labels or _assumed_labels(network, y))
    unknown = classes < 0
    if unknown.any():
        example = plain_label(y[unknown][0].item())
        effect = "no accuracy is given" if unknown.all() else "they count as misclassified"
        log.warning("%d labels, such as %r, are no class of the network; %s", unknown.sum(), example, effect)
    if unknown.all():
        return None
    if network.decision == "argmax":
        return classes[:, None]
    return np.where(unknown[:, None], -1, class_bits(classes, network.outputs, network.class_code))


def accuracy(decisions: Array, expected: Array | None) -> float | None:
    """The share of patterns whose decisions are all as expected."""
    return None if expected is None else float((decisions == expected).all(axis=1).mean())
