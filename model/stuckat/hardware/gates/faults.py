"""The faults of a netlist: pins and memory cells that are stuck at 0 or at 1, and state that flips once."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.gates.netlist import CellKind, Netlist

OUTPUT, CLOCK = 3, 4  # pins 0 to 2 are a cell's inputs
UPSET = 2  # stands in the place of a stuck value, for a flip-flop or a memory cell that flips once
REWIRED = 3  # likewise, for the netlist's rewiring whose number is in `pin`
_PINS = CLOCK + 1
_PIN_NAMES: dict[CellKind, dict[int, str]] = {
    **{kind: {0: ".A", 1: ".B", OUTPUT: ".Y"} for kind in (CellKind.AND, CellKind.OR, CellKind.XOR)},
    CellKind.MUX: {0: ".A", 1: ".B", 2: ".S", OUTPUT: ".Y"},
    CellKind.NOT: {0: ".A", OUTPUT: ".Y"},
    CellKind.FLOP: {0: ".D", OUTPUT: ".Q", CLOCK: ".C"},
    CellKind.PIN: {OUTPUT: ""},
}
_FAULT_NAME = re.compile(r"(?P<place>.+?)(=(?P<value>[01]))?(@(?P<cycle>\d{1,9}))?")
_PIN_NAME = re.compile(r"(?P<cell>.+?)(?P<pin>\.[A-Z]|)")
_BIT_NAME = re.compile(r"(?P<memory>.+)\[(?P<address>\d{1,9})\]\[(?P<column>\d{1,9})\]")


class Verdict(IntEnum):
    MASKED = 0
    DETECTED = 1
    SILENT = 2
    HUNG = 3


VERDICT_NAMES = tuple(verdict.name.lower() for verdict in Verdict)


class GateFaults(NamedTuple):
    """Arrays with an entry per fault. A memory's cells go by its first READ, whose `pin` then counts their bits."""

    cell: Array
    pin: Array
    value: Array  # at which it is stuck, or UPSET or REWIRED
    cycle: Array  # in which it strikes; 0 is from power-up

    @classmethod
    def joined(cls, parts: Sequence["GateFaults"]) -> "GateFaults":
        return cls(*np.concatenate(parts, axis=1))

    def take(self, rows: Array | slice) -> "GateFaults":
        return GateFaults(*(column[rows] for column in self))

    def names(self, netlist: Netlist) -> list[str]:
        names = []
        for n, pin, value, cycle in np.column_stack(self).tolist():
            cell = netlist.cells[n]
            if value == REWIRED:
                name = f"rewiring {pin}"
            elif cell.kind is CellKind.READ:
                memory = netlist.memories[cell.memory]
                row, column = divmod(pin, memory.width)
                name = f"{memory.name}[{memory.first_address + row}][{column}]"
            else:
                name = cell.name if value == UPSET else cell.name + _PIN_NAMES[cell.kind][pin]
            name += f"={value}" if value < UPSET else ""
            names.append(f"{name}@{cycle}" if cycle else name)
        return names


def upsets_of(flops: Array) -> GateFaults:
    """One of each of these cells, with its cycle still to be chosen."""
    return GateFaults(flops, np.full_like(flops, OUTPUT), np.full_like(flops, UPSET), np.zeros_like(flops))


def rewired(netlist: Netlist, numbers: Array) -> GateFaults:
    """Those of its rewirings, from power-up. Each goes by the first cell that it patches."""
    cells = netlist.rewirings.cell[netlist.rewirings.starts[numbers]].astype(np.int64)
    return GateFaults(cells, numbers.astype(np.int64), np.full_like(cells, REWIRED), np.zeros_like(cells))


def stuck_cells(netlist: Netlist, memory: int, bits: Array) -> GateFaults:
    """Each of these bits of a memory, which are counted row by row, at 0 and at 1."""
    count = 2 * len(bits)
    port = np.full(count, netlist.first_reads[memory])
    return GateFaults(port, bits.repeat(2), np.arange(count) % 2, np.zeros(count, np.int64))


