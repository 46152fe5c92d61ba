"""More faults than a saboteur holds: the memories are made to hold what their faulty cells would give."""

from collections.abc import Iterator, Sequence

import numpy as np

from stuckat.rtl.commands import Command, Op, slots_needed
from stuckat.rtl.saboteurs import Part
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import BIAS
from stuckat.spec.sites.cells import CheckSite, RegisterSite
from stuckat.spec.store import FaultyStore


def split(design: Design, faults: Sequence[Fault], slots: int) -> tuple[Sequence[Fault], Sequence[Fault]]:
    """The faults to store and those to arm. Those of the cells are stored if the slots are too few for them."""
    cells = [fault for fault in faults if isinstance(fault.site, RegisterSite | CheckSite)]
    if slots_needed(design, cells) <= slots:
        return (), faults
    return cells, [fault for fault in faults if not isinstance(fault.site, RegisterSite | CheckSite)]


def raw_writes(design: Design, faults: Sequence[Fault]) -> Iterator[tuple[Command, Command]]:
    """For each word that these faults of cells change: the write that spoils it, and the one that restores it."""
    memories: dict[tuple[int, Part], FaultyStore] = {}
    for fault in faults:
        site = fault.site
        part, store = (
            (Part.RAW_BIASES, design.bias_store) if site is BIAS else (Part.RAW_WEIGHTS, design.weight_store)
        )
        if (key := (fault.copy or 0, part)) not in memories:
            memories[key] = FaultyStore(store)
        site.corrupt(design, fault.layer, memories[key], fault.index, [fault.effect])
    for (copy, words_part), memory in memories.items():
        versions = [(words_part, memory.store.in_rows(memory.words), memory.store.rows)]
        if memory.store.row_code:
            versions.append((Part.CHECKS, memory.checks[:, None], memory.store.checks[:, None]))
        for part, bad, good in versions:
            for row, lane in np.argwhere(bad != good).tolist():
                place = (copy, Op.WRITE, part, 0, 0, lane, row)
                yield Command(*place, data=int(bad[row, lane])), Command(*place, data=int(good[row, lane]))
