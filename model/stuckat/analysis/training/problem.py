"""From a data set to a training problem: the split, the input scaling and the targets."""

from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import check_choice
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.activations import S_CURVES
from stuckat.spec.networks.labels import class_bits, class_indices, distinct_labels, looks_like_classes
from stuckat.spec.networks.network import ClassCode, Decision, Label, Scaling

SCALES = ("none", "standard", "minmax")
TASKS = ("classification", "regression")
MAX_CLASSES = 4096
#: Phatak and Koren stop when every output is within 5% of the curve's range from its target.
STOP_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class TrainingProblem:
    x: Array  # scaled
    targets: Array
    output_activation: str  # it may be `softmax`
    decision: Decision

    def is_solved_by(self, outputs: Array) -> bool | None:
        """Phatak and Koren's stopping rule. None for regression, where it does not apply."""
        if self.decision is Decision.NONE:
            return None
        curve = S_CURVES.get(self.output_activation)
        span = curve.high - curve.low if curve else 1.0
        return bool(np.abs(outputs - self.targets).max() <= STOP_SHARE * span)


@dataclass(frozen=True, eq=False)
class Targets:
    """A data set's `y`, as a network's outputs."""

    values: Array  # bits for a classifier, and reals for a regression
    decision: Decision
    labels: tuple[Label, ...] | None = None
    class_code: ClassCode = ClassCode.ONE_HOT


def _has_classes(y: Array) -> bool:
    """Text, rows of bits, and whole numbers that repeat are classes. Other numbers are quantities."""
    if y.dtype.kind == "U":
        return True
    return bool(np.isin(y, (0, 1)).all()) if y.ndim == 2 else looks_like_classes(y)


def code_targets(y: Array, task: str | None, code: str | None) -> Targets:
    """Two classes take one `sign` output; more take `argmax`, unless a class `code` asks for `sign` outputs."""
    task = task or ("classification" if code or _has_classes(y) else "regression")
    check_choice("task", task, TASKS)
    if task == "regression":
        if y.dtype.kind == "U" or code:
            raise InputError("regression needs numbers as targets, and takes no class code")
        return Targets(y.reshape(len(y), -1), Decision.NONE)
    if y.ndim == 2:
        if not np.isin(y, (0, 1)).all():
            raise InputError("for classification, a y of several columns must hold only 0 and 1")
        is_one_hot = (y.sum(axis=1) == 1).all()
        return Targets(y, Decision.ARGMAX if code is None and is_one_hot else Decision.SIGN)
    labels = distinct_labels(y)
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise InputError(f"classification needs 2 to {MAX_CLASSES} classes; the labels have {len(labels)}")
    decision = Decision.ARGMAX if code is None and len(labels) > 2 else Decision.SIGN
    is_binary = decision is Decision.SIGN and code != ClassCode.ONE_HOT
    outputs = (len(labels) - 1).bit_length() if is_binary else len(labels)
    class_code = ClassCode.parse(code or ClassCode.ONE_HOT)
    bits = class_bits(class_indices(y, labels), outputs, class_code)
    return Targets(bits, decision, labels, class_code)


def hold_out(targets: Targets, share: float, rng: np.random.Generator) -> Array:
    """A mask of the rows to hold out: that share of each class, which always keeps a row to train on."""
    if not 0 <= share < 1:
        raise InputError(f"the held-out share must be at least 0 and below 1; got {share}")
    is_held_out = np.zeros(len(targets.values), dtype=np.bool_)
    classes = np.zeros(len(is_held_out)) if targets.decision is Decision.NONE else targets.values
    _, strata = np.unique(classes, axis=0, return_inverse=True)
    for stratum in range(strata.max() + 1):
        rows = np.flatnonzero(strata == stratum)
        count = min(round(share * len(rows)), len(rows) - 1)
        is_held_out[rng.permutation(rows)[:count]] = True
    return is_held_out


def fit_scaling(x: Array, scale: str) -> Scaling | None:
    """`standard` gives mean 0 and deviation 1; `minmax`, the range 0 to 1. A constant input is only shifted."""
    check_choice("scale", scale, SCALES)
    if scale == "none":
        return None
    offset = x.mean(axis=0) if scale == "standard" else x.min(axis=0)
    spread = x.std(axis=0) if scale == "standard" else np.ptp(x, axis=0)
    return Scaling(offset, 1 / np.where(np.ptp(x, axis=0) > 0, spread, 1))
