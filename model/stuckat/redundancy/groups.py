"""How many summed copies it takes to outweigh one faulty copy."""

import numpy as np

from stuckat.arrays import Array

#: The number of groups for a decision that sits on a tie, where no number is enough.
NEVER = np.iinfo(np.int64).max


def _need(margin: Array, faulty: Array, tie_is_right: Array) -> Array:
    """The least G for which (G - 1) * margin + faulty is above zero, or at zero where that is right."""
    divisor = np.where(margin > 0, margin, 1)
    whole = np.clip(-faulty // divisor, 0, NEVER // 2).astype(np.int64)
    need = whole + 2 - (tie_is_right & (whole * divisor == -faulty))
    return np.where((faulty > 0) | ((faulty == 0) & tie_is_right), 1, np.where(margin > 0, need, NEVER))


def groups_needed(decision: str, healthy: Array, faulty: Array, added: Array | None = None) -> Array:
    """For each [pattern, decision], from one copy's last accumulators without and with the fault.

    `added` is what each further group adds, if that is not `healthy`.
    """
    both = (healthy if added is None else added, faulty)
    if decision == "sign":
        margins = (np.where(healthy > 0, acc, -acc) for acc in both)
        return _need(next(margins), next(margins), healthy <= 0)
    best = healthy.argmax(axis=1)[:, None]
    margins = (np.take_along_axis(acc, best, axis=1) - acc for acc in both)
    return np.asarray(
        _need(next(margins), next(margins), best <= np.arange(healthy.shape[1])).max(axis=1, keepdims=True)
    )
