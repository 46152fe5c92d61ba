"""Cutting a netlist into blocks: the cells that feed the same registers, memories and ports."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from stuckat.hardware.gates.netlist import CONSTANT_NETS, Cell, CellKind, Netlist
from stuckat.hardware.gates.steps import results_of


class Enable(NamedTuple):
    """A register keeps its state in each cycle in which this net has the `idle` value."""

    net: int
    idle: int


#: For a block that has no enable: the constant 0 is never 1.
_NEVER_IDLE = Enable(0, 1)


def _enables(cells: Sequence[Cell], members: list[int]) -> dict[str, Enable]:
    """Of each register whose flip-flops all come after a MUX that feeds them back, with one select for them all."""
    muxes = {cells[n].outputs[0]: cells[n].inputs for n in members if cells[n].kind is CellKind.MUX}
    found = defaultdict(set)
    for flop in (cells[n] for n in members if cells[n].kind is CellKind.FLOP):
        (d,), (q,) = flop.inputs, flop.outputs
        *data, select = muxes.get(d, (0,))
        found[flop.register].add(Enable(select, data.index(q)) if q in data else _NEVER_IDLE)
    return {register: enables.pop() for register, enables in found.items() if len(enables) == 1}


class Block:
    def __init__(self, cells: Sequence[Cell], members: list[int]) -> None:
        self._cells = cells
        self.members = members
        self.results = {net for n in members for net in results_of(cells[n])}
        operands = {net for n in members for net in cells[n].inputs}
        self.inputs = sorted(operands.difference(self.results, CONSTANT_NETS))

    def enable(self, outputs: Sequence[int]) -> Enable:
        """Under which the block need not run. `outputs` are its results, other than next states, that are shared."""
        cells = self._cells
        registers = {cells[n].register for n in self.members if cells[n].kind is CellKind.FLOP}
        if outputs or len(registers) != 1:
            return _NEVER_IDLE
        enable = _enables(cells, self.members).get(registers.pop(), _NEVER_IDLE)
        return enable if enable.net in self.inputs else _NEVER_IDLE


def partition(netlist: Netlist, used: list[int]) -> list[Block]:
    """Group the cells by their sinks. A cell has all the sinks of those that it drives, so more sinks come first.

    A register's enable is a sink too, so that it is known before the register's block runs.
    """
    sink_inputs = [(f"port {name}", nets) for name, nets in netlist.outputs.items()]
    for cell in map(netlist.cells.__getitem__, used):
        if cell.kind is CellKind.FLOP:
            sink_inputs.append((cell.register, cell.inputs))
        elif cell.kind is CellKind.WRITE:
            sink_inputs.append((f"memory {cell.memory}", cell.inputs))
    sink_inputs += [("the enables", (enable.net,)) for enable in _enables(netlist.cells, used).values()]
    sink_number = defaultdict[str, int](count().__next__)
    sinks_of_net = defaultdict[int, int](int)  # a bit for each sink
    for sink, nets in sink_inputs:
        for net in nets:
            sinks_of_net[net] |= 1 << sink_number[sink]
    members = defaultdict(list)
    for n in reversed(used):
        cell = netlist.cells[n]
        sinks = 1 << sink_number[cell.register] if cell.kind is CellKind.FLOP else 0
        for net in results_of(cell):
            sinks |= sinks_of_net[net]
        for net in cell.inputs:
            sinks_of_net[net] |= sinks
        members[sinks].append(n)
    order = sorted(members, key=lambda sinks: (-sinks.bit_count(), sinks))
    return [Block(netlist.cells, members[sinks][::-1]) for sinks in order if sinks]


def spare_blocks(netlist: Netlist, used: list[int]) -> list[Block]:
    """One for each connected group of the other cells, so that none needs another."""
    spare = sorted(set(range(len(netlist.cells))).difference(used))
    drivers = {net: n for n in spare for net in netlist.cells[n].outputs}
    group_of = {n: [n] for n in spare}
    for n in spare:
        for driver in (drivers[net] for net in netlist.cells[n].inputs if net in drivers):
            smaller, larger = sorted((group_of[n], group_of[driver]), key=len)
            if smaller is not larger:
                larger += smaller
                group_of.update(dict.fromkeys(smaller, larger))
    evaluated = [n for n in spare if netlist.cells[n].kind is not CellKind.WRITE]
    groups = defaultdict(list)
    for n in evaluated:
        groups[group_of[n][0]].append(n)
    return [Block(netlist.cells, members) for members in groups.values()]
