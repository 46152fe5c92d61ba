"""More faults than a saboteur holds: the memories are made to hold what their faulty cells would give."""

from collections.abc import Iterator, Sequence

import numpy as np

from stuckat.design.cells import CheckSite, RegisterSite
from stuckat.design.design import Design
from stuckat.design.memory import Memory
from stuckat.design.site import Part
from stuckat.design.sites import BIAS
from stuckat.faults.names import Fault
from stuckat.rtl.commands import Command, Op, slots_needed


def split(design: Design, faults: Sequence[Fault], slots: int) -> tuple[Sequence[Fault], Sequence[Fault]]:
    """The faults to store and those to arm. Those of the cells are stored if the slots are too few for them."""
    cells = [fault for fault in faults if isinstance(fault.site, RegisterSite | CheckSite)]
    if slots_needed(design, cells) <= slots:
        return (), faults
    return cells, [fault for fault in faults if not isinstance(fault.site, RegisterSite | CheckSite)]


def raw_writes(design: Design, faults: Sequence[Fault]) -> Iterator[tuple[Command, Command]]:
    """For each word that these faults of cells change: the write that spoils it, and the one that restores it."""
    memories: dict[tuple[int, Part], Memory] = {}
    for fault in faults:
        site = fault.site
        part, store = (
            (Part.RAW_BIASES, design.bias_store) if site is BIAS else (Part.RAW_WEIGHTS, design.weight_store)
        )
        if (key := (fault.copy or 0, part)) not in memories:
            memories[key] = Memory(store)
        site.corrupt(design, fault.layer, memories[key], fault.index, [fault.effect])
    for (copy, words_part), memory in memories.items():
        for part, bad, good in (
            (words_part, memory.words, memory.store.words),
            (Part.CHECKS, memory.checks[:, None], memory.store.checks[:, None]),
        ):
            for row, lane in np.argwhere(bad != good).tolist():
                place = (copy, Op.WRITE, part, 0, 0, lane, row)
                yield Command(*place, data=int(bad[row, lane])), Command(*place, data=int(good[row, lane]))
