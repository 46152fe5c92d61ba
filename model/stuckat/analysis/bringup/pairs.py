"""Searching for pairs of faults that give a capture."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from stuckat.analysis.bringup.scene import Scene
from stuckat.analysis.bringup.search import Near, Search, fault_lists
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import FaultTap
from stuckat.spec.signals import Signal

_PAIRING_WORK = 1.5e8  # faults x first faults
_FEWEST_FIRSTS, _MOST_FIRSTS, _PARTNERS_PER_FIRST = 8, 100, 8

Pair = tuple[Fault, Fault]


def can_pair(design: Design) -> bool:
    """A first fault is written into the network, which no single copy and no code could follow."""
    return design.redundancy.copies == 1 and not design.redundancy.is_coded


def _is_in_the_words(design: Design, fault: Fault) -> bool:
    return fault.site.signal(design, fault.layer) in (Signal.WEIGHTS, Signal.BIASES)


def _baked(scene: Scene, fault: Fault) -> Scene | None:
    """With the weights and biases that this fault gives, if it acts on those and a network can hold them."""
    design, network = scene.design, scene.network
    if not _is_in_the_words(design, fault):
        return None
    read = FaultTap(design, [fault])
    with suppress(InputError):
        layers = [
            replace(n, weights=read(k, Signal.WEIGHTS, n.weights), bias=read(k, Signal.BIASES, n.bias))
            for k, n in enumerate(network.layers)
        ]
        return replace(scene, design=replace(design, network=replace(network, layers=layers)))
    return None


def _firsts(near: Sequence[Near]) -> list[Fault]:
    """By distance, and one of those that fit alike. The one that misses the fewest rows leads."""
    bits = [each for each in near if each.fault.effect.bit is not None or not each.fault.site.is_in_a_layer]
    one_each = {each.fit: each.fault for each in reversed(bits)}
    fits = sorted(one_each)[:1] + sorted(one_each, key=lambda fit: fit.distance)
    return [one_each[fit] for fit in dict.fromkeys(fits)]


class _Pairing:
    def __init__(self, scene: Scene, capture: Array, most: int) -> None:
        self._scene, self._capture, self._most, self._tried = scene, capture, most, set[object]()
        self.pairs: dict[frozenset[Fault], Pair] = {}

    def partners(self, first: Fault, kinds: Sequence[str]) -> list[Fault]:
        if (first, *kinds) in self._tried or not (baked := _baked(self._scene, first)):
            return []
        self._tried.add((first, *kinds))
        found = Search(baked, fault_lists(baked.design, kinds), self._capture).exact(self._capture)[
            : self._most * _PARTNERS_PER_FIRST
        ]
        # A fault of a line acts after a cell's, whichever was written in; so the golden model has the last word.
        found = [fault for fault in found if np.array_equal(self._scene.under([first, fault]), self._capture)]
        for fault in found:
            self.pairs.setdefault(frozenset((first, fault)), (first, fault))
        return found

    def search(self, firsts: Sequence[Fault], kinds: Sequence[str]) -> bool:
        """Until one has partners. Those are then tried as the first, which finds the pairs that look alike."""
        for first in firsts:
            if partners := self.partners(first, kinds):
                for partner in partners[: self._most // 8]:
                    self.partners(partner, kinds)
                return True
        return False


def exact_pairs(scene: Scene, lists: Sequence[FaultList], capture: Array, near: Sequence[Near]) -> list[Pair]:
    """Some pairs that give this capture: one of the `near` faults, and any other. The search is not complete."""
    if not can_pair(scene.design):
        return []
    kinds = [faults.kind for faults in lists]
    cells = ["stuck-bit"] if "stuck-bit" in kinds else kinds
    most = int(np.clip(_PAIRING_WORK / sum(map(len, lists)), _FEWEST_FIRSTS, _MOST_FIRSTS))
    pairing = _Pairing(scene, capture, most)
    if near and min(each.fit.missed for each in near) == 1:  # likelier a glitch than a long search's find
        most = _FEWEST_FIRSTS
    firsts = _firsts([each for each in near if _is_in_the_words(scene.design, each.fault)])[:most]
    if firsts and not pairing.search(firsts, cells):
        # The best first fault may only resemble the true one. What it leaves over still points to the other.
        for baked in filter(None, (_baked(scene, first) for first in firsts[: 1 + most // 40])):
            seconds = _firsts(Search(baked, fault_lists(baked.design, cells), capture).near())
            if pairing.search(seconds[: most // 4], cells):
                break
        else:
            others = [kind for kind in kinds if kind not in cells]
            pairing.search(firsts[:2], others)
    return list(pairing.pairs.values())
