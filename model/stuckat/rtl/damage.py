"""Faults that outnumber a saboteur's slots: what the faulty cells would give is written into the memories."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stuckat.rtl.commands import Command, Op, slots_needed
from stuckat.rtl.saboteurs import Part
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import BIAS
from stuckat.spec.sites.cells import CheckSite, RegisterSite
from stuckat.spec.store import FaultyStore


def split(design: Design, faults: Sequence[Fault], slots: int) -> tuple[Sequence[Fault], Sequence[Fault]]:
    """The faults to store, and the faults to arm. Faults of memory cells are stored if the slots are too few."""
    cells = [fault for fault in faults if isinstance(fault.site, RegisterSite | CheckSite)]
    if slots_needed(design, cells) <= slots:
        return (), faults
    return cells, [fault for fault in faults if not isinstance(fault.site, RegisterSite | CheckSite)]


def raw_writes(design: Design, faults: Sequence[Fault]) -> Iterator[tuple[Command, Command]]:
    """For each word that these faults of cells change: the write that corrupts it, and the one that restores it."""
    memories: dict[tuple[int, Part], FaultyStore] = {}
    for fault in faults:
        is_bias = fault.site is BIAS
        key = (fault.copy or 0, Part.RAW_BIASES if is_bias else Part.RAW_WEIGHTS)
        if key not in memories:
            memories[key] = FaultyStore(design.bias_store if is_bias else design.weight_store)
        fault.site.corrupt(design, fault.layer, memories[key], fault.index, [fault.effect])
    for (copy, words_part), memory in memories.items():
        contents = [(words_part, memory.store.in_rows(memory.words), memory.store.rows)]
        if memory.store.row_code:
            contents.append((Part.CHECKS, memory.checks[:, None], memory.store.checks[:, None]))
        for part, faulty, fault_free in contents:
            for row, lane in np.argwhere(faulty != fault_free).tolist():
                corrupting = Command(copy, Op.WRITE, part, lane=lane, row=row, data=int(faulty[row, lane]))
                yield corrupting, replace(corrupting, data=int(fault_free[row, lane]))
