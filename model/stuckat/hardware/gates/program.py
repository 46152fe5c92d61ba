"""A netlist as straight-line blocks, each of which is skipped in the cycles in which no fault reaches it.

A block is the cells that feed the same registers, memories and ports. The nets between blocks are *shared*: their
fault-free values are recorded, and a faulty machine holds only its differences from those. Within a block, nets
live in *slots*, which are reused so that they stay in the processor's first cache.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, groupby
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.hardware.gates.netlist import Cell, Kind, Netlist

#: The columns of `Program.blocks`: where its rows of `loads`, `runs`, `stores` and `readers` begin. Those of its
#: flip-flops follow the others.
LOADS, RUNS, STORES, FLOP_STORES, READERS, FLOP_READERS, READS_RAM = range(7)
#: The columns of `Program.memories`.
FIRST, ROWS, WIDTH, START, IS_RAM = range(5)
_AS_XOR = {Kind.NOT: 1, Kind.FLOP: 0, Kind.PIN: 0}  # with this constant


class Program(NamedTuple):
    blocks: Array  # and a last row, which ends the others and has the readers of the inputs
    loads: Array  # [shared net, slot]
    runs: Array  # [kind, first step]: steps of one kind, none of which waits for another
    out: (
        Array  # each step's slots. A READ's are its memory, and the bounds of its address and word in `lists`
    )
    a: Array
    b: Array
    s: Array
    stores: Array  # [slot, shared net]
    readers: Array  # blocks
    lists: Array
    writes: Array  # [memory, and in `lists`: its enable and address, its bits, their columns]
    memories: Array
    ram_readers: Array  # [memory, block]
    rom: Array  # a byte for each bit


@dataclass(frozen=True, eq=False)
class Compiled:
    """The flip-flops are the first shared nets. `step`, `block` and `flop` are per cell."""

    program: Program
    shared: dict[int, int]
    slots: int
    step: Array
    block: Array
    flop: Array
    initial: Array  # per flip-flop
    ram: Array  # the bits of all RAMs at power-up

    def numbers(self, nets: Sequence[int]) -> Array:
        """Their places among the shared nets."""
        return np.array([self.shared[net] for net in nets], np.int64)


def _blocks(netlist: Netlist) -> list[list[int]]:
    """A net feeds fewer sinks than one that it comes from, or the same, which gives their order."""
    sinks, feeds, members = (
        defaultdict[str, int](count().__next__),
        defaultdict[int, int](int),
        defaultdict[int, list[int]](list),
    )
    ends = [(f"port {name}", nets) for name, nets in netlist.outputs.items()]
    for cell in netlist.cells:
        if cell.kind in (Kind.FLOP, Kind.WRITE):
            ends.append((cell.register if cell.kind is Kind.FLOP else f"memory {cell.memory}", cell.inputs))
    for sink, nets in ends:
        for net in nets:
            feeds[net] |= 1 << sinks[sink]
    for n, cell in reversed(list(enumerate(netlist.cells))):
        own = 1 << sinks[cell.register] if cell.kind is Kind.FLOP else 0
        for net in cell.outputs if cell.kind is not Kind.FLOP else ():
            own |= feeds[net]
        for net in cell.inputs:
            feeds[net] |= own
        members[own].append(n)
    return [members[own][::-1] for own in sorted(members, key=lambda own: (-own.bit_count(), own)) if own]


def _kind(cell: Cell) -> Kind:
    return Kind.XOR if cell.kind in _AS_XOR else cell.kind


def _results(cell: Cell) -> Sequence[int]:
    """What a flip-flop will hold is the net ~Q."""
    return (~cell.outputs[0],) if cell.kind is Kind.FLOP else cell.outputs


def _levels(cells: Sequence[Cell], members: list[int]) -> list[list[int]]:
    depth, levels = dict[int, int](), defaultdict[int, list[int]](list)
    for n in members:
        level = max([depth.get(net, 0) for net in cells[n].inputs], default=0)
        depth.update(dict.fromkeys(_results(cells[n]), level + 1))
        levels[level].append(n)
    return [sorted(levels[level], key=lambda n: _kind(cells[n])) for level in sorted(levels)]


class _Writer:
    def __init__(self, netlist: Netlist) -> None:
        self.cells, self.members = netlist.cells, _blocks(netlist)
        self.flops = [n for n, cell in enumerate(self.cells) if cell.kind is Kind.FLOP]
        self.readers = defaultdict[int, set[int]](set)
        self.made = [{net for n in members for net in _results(self.cells[n])} for members in self.members]
        self.needs = [
            sorted({net for n in members for net in self.cells[n].inputs} - made - {0, 1})
            for members, made in zip(self.members, self.made, strict=True)
        ]
        for block, needs in enumerate(self.needs):
            for net in needs:
                self.readers[net].add(block)
        watched = [
            *netlist.inputs.values(),
            *netlist.outputs.values(),
            *(c.inputs for c in self.cells if c.kind is Kind.WRITE),
        ]
        nets = [
            *(self.cells[n].outputs[0] for n in self.flops),
            0,
            1,
            *self.readers,
            *(n for nets in watched for n in nets),
        ]
        self.shared = {net: n for n, net in enumerate(dict.fromkeys(nets))}
        self.rows: dict[str, list[Sequence[int]]] = defaultdict(list)
        self.lists, self.woken, self.step = list[int](), list[int](), np.zeros(len(self.cells), np.int64)
        self.fresh, self.pool = count(2), list[int]()

    def listed(self, *parts: Sequence[int]) -> list[int]:
        bounds = [len(self.lists)]
        for part in parts:
            self.lists += part
            bounds.append(len(self.lists))
        return bounds

    def wake(self, nets: Sequence[int]) -> int:
        start = len(self.woken)
        self.woken += sorted({block for net in nets for block in self.readers.get(net, ())})
        return start

    def add_block(self, block: int, reads_ram: bool) -> None:
        cells, rows, levels = self.cells, self.rows, _levels(self.cells, self.members[block])
        now, later = (
            sorted(net for net in self.made[block] if test(net))
            for test in (self.shared.__contains__, lambda net: net < 0)
        )
        slot = {0: 0, 1: 1} | {net: next(self.fresh) for net in (*self.needs[block], *now, *later)}
        stores = len(rows["stores"])
        rows["blocks"].append(
            (
                len(rows["loads"]),
                len(rows["runs"]),
                stores,
                stores + len(now),
                self.wake(now),
                self.wake([~net for net in later]),
                reads_ram,
            )
        )
        rows["loads"] += [(self.shared[net], slot[net]) for net in self.needs[block]]
        rows["stores"] += [(slot[net], self.shared[max(net, ~net)]) for net in (*now, *later)]
        last_use = {
            net: k
            for k, level in enumerate(levels)
            for n in level
            for net in (*cells[n].inputs, *_results(cells[n]))
            if net not in slot
        }
        ending = defaultdict[int, list[int]](list)
        for net, k in last_use.items():
            ending[k].append(net)
        for k, level in enumerate(levels):
            for kind, run in groupby(level, lambda n: _kind(cells[n])):
                rows["runs"].append((kind, len(rows["steps"])))
                for n in run:
                    for net in _results(cells[n]):
                        if net not in slot:
                            slot[net] = self.pool.pop() if self.pool else next(self.fresh)
                    self.step[n] = len(rows["steps"])
                    rows["steps"].append(self._step(cells[n], slot))
            self.pool += [
                slot[net] for net in ending[k]
            ]  # only now: a faulty gate is computed again after its run

    def _step(self, cell: Cell, slot: dict[int, int]) -> Sequence[int]:
        inputs, results = [slot[net] for net in cell.inputs], [slot[net] for net in _results(cell)]
        if cell.kind is Kind.READ:
            return cell.memory, *self.listed(inputs, results)
        return (*results, *inputs, _AS_XOR.get(cell.kind, 0), 0)[:4]

    def add_write(self, cell: Cell) -> None:
        nets, bits = [self.shared[net] for net in cell.inputs], len(cell.columns)
        self.rows["writes"].append((cell.memory, *self.listed(nets[:-bits], nets[-bits:], cell.columns)[:3]))

    def table(self, name: str, columns: int) -> Array:
        return np.array(self.rows[name], np.uint32).reshape(-1, columns)


def compile_netlist(netlist: Netlist) -> Compiled:
    writer, cells = _Writer(netlist), netlist.cells
    rows, block_of, flop = writer.rows, np.zeros(len(cells), np.int64), np.full(len(cells), -1)
    for block, members in enumerate(writer.members):
        rams = {cells[n].memory for n in members if cells[n].kind is Kind.READ} & netlist.written
        rows["ram_readers"] += [(memory, block) for memory in sorted(rams)]
        writer.add_block(block, bool(rams))
        block_of[members] = block
    ends = (len(rows["loads"]), len(rows["runs"]), len(rows["stores"]), len(rows["stores"]))
    rows["blocks"].append(
        (*ends, writer.wake([net for nets in netlist.inputs.values() for net in nets]), len(writer.woken), 0)
    )
    rows["runs"].append((Kind.AND, len(rows["steps"])))
    for cell in cells:
        if cell.kind is Kind.WRITE:
            writer.add_write(cell)
    bits: dict[bool, list[Array]] = {False: [np.zeros(0, np.uint8)], True: [np.zeros(0, np.uint8)]}
    for n, memory in enumerate(netlist.memories):
        own = bits[n in netlist.written]
        rows["memories"].append(
            (memory.first, *memory.contents.shape, sum(map(len, own)), n in netlist.written)
        )
        own.append(memory.contents.ravel())
    out, a, b, s = map(np.ascontiguousarray, writer.table("steps", 4).T)
    program = Program(
        *(writer.table(name, columns) for name, columns in (("blocks", 7), ("loads", 2), ("runs", 2))),
        out=out,
        a=a,
        b=b,
        s=s,
        stores=writer.table("stores", 2),
        readers=np.array(writer.woken, np.uint32),
        lists=np.array(writer.lists, np.uint32),
        writes=writer.table("writes", 4),
        memories=writer.table("memories", 5).astype(np.int64),
        ram_readers=writer.table("ram_readers", 2),
        rom=np.concatenate(bits[False]),
    )  # type: ignore[misc]
    flop[writer.flops] = np.arange(len(writer.flops))
    initial = np.array([cells[n].initial for n in writer.flops], np.int64)
    return Compiled(
        program,
        writer.shared,
        next(writer.fresh),
        writer.step,
        block_of,
        flop,
        initial,
        np.concatenate(bits[True]),
    )
