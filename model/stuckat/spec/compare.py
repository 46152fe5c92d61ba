"""The exact comparison of a target's run with the model's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run
from stuckat.spec.networks.network import Network

_QUANTITIES = {
    "accumulators": "combined accumulator",
    "disagree": "voter's flag word",
    "flags": "flag word",
    "outputs": "output",
    "decisions": "decision",
}


@dataclass(frozen=True)
class Difference:
    """The earliest value, in the order of computation, on which a target and the model part."""

    pattern: int
    copy: int | None  # None after the combiner
    layer: int
    unit: int
    quantity: str
    model: int
    observed: int

    def __str__(self) -> str:
        copy = "" if self.copy is None else f"copy {self.copy}, "
        return (
            f"pattern {self.pattern}, {copy}layer {self.layer}, unit {self.unit}: "
            f"the {self.quantity} is {self.model} in the model and {self.observed} in the RTL"
        )


@dataclass(frozen=True)
class Mismatch:
    """A set of faults under which a target differed from the model, and where it first did."""

    faults: tuple[str, ...]
    difference: Difference

    def __str__(self) -> str:
        return f"{' + '.join(self.faults) or 'no fault'}, {self.difference}"


class _Compared(NamedTuple):
    """One quantity of one layer, `[pattern, unit]`, in both runs."""

    copy: int | None
    layer: int
    quantity: str
    model: Array
    observed: Array


def _in_order_of_computation(network: Network, model: Run, observed: Run) -> Iterator[_Compared]:
    traces = list(zip(model.copies, observed.copies, strict=True)) if observed.copies else []
    for k in range(len(network.layers)):
        units = network.units_of(k)
        for copy, (expected, actual) in enumerate(traces):
            yield _Compared(
                copy, k, "accumulator", expected.accumulators[:, units], actual.accumulators[:, units]
            )
            if k < network.last:
                yield _Compared(copy, k, "output", expected.hidden[:, units], actual.hidden[:, units])
    if observed.likeliest is not None:
        is_among_them = np.take_along_axis(observed.likeliest, model.decisions, axis=1)
        observed = replace(observed, decisions=np.where(is_among_them, model.decisions, observed.decisions))
    for name, quantity in _QUANTITIES.items():
        if name in observed.shown:
            yield _Compared(None, network.last, quantity, getattr(model, name), getattr(observed, name))


def differing_patterns(network: Network, model: Run, observed: Run) -> Array:
    """For each pattern, whether any value differs."""
    differs = np.zeros(len(model.outputs), dtype=np.bool_)
    for _, _, quantity, expected, actual in _in_order_of_computation(network, model, observed):
        if expected.shape != actual.shape:
            raise CheckError(
                f"the {quantity} has shape {actual.shape} in the RTL and {expected.shape} in the model"
            )
        unequal = expected != actual
        if unequal.any():
            differs |= unequal.any(axis=1)
    return differs


def first_difference(network: Network, model: Run, observed: Run) -> Difference | None:
    patterns = np.flatnonzero(differing_patterns(network, model, observed)).tolist()
    if not patterns:
        return None
    pattern = patterns[0]
    for copy, k, quantity, expected, actual in _in_order_of_computation(network, model, observed):
        if units := np.flatnonzero(expected[pattern] != actual[pattern]).tolist():
            unit = units[0]
            return Difference(
                pattern, copy, k, unit, quantity, int(expected[pattern, unit]), int(actual[pattern, unit])
            )
    raise AssertionError("a pattern differs in none of its values")


def check_run(network: Network, faults: Sequence[Fault], model: Run, run: Run) -> tuple[int, Mismatch | None]:
    """On how many patterns a target's run differs from the model's, and where it first does."""
    differing = int(differing_patterns(network, model, run).sum())
    difference = first_difference(network, model, run) if differing else None
    if difference is None:
        return differing, None
    return differing, Mismatch(tuple(map(str, faults)), difference)
