"""The narrowest formats that keep a loss within a budget on rows that played no part in choosing them.

A search that stops at the last formats to pass on some rows ends where those rows were lucky. So a classifier is
held to an estimate of how often rounding changes a decision, which counts near misses too, and to half the budget.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stuckat.analysis.quantizing.names import format_names, formats_of, shared_names
from stuckat.analysis.quantizing.quantize import Calibration, Quantized
from stuckat.arrays import Array
from stuckat.spec.fixedpoint.formats import MIN_BITS
from stuckat.spec.networks.network import Decision, Network

FEWEST_TO_SPLIT = 30  # rows
_STARTS = (16, 20, 24)
_SHARE_OF_BUDGET = {"classifier": 0.5, "regression": 0.8}
_LEAST_RISK = 0.01  # points; no estimate reaches zero
_ATTEMPTS = 10


@dataclass(frozen=True)
class Narrowest:
    """`result` is on all the rows. `held_out` is on those that the search did not see, or None if there were too few.

    `loss` is on the held-out rows, if any. `rejected` are the losses there of narrower formats that were tried first:
    if there are any, those rows took part in the choice after all.
    """

    result: Quantized
    held_out: Quantized | None
    loss: float
    rejected: list[float]


def loss_measure(rows: Calibration) -> tuple[str, Callable[[Quantized], float]]:
    """Its name, and the loss in percentage points."""
    if rows.expected is not None:
        return "accuracy", lambda result: 100 * ((result.float_accuracy or 0) - (result.accuracy or 0))
    if rows.network.decision is not Decision.NONE:
        return "agreement with float", lambda result: 100 * (1 - (result.agreement or 0))
    spread = float(rows.outputs.std()) or 1.0
    return "RMS error, relative to the outputs' deviation", lambda result: 100 * result.rms_error / spread


def _margins(network: Network, exact: Array, accumulators: Array) -> Array:
    """How far `accumulators` are from changing each decision that `exact` makes."""
    if network.decision is Decision.SIGN:
        return np.where(exact > 0, accumulators, -accumulators).reshape(-1)
    is_best = np.arange(network.outputs) == exact.argmax(axis=1)[:, None]
    return np.asarray(accumulators[is_best] - np.where(is_best, -1e300, accumulators).max(axis=1))


def changed_decisions(rows: Calibration, result: Quantized) -> float:
    """The percentage of new patterns whose decision rounding would change: every margin meets every margin's error.

    Few margins are near zero, and by luck there may be none, so the lowest tenth are also tried evenly spread.
    """
    exact = rows.accumulators
    margins = _margins(rows.network, exact, exact)
    errors = _margins(rows.network, exact, result.accumulators) - margins
    rising = np.sort(margins)
    lowest = min(max(len(rising) // 10, 10), len(rising))
    if_spread_evenly = lowest * np.clip(-errors / max(rising[lowest - 1], 1e-300), 0, 1)
    crossed = np.maximum(np.searchsorted(rising, -errors), if_spread_evenly)
    return float(100 * crossed.mean() / len(exact))


def _search(
    network: Network, convert: Callable[..., Quantized], is_good: Callable[[Quantized], bool]
) -> Quantized | None:
    """Narrow all formats together and then each alone, largest memory first, until none can lose a bit."""
    sizes = {}
    for k, layer in enumerate(network.layers):
        sizes[f"layer{k}.weight"] = layer.weights.size
        sizes[f"layer{k}.bias"] = layer.bias.size
    shared = shared_names(network)
    by_size = sorted(format_names(network), key=lambda name: -sizes.get(name, 0))
    groups = [*([name] for name in by_size if name not in shared), shared]
    if network.decision is not Decision.NONE:
        groups.remove(
            [format_names(network)[-1]]
        )  # no decision depends on the last outputs, so they would vanish
    start = next((bits for bits in _STARTS if is_good(convert(bits=bits))), None)
    if start is None:
        return None
    widths = dict.fromkeys(format_names(network), start)
    best = convert(bits=start)

    def narrow(names: list[str]) -> bool:
        nonlocal widths, best
        trial = widths | {name: widths[name] - 1 for name in names}
        if min(trial.values()) < MIN_BITS:
            return False
        result = convert(formats=trial)
        if not is_good(result):
            return False
        widths, best = trial, result
        return True

    while narrow([name for group in groups for name in group]):
        pass
    while sum(narrow(group) for group in groups):
        pass
    return best


def narrowest_formats(
    rows: Calibration, max_loss: float, table_sizes: Sequence[int], rounding: str, seed: int
) -> Narrowest | None:
    """Choose on a seeded two thirds of the rows, with the first table size that will do, and judge on the others."""
    _, loss = loss_measure(rows)
    order = np.random.default_rng(seed).permutation(len(rows.x))
    held_count = len(order) // 3 if len(order) >= FEWEST_TO_SPLIT else 0
    search_rows = rows.take(order[held_count:])
    decides = rows.network.decision is not Decision.NONE

    def is_good(result: Quantized, allowed: float) -> bool:
        if not loss(result) <= max_loss + 1e-9:
            return False
        risk = changed_decisions(search_rows, result) if decides else loss(result)
        return risk <= allowed

    allowed = max(_SHARE_OF_BUDGET["classifier" if decides else "regression"] * max_loss, _LEAST_RISK)
    rejected: list[float] = []
    for attempt in range(_ATTEMPTS):
        for size in table_sizes:
            settings: dict[str, Any] = {"table_size": size, "rounding": rounding}
            narrowest = _search(
                rows.network,
                partial(search_rows.quantize, **settings),
                partial(is_good, allowed=allowed / 1.5**attempt),
            )
            if narrowest:
                break
        else:
            return None
        settings["formats"] = formats_of(narrowest.network)
        result = rows.quantize(**settings)
        held_out = rows.take(order[:held_count]).quantize(**settings) if held_count else None
        lost = loss(held_out or result)
        if lost <= max_loss + 1e-9:
            return Narrowest(result, held_out, lost, rejected)
        rejected.append(lost)
    return None
