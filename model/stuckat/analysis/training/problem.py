"""From a data set to a learning problem: the split, the input scaling and the targets."""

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
class Problem:
    """Scaled inputs, and the outputs wanted of the `last` activation (which may be `softmax`)."""

    x: Array
    targets: Array
    last: str
    decision: Decision

    def solved(self, outputs: Array) -> bool:
        """Phatak and Koren's stopping rule. It never holds for regression."""
        if self.decision is Decision.NONE:
            return False
        span = 2 * S_CURVES[self.last].half if self.last in S_CURVES else 1.0
        return bool(np.abs(outputs - self.targets).max() <= STOP_SHARE * span)


@dataclass(frozen=True, eq=False)
class Coding:
    """How `y` becomes a network's outputs. `values` holds 0/1 bits, or real targets where nothing is decided."""

    values: Array
    decision: Decision
    labels: tuple[Label, ...] | None = None
    class_code: ClassCode = ClassCode.ONE_HOT


def guess_task(y: Array) -> str:
    """Text, rows of bits, and whole numbers that repeat are classes. Other numbers are quantities."""
    if y.dtype.kind == "U":
        return "classification"
    if y.ndim == 2:
        return "classification" if np.isin(y, (0, 1)).all() else "regression"
    return "classification" if looks_like_classes(y) else "regression"


def code_targets(y: Array, task: str | None, code: str | None) -> Coding:
    """Two classes take one `sign` output; more take `argmax`, unless a class `code` asks for `sign` outputs."""
    task = task or ("classification" if code else guess_task(y))
    check_choice("task", task, TASKS)
    if task == "regression":
        if y.dtype.kind == "U" or code:
            raise InputError("regression needs numbers as targets, and takes no class code")
        return Coding(y.reshape(len(y), -1), Decision.NONE)
    if y.ndim == 2:
        if not np.isin(y, (0, 1)).all():
            raise InputError("for classification, a y of several columns must hold only 0 and 1")
        return Coding(y, Decision.ARGMAX if code is None and (y.sum(axis=1) == 1).all() else Decision.SIGN)
    labels = distinct_labels(y)
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise InputError(f"classification needs 2 to {MAX_CLASSES} classes; the labels have {len(labels)}")
    decision = Decision.ARGMAX if code is None and len(labels) > 2 else Decision.SIGN
    is_binary = decision is Decision.SIGN and code != ClassCode.ONE_HOT
    outputs, own = (
        (len(labels) - 1).bit_length() if is_binary else len(labels),
        ClassCode.parse(code or "one-hot"),
    )
    return Coding(class_bits(class_indices(y, labels), outputs, own), decision, labels, own)


def hold_out(coding: Coding, share: float, rng: np.random.Generator) -> Array:
    """Which rows to hold out: that share of each class, which always keeps a row to train on."""
    if not 0 <= share < 1:
        raise InputError(f"the held-out share must be at least 0 and below 1; got {share}")
    held = np.zeros(len(coding.values), dtype=np.bool_)
    classes = np.zeros(len(held)) if coding.decision is Decision.NONE else coding.values
    strata = np.unique(classes, axis=0, return_inverse=True)[1].reshape(-1)
    for stratum in range(strata.max() + 1):
        rows = np.flatnonzero(strata == stratum)
        held[rng.permutation(rows)[: min(round(share * len(rows)), len(rows) - 1)]] = True
    return held


def fit_scaling(x: Array, scale: str) -> Scaling | None:
    """`standard` gives mean 0 and deviation 1; `minmax`, the range 0 to 1. A constant input is only shifted."""
    check_choice("scale", scale, SCALES)
    if scale == "none":
        return None
    offset, spread = (
        (x.mean(axis=0), x.std(axis=0)) if scale == "standard" else (x.min(axis=0), np.ptp(x, axis=0))
    )
    return Scaling(offset, 1 / np.where(np.ptp(x, axis=0) > 0, spread, 1))