def named_faults(netlist: Netlist, names: list[str]) -> GateFaults:
    cell_named = {cell.name: n for n, cell in enumerate(netlist.cells) if cell.module is not None}
    memory_named = {netlist.memories[memory].name: memory for memory in netlist.first_reads}

    def find_bit(place: str) -> tuple[int, int] | None:
        match = _BIT_NAME.fullmatch(place)
        if not match or match["memory"] not in memory_named:
            return None
        number = memory_named[match["memory"]]
        memory = netlist.memories[number]
        row, column = int(match["address"]) - memory.first_address, int(match["column"])
        exists = 0 <= row < len(memory.contents) and column < memory.width
        return (netlist.first_reads[number], row * memory.width + column) if exists else None

    def find_pin(place: str) -> tuple[int, int] | None:
        match = _PIN_NAME.fullmatch(place)
        if not match or match["cell"] not in cell_named:
            return None
        n = cell_named[match["cell"]]
        pin_named = {text: pin for pin, text in _PIN_NAMES.get(netlist.cells[n].kind, {}).items()}
        return (n, pin_named[match["pin"]]) if match["pin"] in pin_named else None

    def parse(name: str) -> tuple[int, int, int, int]:
        if match := _FAULT_NAME.fullmatch(name.strip()):
            cycle = int(match["cycle"] or 0)
            if match["value"] and (place := find_pin(match["place"]) or find_bit(match["place"])):
                return *place, int(match["value"]), cycle
            state = find_pin(f"{match['place']}.Q") or find_bit(match["place"])
            if state and match["cycle"] and not match["value"]:
                return *state, UPSET, cycle
        raise InputError(
            f"this netlist has no fault {name!r}; gates -o lists them, with names such as g12.A=0"
        )

    return GateFaults(*np.array([parse(name) for name in names], np.int64).reshape(-1, 4).T)


class StuckPins:
    """A netlist's stuck pins. A fault's number is its flat position in an array `[cell, pin, value]`."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist
        self._kinds = np.array([cell.kind for cell in netlist.cells], np.int64)
        self._shape = (len(netlist.cells), _PINS, 2)

    @cached_property
    def numbers(self) -> Array:
        """The numbers of all the faults that the design has."""
        kind_has_pin = [[pin in _PIN_NAMES.get(kind, ()) for pin in range(_PINS)] for kind in CellKind]
        in_design = np.array([cell.module is not None for cell in self._netlist.cells], np.bool_)
        cell_has_pin = np.array(kind_has_pin)[self._kinds] & in_design[:, None]
        return np.flatnonzero(np.repeat(cell_has_pin, 2))

    def faults(self, numbers: Array) -> GateFaults:
        """From power-up."""
        cell, pin, value = np.unravel_index(numbers, self._shape)
        return GateFaults(cell, pin, value, np.zeros(len(numbers), np.int64))

    def is_on_a_pin(self, faults: GateFaults) -> Array:
        return np.asarray((faults.value < UPSET) & (self._kinds[faults.cell] != CellKind.READ))

    def _fanout_free_nets(self) -> Array:
        """A row of driver, reader and reader's pin for each net that goes to one pin and no output."""
        cells = self._netlist.cells
        only_reader: dict[int, tuple[int, int] | None] = dict.fromkeys(self._netlist.output_nets)
        for n, cell in enumerate(cells):
            for pin, net in enumerate(cell.inputs):
                only_reader[net] = None if net in only_reader or cell.kind > CellKind.PIN else (n, pin)
        rows = []
        for n, cell in enumerate(cells):
            if cell.kind <= CellKind.PIN and (reader := only_reader.get(cell.outputs[0])):
                rows.append((n, *reader))
        return np.array(rows, np.int64).reshape(-1, 3)

    @cached_property
    def _representatives(self) -> Array:
        """For each fault's number, that of an equivalent fault as far downstream as there is one."""
        kinds = self._kinds
        number = np.arange(np.prod(self._shape)).reshape(self._shape)
        equivalent = number.copy()
        for kind, controlling in ((CellKind.AND, 0), (CellKind.OR, 1)):
            equivalent[kinds == kind, :2, controlling] = number[kinds == kind, OUTPUT, controlling][:, None]
        equivalent[kinds == CellKind.NOT, 0] = number[kinds == CellKind.NOT, OUTPUT, ::-1]
        equivalent[kinds == CellKind.PIN, 0] = number[kinds == CellKind.PIN, OUTPUT]
        driver, reader, reader_pin = self._fanout_free_nets().T
        equivalent[driver, OUTPUT] = number[reader, reader_pin]
        chains = equivalent.ravel()
        while not np.array_equal(shorter := chains[chains], chains):
            chains = shorter
        return chains

    def collapse(self, faults: GateFaults) -> GateFaults:
        """Replace each fault by the one that is simulated in its place. No port can tell the two apart."""
        on_pins = self.is_on_a_pin(faults)
        cell, pin, value, cycle = faults.take(on_pins)
        numbers = np.ravel_multi_index((cell, pin, value), self._shape)
        columns = np.array(faults)
        columns[:, on_pins] = self.faults(self._representatives[numbers])._replace(cycle=cycle)
        return GateFaults(*columns)
