"""Taking many patterns a slab at a time, so that memory does not grow with their number."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from stuckat.faults.tally import Tally
from stuckat.spec.networks.network import Network

_VALUES = 4_000_000  # patterns x (inputs + units); the engine keeps up to about 60 bytes for each


class Slab(NamedTuple):
    """Some faults' results on the next so many `patterns`, where `moving` fault-free outputs are not zero."""

    tally: Tally
    patterns: int
    moving: int


def cut(network: Network, patterns: int) -> list[slice]:
    count = -(-patterns * (network.inputs + network.first_unit[-1]) // _VALUES)
    size = -(-patterns // count)
    return [slice(start, start + size) for start in range(0, patterns, size)]


def _join(a: Slab, b: Slab) -> Slab:
    """It changes `a`'s columns."""
    columns, patterns, moving = a.tally.columns, a.patterns + b.patterns, a.moving + b.moving
    shares = {"mse": b.patterns / patterns, "mape": b.moving / max(moving, 1)}
    if "limit" in columns:
        is_later = b.tally.columns["groups"] > columns["groups"]
        columns["limit"][is_later] = a.patterns + b.tally.columns["limit"][is_later]
    for name, values in b.tally.columns.items():
        if name in shares:
            columns[name] = columns[name] * (1 - shares[name]) + values * shares[name]
        elif name in ("max_error", "groups"):
            np.maximum(columns[name], values, out=columns[name])
        elif name in ("active", "critical", "outvotes"):
            columns[name] |= values
        elif name != "limit":
            columns[name] += values
    totals = {name: total + b.tally.totals[name] for name, total in a.tally.totals.items()}
    return Slab(Tally(columns, totals=totals), patterns, moving)


def joined(slabs: Iterable[Slab]) -> Tally:
    return reduce(_join, slabs).tally
