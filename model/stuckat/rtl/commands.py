"""Commands for the RTL's configuration port: write a register, arm a fault, disarm all."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import product
from typing import NamedTuple

import numpy as np

from stuckat.errors import InputError
from stuckat.rtl.layout import Layout
from stuckat.rtl.saboteurs import Part, address_of, fault_address, masks_of
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.fixedpoint.formats import Encoding
from stuckat.spec.sites.catalog import CHECK, REGISTERS
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index

COMMAND_BYTES = 26
EVERY_COPY = 255
_FIELD_BITS = (8, 4, 4, 8, 16, 16, 24, 64, 64)  # of Command's fields, in their order


class Op(IntEnum):
    DISARM = 0
    WRITE = 1
    ARM = 2
    ARM_NEGATE = 3
    READ = 4  # behind the AXI wrapper only


@dataclass(frozen=True)
class Command:
    """The fields of `cfg_command`, highest first. The twin of hdl/stuckat_command.v."""

    copy: int = 0
    op: Op = Op.DISARM
    part: int = 0
    slot: int = 0
    layer: int = 0
    lane: int = 0
    row: int = 0
    clear: int = 0
    data: int = 0

    def __int__(self) -> int:
        packed = 0
        for value, bits in zip(vars(self).values(), _FIELD_BITS, strict=True):
            packed = packed << bits | (value & ((1 << bits) - 1))
        return packed

    def __bytes__(self) -> bytes:
        return int(self).to_bytes(COMMAND_BYTES, "little")


def slots_needed(design: Design, faults: Sequence[Fault]) -> int:
    """How many of these faults fall to the fullest saboteur."""
    saboteurs = Counter((fault.copy or 0, fault_address(design, fault).part) for fault in faults)
    return max(saboteurs.values(), default=0)


def needs_all_sites(design: Design, fault: Fault) -> bool:
    return fault_address(design, fault).part > Part.CHECKS


def check_lanes(layout: Layout, design: Design, faults: Sequence[Fault]) -> None:
    """Refuse faults that would mean something else on this hardware than in the design that they were named for."""
    can_cancel = design.redundancy.self_check and len(faults) > 1  # between two checks of a growing sum
    for fault in faults:
        if layout.lanes != design.lanes and (can_cancel or fault.site.uses_lanes(design)):
            raise InputError(
                f"what {fault} does depends on the lanes, and the hardware has {layout.lanes}, not {design.lanes}; "
                f"give --lanes {layout.lanes}"
            )


def arm(layout: Layout, faults: Sequence[Fault]) -> list[Command]:
    """The commands after which exactly these faults are present."""
    for fault in faults:
        if not layout.all_sites and needs_all_sites(layout.design, fault):
            raise InputError(f"this hardware has no saboteur for {fault}; build it with --all-sites")
    needed = slots_needed(layout.design, faults)
    if needed > layout.slots:
        raise InputError(
            f"these faults need {needed} slots in one saboteur, and the design has {layout.slots}"
            + ("" if layout.slots else "; build it with --slots, or check it with --fault none")
        )
    commands = [Command(op=Op.DISARM)]
    slots_used = Counter[tuple[int, Part]]()
    for fault in faults:
        part, row, lane = fault_address(layout.design, fault)
        clear, flip, negate = masks_of(layout.design, fault)
        copy = fault.copy or 0
        op = Op.ARM_NEGATE if negate else Op.ARM
        slot = slots_used[copy, part]
        commands.append(Command(copy, op, part, slot, max(fault.layer, 0), lane, row, clear, flip))
        slots_used[copy, part] += 1
    return commands


class Write(NamedTuple):
    """A new value for one weight or bias, in every copy."""

    site: RegisterSite
    layer: int
    place: Index
    raw: int

    def command(self, layout: Layout) -> Command:
        part, row, lane = address_of(layout.design, self.site, self.layer, self.place)
        format = self.site.format(layout.network.layers[self.layer])
        data = int(format.word(np.array(self.raw))) if format.encoding is Encoding.BIPOLAR else self.raw
        return Command(EVERY_COPY, Op.WRITE, part, layer=self.layer, lane=lane, row=row, data=data)


def load(layout: Layout) -> Iterator[Command]:
    """The commands that write every weight and bias of every copy.

    The rows' check bits follow, because writing its words does not repair a row that has two bad bits.
    """
    for k, site in product(range(len(layout.network.layers)), REGISTERS):
        stored = site.stored(layout.design, k)
        for index in np.ndindex(site.shape(layout.design, k)):
            yield Write(site, k, index, int(stored[index])).command(layout)
    for k in range(len(layout.network.layers)):
        for index in np.ndindex(CHECK.shape(layout.design, k)):
            yield write_checks(layout, k, index)


def write_checks(layout: Layout, k: int, index: Index) -> Command:
    """The command that gives a row of weights its right check bits, in every copy."""
    part, row, lane = address_of(layout.design, CHECK, k, index)
    checks = int(layout.design.weight_store.checks[row])
    return Command(EVERY_COPY, Op.WRITE, part, layer=k, lane=lane, row=row, data=checks)


def changed_words(old: Design, new: Design) -> Iterator[Write]:
    """The writes that turn one design into another of its shape."""
    if new is old:
        return
    for k, site in product(range(len(new.network.layers)), REGISTERS):
        words = site.stored(new, k)
        changed = list(map(tuple, np.argwhere(words != site.stored(old, k)).tolist()))
        if site.uses_lanes(new):  # so that words under the same check bits are written back to back
            changed.sort(key=lambda index: index[-1])
        for index in changed:
            yield Write(site, k, index, int(words[index]))
