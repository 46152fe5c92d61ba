"""Searching for pairs of faults that give a capture. The first is written into the network, and the second sought."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from stuckat.analysis.bringup.context import CaptureContext
from stuckat.analysis.bringup.fault_search import FaultSearch, NearFault, fault_lists
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.fault_tap import FaultTap
from stuckat.spec.signals import Signal

_PAIRING_WORK = 1.5e8  # faults x first faults
_FEWEST_FIRSTS = 8
_MOST_FIRSTS = 100
_PARTNERS_PER_FIRST = 8
Pair = tuple[Fault, Fault]


def can_pair(design: Design) -> bool:
    """A first fault is written into the network, which no single copy and no code could follow."""
    return design.redundancy.copies == 1 and not design.redundancy.is_coded


def _changes_parameters(design: Design, fault: Fault) -> bool:
    return fault.site.signal(design, fault.layer) in (Signal.WEIGHTS, Signal.BIASES)


def _with_fault_written_in(context: CaptureContext, fault: Fault) -> CaptureContext | None:
    """With the weights and biases that this fault gives, if it acts on those and a network can hold them."""
    if not _changes_parameters(context.design, fault):
        return None
    read = FaultTap(context.design, [fault])
    with suppress(InputError):
        layers = [
            replace(
                layer, weights=read(k, Signal.WEIGHTS, layer.weights), bias=read(k, Signal.BIASES, layer.bias)
            )
            for k, layer in enumerate(context.network.layers)
        ]
        return context.with_network(replace(context.network, layers=layers))
    return None


def _first_faults(near: Sequence[NearFault]) -> list[Fault]:
    """Bad bits and lines, one for each fit. The one that misses the fewest rows leads, and the rest go by distance."""
    fault_of_fit = {
        fit: fault
        for fit, fault in reversed(near)
        if fault.effect.bit is not None or not fault.site.is_in_a_layer
    }
    fits = sorted(fault_of_fit)[:1] + sorted(fault_of_fit, key=lambda fit: fit.distance)
    return [fault_of_fit[fit] for fit in dict.fromkeys(fits)]


class _PairSearch:
    def __init__(self, context: CaptureContext, capture: Array, most_firsts: int) -> None:
        self._context = context
        self._capture = capture
        self._most_firsts = most_firsts
        self._tried: set[object] = set()
        self.pairs: dict[frozenset[Fault], Pair] = {}

    def _partners(self, first: Fault, kinds: Sequence[str]) -> list[Fault]:
        if (first, *kinds) in self._tried:
            return []
        self._tried.add((first, *kinds))
        faulty = _with_fault_written_in(self._context, first)
        if faulty is None:
            return []
        candidates = FaultSearch(faulty, fault_lists(faulty.design, kinds), self._capture).exact(
            self._capture
        )
        partners = []
        for second in candidates[: self._most_firsts * _PARTNERS_PER_FIRST]:
            # A fault of a line acts after a cell's, whichever was written in; so the golden model has the last word.
            if np.array_equal(self._context.under_faults([first, second]), self._capture):
                partners.append(second)
                self.pairs.setdefault(frozenset((first, second)), (first, second))
        return partners

    def finds_any(self, firsts: Sequence[Fault], kinds: Sequence[str]) -> bool:
        """It stops at a fault that has partners. Those are then tried first, which finds the pairs that look alike."""
        for first in firsts:
            if partners := self._partners(first, kinds):
                for partner in partners[: self._most_firsts // 8]:
                    self._partners(partner, kinds)
                return True
        return False


def exact_pairs(
    context: CaptureContext, lists: Sequence[FaultList], capture: Array, near: Sequence[NearFault]
) -> list[Pair]:
    """Some pairs that give this capture: one of the `near` faults, and any other. The search is not complete."""
    if not can_pair(context.design):
        return []
    kinds = [faults.kind for faults in lists]
    likely_kinds = ["stuck-bit"] if "stuck-bit" in kinds else kinds
    most = int(np.clip(_PAIRING_WORK / sum(map(len, lists)), _FEWEST_FIRSTS, _MOST_FIRSTS))
    search = _PairSearch(context, capture, most)
    if near and min(fit.missed for fit, _ in near) == 1:  # likelier a glitch than a long search's find
        most = _FEWEST_FIRSTS
    firsts = _first_faults([entry for entry in near if _changes_parameters(context.design, entry.fault)])[
        :most
    ]
    if search.finds_any(firsts, likely_kinds):
        return list(search.pairs.values())

    # The best first fault may only resemble the true one. What it leaves over still points to the other.
    for first in firsts[: 1 + most // 40]:
        if faulty := _with_fault_written_in(context, first):
            seconds = _first_faults(
                FaultSearch(faulty, fault_lists(faulty.design, likely_kinds), capture).near()
            )
            if search.finds_any(seconds[: most // 4], likely_kinds):
                return list(search.pairs.values())

    search.finds_any(firsts[:2], [kind for kind in kinds if kind not in likely_kinds])
    return list(search.pairs.values())
