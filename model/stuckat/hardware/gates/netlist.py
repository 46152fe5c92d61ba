"""Cells joined by numbered nets, on one clock. Nets 0 and 1 are the constants."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from stuckat.arrays import Array
from stuckat.errors import InputError

Nets = tuple[int, ...]


class Kind(IntEnum):
    AND = 0
    OR = 1
    XOR = 2
    MUX = 3  # of A, B and S, it gives B if S is 1
    NOT = 4
    FLOP = 5
    PIN = 6  # of a memory's port: a wire that can be stuck
    READ = 7  # from an address to a word, within the cycle; 0 past the memory's end
    WRITE = 8  # from an enable, an address and some of a word's bits, at the clock


@dataclass(frozen=True, slots=True)
class Cell:
    """`module` is its instance's path; None if it is the bench's, and so never faulty."""

    kind: Kind
    inputs: Nets
    outputs: Nets
    module: str | None
    line: str = ""
    name: str = ""
    initial: int = 0  # of a flip-flop
    memory: int = 0  # of a port
    columns: Nets = ()  # the bits of a word that a WRITE sets

    @property
    def register(self) -> str:
        """A flip-flop's name without its bit."""
        return self.name.rpartition("[")[0] if self.name.endswith("]") else self.name


@dataclass(frozen=True, eq=False)
class Memory:
    name: str
    first: int  # address
    contents: Array  # at power-up, as bits `[row, column]`


@dataclass(frozen=True, eq=False)
class Netlist:
    """Each cell comes after those that it waits for within a cycle, and some output depends on it."""

    top: str
    clock: str
    inputs: Mapping[str, Nets]
    outputs: Mapping[str, Nets]
    cells: Sequence[Cell]
    memories: Sequence[Memory]

    def count(self, *kinds: Kind) -> int:
        return sum(cell.kind in kinds and cell.module is not None for cell in self.cells)

    @cached_property
    def gates(self) -> int:
        """Flip-flops included."""
        return self.count(*(kind for kind in Kind if kind <= Kind.FLOP))

    @cached_property
    def written(self) -> frozenset[int]:
        """The memories that are no ROMs."""
        return frozenset(cell.memory for cell in self.cells if cell.kind is Kind.WRITE)


def _live(cells: Sequence[Cell], drivers: Mapping[int, int], outputs: Nets) -> list[int]:
    writes: dict[int, list[int]] = {}
    for n, cell in enumerate(cells):
        if cell.kind is Kind.WRITE:
            writes.setdefault(cell.memory, []).append(n)
    found, stack = set[int](), [drivers[net] for net in outputs if net in drivers]
    while stack:
        if (n := stack.pop()) not in found:
            found.add(n)
            stack += [drivers[net] for net in cells[n].inputs if net in drivers]
            stack += writes.pop(cells[n].memory, []) if cells[n].kind is Kind.READ else []
    return sorted(found)


def _ordered(
    cells: Sequence[Cell], drivers: Mapping[int, int], live: list[int], names: Mapping[int, str]
) -> Iterator[int]:
    done = set[int]()
    for root in live:
        path = {} if root in done else {root: iter(cells[root].inputs)}
        while path:
            n = next(reversed(path))
            for net in path[n]:
                if (source := drivers.get(net)) is None or source in done or cells[source].kind is Kind.FLOP:
                    continue
                if source in path:
                    loop = [cells[each] for each in list(path)[list(path).index(source) :]]
                    named = [names[net] for cell in loop for net in cell.outputs if net in names]
                    raise InputError(
                        f"the design has a combinational loop, through {named[0] if named else loop[0].line}"
                    )
                path[source] = iter(cells[source].inputs)
                break
            else:
                path.popitem()
                done.add(n)
                yield n


def arranged(netlist: Netlist, names: Mapping[int, str]) -> Netlist:
    """From cells in any order, of which some may be unused. Those without a name are numbered."""
    cells, drivers = netlist.cells, dict[int, int]()
    for n, cell in enumerate(cells):
        for net in cell.outputs:
            if drivers.setdefault(net, n) != n or net < 2:
                raise InputError(f"the design has two drivers for {names.get(net, cell.line)}")
    live = _live(cells, drivers, tuple(net for nets in netlist.outputs.values() for net in nets))
    order = _ordered(cells, drivers, live, names)
    return replace(
        netlist,
        cells=[cells[n] if cells[n].name else replace(cells[n], name=f"g{k}") for k, n in enumerate(order)],
    )
