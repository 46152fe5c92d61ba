"""Cells joined by numbered nets, on one clock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.gates.rewiring import NO_REWIRINGS, Rewirings

Nets = tuple[int, ...]
CONSTANT_NETS = (0, 1)  # each has its number as its value

#: With a number, it names the ROM of a `case` statement.
CASE_TABLE = "case-table"


class CellKind(IntEnum):
    AND = 0
    OR = 1
    XOR = 2
    MUX = 3  # B if S else A
    NOT = 4
    FLOP = 5
    PIN = 6  # of a memory's port: a wire that can be stuck
    READ = 7  # gives the word at an address within the cycle, or 0 past the memory's end
    WRITE = 8  # at the clock; its inputs are an enable, an address and the data
    LUT = 9  # of four inputs, the first of which is the lowest bit of a row's number
    CARRY = 10  # the majority of three inputs


class Cell(NamedTuple):
    kind: CellKind
    inputs: Nets
    outputs: Nets
    module: str | None  # its instance's path; None in the bench's adapter, which is never faulty
    line: str = ""  # in the Verilog
    name: str = ""
    initial: int = 0  # a flip-flop's value at power-up
    memory: int = 0  # a port's, as an index into `Netlist.memories`
    columns: tuple[int, ...] = ()  # the bits of a word that a WRITE sets
    table: int = 0  # a LUT's, with row 0 in the lowest bit

    @property
    def register(self) -> str:
        """A flip-flop's name without its bit, or a READ's without its port."""
        return self.name.rpartition("[")[0].removesuffix(".read") if self.name.endswith("]") else self.name


@dataclass(frozen=True, eq=False)
class NetlistMemory:
    name: str
    first_address: int
    contents: Array  # at power-up, as bits `[row, column]`

    @property
    def width(self) -> int:
        return int(self.contents.shape[1])


@dataclass(frozen=True, eq=False)
class Netlist:
    """After `pruned_and_sorted`, every cell affects an output or a tap, and comes after the gates that drive it.

    The `taps` are the nets that its `rewirings` may read. A cell that affects only those is *spare*.
    """

    top: str
    clock: str
    inputs: Mapping[str, Nets]
    outputs: Mapping[str, Nets]
    cells: Sequence[Cell]
    memories: Sequence[NetlistMemory]
    taps: Nets = ()
    rewirings: Rewirings = NO_REWIRINGS

    def count(self, *kinds: CellKind) -> int:
        return sum(cell.kind in kinds and cell.module is not None for cell in self.cells)

    @cached_property
    def gates(self) -> int:
        """How many there are, flip-flops included."""
        return self.count(*(kind for kind in CellKind if kind <= CellKind.FLOP))

    @cached_property
    def rams(self) -> frozenset[int]:
        """The memories that have a write port."""
        return frozenset(cell.memory for cell in self.cells if cell.kind is CellKind.WRITE)

    @cached_property
    def first_reads(self) -> dict[int, int]:
        """The first READ cell of each memory on which some output depends."""
        reads = [(cell.memory, n) for n, cell in enumerate(self.cells) if cell.kind is CellKind.READ]
        return dict(sorted(reads, reverse=True))

    @property
    def output_nets(self) -> Nets:
        return tuple(net for nets in self.outputs.values() for net in nets)


def fan_in(netlist: Netlist, nets: Iterable[int]) -> list[int]:
    """The cells on which any of these nets depends, in any number of cycles."""
    drivers = {net: n for n, cell in enumerate(netlist.cells) for net in cell.outputs}
    write_ports = defaultdict(list)
    for n, cell in enumerate(netlist.cells):
        if cell.kind is CellKind.WRITE:
            write_ports[cell.memory].append(n)
    live = set[int]()
    stack = [drivers[net] for net in nets if net in drivers]
    while stack:
        n = stack.pop()
        if n not in live:
            live.add(n)
            cell = netlist.cells[n]
            stack += [drivers[net] for net in cell.inputs if net in drivers]
            if cell.kind is CellKind.READ:
                stack += write_ports.pop(cell.memory, [])
    return sorted(live)


def _topological_order(
    netlist: Netlist, drivers: Mapping[int, int], net_names: Mapping[int, str]
) -> Iterator[int]:
    """The live cells, depth first. The gates' numbers, and so the faults' names, follow from this order."""
    cells = netlist.cells
    done = set[int]()
    for root in fan_in(netlist, netlist.output_nets + netlist.taps):
        path = {} if root in done else {root: iter(cells[root].inputs)}  # each cell's unvisited inputs
        while path:
            current = next(reversed(path))
            for net in path[current]:
                driver = drivers.get(net)
                if driver is None or driver in done or cells[driver].kind is CellKind.FLOP:
                    continue
                if driver in path:
                    loop = list(path)[list(path).index(driver) :]
                    names = (net_names[out] for n in loop for out in cells[n].outputs if out in net_names)
                    place = next(names, cells[driver].line)
                    raise InputError(f"the design has a combinational loop, through {place}")
                path[driver] = iter(cells[driver].inputs)
                break
            else:
                path.popitem()
                done.add(current)
                yield current


def pruned_and_sorted(netlist: Netlist, net_names: Mapping[int, str]) -> Netlist:
    """Drop the unused cells, sort the others, and number those that have no name."""
    drivers: dict[int, int] = {}
    for n, cell in enumerate(netlist.cells):
        for net in cell.outputs:
            if drivers.setdefault(net, n) != n or net in CONSTANT_NETS:
                raise InputError(f"the design has two drivers for {net_names.get(net, cell.line)}")
    cells = [netlist.cells[n] for n in _topological_order(netlist, drivers, net_names)]
    named = [cell if cell.name else cell._replace(name=f"g{n}") for n, cell in enumerate(cells)]
    return replace(netlist, cells=named)


class NetlistBuilder:
    """Gathers cells, and whole netlists as parts."""

    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self.memories: list[NetlistMemory] = []
        self._unused_nets = count(len(CONSTANT_NETS))

    def new_net(self) -> int:
        return next(self._unused_nets)

    def add(self, kind: CellKind, *inputs: int, output: int | None = None, **fields: Any) -> int:
        """A cell with one output, which is returned."""
        output = self.new_net() if output is None else output
        self.cells.append(Cell(kind, inputs, (output,), **{"module": "", **fields}))
        return output

    def add_netlist(self, part: Netlist, inputs: Mapping[str, Nets], prefix: str) -> dict[str, Nets]:
        """A copy of `part` on these nets, with the `prefix` before its names. Returns its outputs.

        It must be sorted. Its PINs go, since no fault lies within it.
        """
        net_for = defaultdict[int, int](self.new_net, zip(CONSTANT_NETS, CONSTANT_NETS, strict=True))
        for port, nets in part.inputs.items():
            net_for.update(zip(nets, inputs[port], strict=True))

        def renumbered(nets: Nets) -> Nets:
            return tuple(net_for[net] for net in nets)

        for cell in part.cells:
            if cell.kind is CellKind.PIN:
                net_for[cell.outputs[0]] = net_for[cell.inputs[0]]
                continue
            moved = cell._replace(inputs=renumbered(cell.inputs), outputs=renumbered(cell.outputs))
            self.cells.append(
                moved._replace(name=prefix + cell.name, memory=cell.memory + len(self.memories))
            )
        self.memories += [replace(memory, name=prefix + memory.name) for memory in part.memories]
        return {port: renumbered(nets) for port, nets in part.outputs.items()}
