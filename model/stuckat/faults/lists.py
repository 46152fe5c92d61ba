"""The list of all single faults of one kind. It is arithmetic on indices, so it takes no memory."""

import operator
from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import SupportsIndex

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.design import Design
from stuckat.faults.kinds import KINDS, default_kind
from stuckat.faults.names import Effect, Fault
from stuckat.networks.network import check_choice

#: Places in a fault list, in rising order.
Indices = range | Array


@dataclass(frozen=True)
class Filter:
    """Keeps the faults in these layers, parts and bits. An empty collection keeps all."""

    layers: Collection[int] = ()
    parts: Collection[str] = ()
    bits: Collection[int] = ()


@dataclass(frozen=True, eq=False)
class Changes:
    """What some faults of a block do. They are the cells `wanted` of the flattened `by`."""

    sites: Array
    by: Array  # [site, effect]: the change in the value that is read; for a node, its stuck level
    wanted: slice
    active: Array  # per fault: it changes the word that leaves the memory; a stuck node always does


@dataclass(frozen=True, eq=False)
class Block:
    """The faults on one part of one layer, ordered by copy, then site, then effect."""

    design: Design
    start: int
    layer: int
    part: str
    effects: tuple[Effect, ...]
    by_sign: bool

    @cached_property
    def stored(self) -> Array:
        """One copy's sites, flat. Nodes are numbered like the biases."""
        return self.design.stored(self.layer, self.part).reshape(-1)

    @property
    def per_site(self) -> int:
        return 1 if self.by_sign else len(self.effects)

    @property
    def per_unit(self) -> int:
        """Sites per unit."""
        return self.design.network.layers[self.layer].fan_in if self.part == "weight" else 1

    @property
    def size(self) -> int:
        return self.design.redundancy.copies * self.stored.size * self.per_site

    @property
    def stop(self) -> int:
        return self.start + self.size

    def locate(self, indices: Array) -> tuple[Array, Array, Array]:
        """The copy, site and place in `effects` of faults in this block."""
        row, effect = np.divmod(indices - self.start, self.per_site)
        copy, site = np.divmod(row, self.stored.size)
        return copy, site, (self.stored[site] < 0).astype(np.int64) if self.by_sign else effect

    def _change(self, stored: Array, effect: Effect) -> tuple[Array, Array]:
        if self.part == "node":
            level = self.design.node_level(self.layer, effect)
            return np.full_like(stored, level), np.ones(len(stored), np.bool_)
        registers = self.design.registers(self.layer, self.part)
        words = registers.words(stored, [effect])
        return registers.value(words) - stored, words != registers.words(stored)

    def changes(self, indices: Indices) -> Changes:
        if isinstance(indices, range) and not self.by_sign:
            first, skipped = divmod(indices.start - self.start, self.per_site)
            sites = np.arange(first, first - (-(skipped + len(indices)) // self.per_site)) % self.stored.size
            stored, wanted = self.stored[sites], slice(skipped, skipped + len(indices))
            by, active = zip(*(self._change(stored, effect) for effect in self.effects), strict=True)
            return Changes(sites, np.array(by).T.copy(), wanted, np.array(active).T.reshape(-1)[wanted])
        _, sites, which = self.locate(as_array(indices))
        by_each, active_each = np.empty_like(self.stored, shape=len(sites)), np.empty(len(sites), np.bool_)
        for place, effect in enumerate(self.effects):
            own = which == place
            by_each[own], active_each[own] = self._change(self.stored[sites[own]], effect)
        return Changes(sites, by_each[:, None], slice(None), active_each)


class FaultList:
    """Every single fault of a kind in a design: by layer, then weights before biases."""

    def __init__(self, design: Design, kind: str | None = None, keep: Filter | None = None) -> None:
        self.design = design
        self.kind = kind or default_kind(design.network)
        self.keep = keep = keep or Filter()
        check_choice("fault kind", self.kind, KINDS)
        spec, layers = KINDS[self.kind], range(len(design.network.layers))
        self.blocks: list[Block] = []
        for k in layers:
            for part in spec.parts:
                effects = tuple(
                    e for e in spec.effects(design, k, part) if not keep.bits or e.bit in keep.bits
                )
                if effects and k in (keep.layers or layers) and part in (keep.parts or spec.parts):
                    self.blocks.append(Block(design, len(self), k, part, effects, spec.by_sign))
        found: dict[str, tuple[Collection[object], set[object]]] = {
            "layer": (keep.layers, {block.layer for block in self.blocks}),
            "part": (keep.parts, {block.part for block in self.blocks}),
            "bit": (keep.bits, {effect.bit for block in self.blocks for effect in block.effects}),
        }
        if missing := [
            f"{what} {v}" for what, (asked, there) in found.items() for v in asked if v not in there
        ]:
            raise InputError(f"the filter finds no {self.kind} fault for {', '.join(missing)}")

    def __len__(self) -> int:
        return self.blocks[-1].stop if self.blocks else 0

    def __getitem__(self, place: SupportsIndex) -> Fault:
        index = operator.index(place)
        if not 0 <= index < len(self):
            raise IndexError(index)
        block = self.blocks[bisect_right(self.blocks, index, key=lambda block: block.start) - 1]
        copy, site, effect = (int(value) for value in block.locate(np.asarray(index)))
        unit, input_ = divmod(site, block.per_unit)
        return Fault(
            block.layer,
            block.part,
            unit,
            input_ if block.part == "weight" else None,
            block.effects[effect],
            copy if self.design.redundancy.copies > 1 else None,
        )

    def __iter__(self) -> Iterator[Fault]:
        return (self[index] for index in range(len(self)))

    def split(self, indices: Indices) -> Iterator[tuple[Block, slice]]:
        """Each block that `indices` touch, with the slice of `indices` that falls in it."""
        for block in self.blocks:
            first, last = (bisect_right(indices, edge - 1) for edge in (block.start, block.stop))
            if last > first:
                yield block, slice(first, last)

    def active(self, indices: Indices) -> Array:
        return np.concatenate([block.changes(indices[span]).active for block, span in self.split(indices)])


def as_array(indices: Indices) -> Array:
    return np.arange(indices.start, indices.stop) if isinstance(indices, range) else indices
