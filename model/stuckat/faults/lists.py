"""The list of all single faults of one kind. It is arithmetic on indices, so it takes no memory."""

import math
import operator
from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import SupportsIndex

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import check_choice
from stuckat.errors import InputError
from stuckat.faults.kinds import KINDS, default_kind
from stuckat.faults.sources import FaultSets, Indices, as_array
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.networks.fixed import FixedLayer
from stuckat.spec.sites.catalog import site_named
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import EVERY_LAYER, Index, Site
from stuckat.spec.words import Effect


def _divided(numbers: Array, by: int) -> tuple[Array, Array]:
    """As `np.divmod`, which is several times slower."""
    quotient = numbers // by
    return quotient, numbers - quotient * by


@dataclass(frozen=True)
class Filter:
    """Keeps the faults in these layers, parts and bits. An empty collection keeps all."""

    layers: Collection[int] = ()
    parts: Collection[str] = ()
    bits: Collection[int] = ()


@dataclass(frozen=True, eq=False)
class FaultBlock:
    """The faults on one site of one layer, ordered by copy, then place, then effect."""

    design: Design
    start: int
    layer: int
    site: Site
    effects: tuple[Effect, ...]
    by_sign: bool

    @property
    def part(self) -> str:
        return self.site.name

    @cached_property
    def shape(self) -> Index:
        return self.site.shape(self.design, self.layer)

    @property
    def places(self) -> int:
        """In one copy."""
        return math.prod(self.shape)

    @property
    def per_place(self) -> int:
        return 1 if self.by_sign else len(self.effects)

    @cached_property
    def copies(self) -> int:
        return 1 if self.site.is_shared(self.design, self.layer) else self.design.redundancy.copies

    @cached_property
    def size(self) -> int:
        return self.copies * self.places * self.per_place

    @property
    def stop(self) -> int:
        return self.start + self.size

    def locate(self, indices: Array) -> tuple[Array, Array, Array]:
        """The copy, flat place and place in `effects` of faults in this block."""
        row, effect = _divided(indices - self.start, self.per_place)
        copy, place = _divided(row, self.places)
        if self.by_sign:
            assert isinstance(self.site, RegisterSite)
            layer = self.design.network.layers[self.layer]
            zero = self.site.format(layer).zero if isinstance(layer, FixedLayer) else 0
            effect = (self.site.stored(self.design, self.layer).reshape(-1)[place] < zero).astype(np.int64)
        return copy, place, effect

    def fault(self, copy: int, place: int, effect: int) -> Fault:
        unit, input_ = divmod(int(place), self.shape[1]) if self.shape[1:] else (int(place), None)
        named_copy = copy if self.copies > 1 else None
        return Fault(self.layer, self.part, unit, input_, self.effects[effect], named_copy)


class FaultList:
    """Every single fault of a kind in a design: by layer, then weights before biases. It is a `FaultSource`."""

    def __init__(self, design: Design, kind: str | None = None, keep: Filter | None = None) -> None:
        self.design = design
        self.kind = kind or default_kind(design.network)
        self.keep = keep = keep or Filter()
        check_choice("fault kind", self.kind, KINDS)
        spec, layers = KINDS[self.kind], range(len(design.network.layers))
        self.blocks: list[FaultBlock] = []
        sites, parts = list(map(site_named, spec.parts)), list(map(site_named, keep.parts))
        for k, site in product([EVERY_LAYER, *layers], sites):
            is_kept = (not keep.layers or k in keep.layers) and site in (parts or sites)
            if is_kept and site.is_in_a_layer == (k in layers) and 0 not in site.shape(design, k):
                effects = tuple(
                    e for e in spec.effects(design, k, site) if not keep.bits or e.bit in keep.bits
                )
                for refusal in filter(None, (site.refusal(design, k, effect) for effect in effects)):
                    whose = f"layer {k}'s" if site.is_in_a_layer else "the"
                    raise InputError(f"{whose} {site.plural} can have no {self.kind} fault: {refusal}")
                if effects:
                    self.blocks.append(FaultBlock(design, len(self), k, site, effects, spec.by_sign))
        found: dict[str, tuple[Collection[object], set[object]]] = {
            "layer": (keep.layers, {block.layer for block in self.blocks}),
            "part": (keep.parts, {block.part for block in self.blocks}),
            "bit": (keep.bits, {effect.bit for block in self.blocks for effect in block.effects}),
        }
        if missing := [
            f"{what} {v}" for what, (asked, there) in found.items() for v in asked if v not in there
        ]:
            raise InputError(f"the filter finds no {self.kind} fault for {', '.join(missing)}")
        if not self.blocks:
            raise InputError(f"this network has no {sites[0].plural} that can have a {self.kind} fault")

    @property
    def has_shared(self) -> bool:
        return any(block.site.is_shared(self.design, block.layer) for block in self.blocks)

    @property
    def uses_lanes(self) -> bool:
        return any(block.site.uses_lanes(self.design) for block in self.blocks)

    @property
    def identity(self) -> object:
        """What a fingerprint covers."""
        return self.design, self.kind, [sorted(kept) for kept in vars(self.keep).values()]

    def __len__(self) -> int:
        return self.blocks[-1].stop if self.blocks else 0

    def __getitem__(self, place: SupportsIndex) -> Fault:
        index = operator.index(place)
        if not 0 <= index < len(self):
            raise IndexError(index)
        block = self.blocks[bisect_right(self.blocks, index, key=lambda block: block.start) - 1]
        return block.fault(*map(int, block.locate(np.asarray(index))))

    def faults_at(self, indices: Indices) -> list[Fault]:
        places = ((block, block.locate(as_array(indices[span]))) for block, span in self.split(indices))
        return [block.fault(*each) for block, found in places for each in np.column_stack(found).tolist()]

    def sets(self, indices: Indices) -> FaultSets:
        return [[fault] for fault in self.faults_at(indices)]

    def __iter__(self) -> Iterator[Fault]:
        return (self[index] for index in range(len(self)))

    def split(self, indices: Indices) -> Iterator[tuple[FaultBlock, slice]]:
        """Each block that `indices` touch, with the slice of `indices` that falls in it."""
        for block in self.blocks:
            first, last = (bisect_right(indices, edge - 1) for edge in (block.start, block.stop))
            if last > first:
                yield block, slice(first, last)

    def split_copies(self, indices: Indices) -> Iterator[tuple[FaultBlock, int, slice]]:
        """Likewise, for each copy in each block."""
        for block, span in self.split(indices):
            each = block.places * block.per_place
            first, last = ((int(indices[n]) - block.start) // each for n in (span.start, span.stop - 1))
            for copy in range(first, last + 1):
                start, stop = (bisect_right(indices, block.start + n * each - 1) for n in (copy, copy + 1))
                if stop > start:
                    yield block, copy, slice(start, stop)
