"""The faults of a netlist: every pin stuck at 0 and at 1, and flip-flops that flip once."""

import re
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.gates.netlist import CellKind, Netlist

#: Pins 0 to 2 are a cell's inputs. UPSET stands in the place of a pin for a flip-flop that flips once.
OUTPUT, CLOCK, UPSET = 3, 4, 5
_PINS = CLOCK + 1
_PIN_NAMES: dict[CellKind, dict[int, str]] = {
    **{kind: {0: ".A", 1: ".B", OUTPUT: ".Y"} for kind in (CellKind.AND, CellKind.OR, CellKind.XOR)},
    CellKind.MUX: {0: ".A", 1: ".B", 2: ".S", OUTPUT: ".Y"},
    CellKind.NOT: {0: ".A", OUTPUT: ".Y"},
    CellKind.FLOP: {0: ".D", OUTPUT: ".Q", CLOCK: ".C"},
    CellKind.PIN: {OUTPUT: ""},
}
_STUCK_NAME = re.compile(r"(?P<cell>.+?)(?P<pin>\.[A-Z]|)=(?P<value>[01])")
_UPSET_NAME = re.compile(r"(?P<cell>.+)@(?P<cycle>\d{1,9})")


class Verdict(IntEnum):
    MASKED = 0
    DETECTED = 1
    SILENT = 2
    HUNG = 3


class GateFaults(NamedTuple):
    """Arrays with an entry per fault."""

    cell: Array
    pin: Array
    value: Array  # at which the pin is stuck; for an UPSET, the cycle in which the flip-flop is wrong

    def take(self, rows: Array | slice) -> "GateFaults":
        return GateFaults(self.cell[rows], self.pin[rows], self.value[rows])

    def names(self, netlist: Netlist) -> list[str]:
        names = []
        for n, pin, value in np.column_stack(self).tolist():
            cell = netlist.cells[n]
            suffix = f"@{value}" if pin == UPSET else f"{_PIN_NAMES[cell.kind][pin]}={value}"
            names.append(cell.name + suffix)
        return names


def named_faults(netlist: Netlist, names: list[str]) -> GateFaults:
    cell_named = {cell.name: n for n, cell in enumerate(netlist.cells) if cell.module is not None}

    def parse(name: str) -> tuple[int, int, int]:
        match = _STUCK_NAME.fullmatch(name.strip()) or _UPSET_NAME.fullmatch(name.strip())
        if match and match["cell"] in cell_named:
            n = cell_named[match["cell"]]
            kind = netlist.cells[n].kind
            pin_named = {text: pin for pin, text in _PIN_NAMES.get(kind, {}).items()}
            if match.re is _STUCK_NAME and match["pin"] in pin_named:
                return n, pin_named[match["pin"]], int(match["value"])
            if match.re is _UPSET_NAME and kind is CellKind.FLOP:
                return n, UPSET, int(match["cycle"])
        raise InputError(
            f"this netlist has no fault {name!r}; gates -o lists them, with names such as g12.A=0"
        )

    return GateFaults(*np.array([parse(name) for name in names], np.int64).reshape(-1, 3).T)


class StuckPins:
    """A netlist's stuck-at faults. A fault's number is its flat position in an array `[cell, pin, value]`."""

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
        return GateFaults(*np.unravel_index(numbers, self._shape))

    def _fanout_free_nets(self) -> Array:
        """A row of driver, reader and reader's pin for each net that goes to one pin and no output."""
        cells = self._netlist.cells
        only_reader: dict[int, tuple[int, int] | None] = dict.fromkeys(self._netlist.output_nets)
        for n, cell in enumerate(cells):
            for pin, net in enumerate(cell.inputs):
                only_reader[net] = None if net in only_reader or cell.kind > CellKind.PIN else (n, pin)
        rows = []
        for n, cell in enumerate(cells):
            if cell.kind <= CellKind.PIN and (reader := only_reader[cell.outputs[0]]):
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
        initial = [cell.initial for cell in self._netlist.cells]  # which a flip-flop without a clock keeps
        equivalent[:, CLOCK] = number[np.arange(len(kinds)), OUTPUT, initial][:, None]
        driver, reader, reader_pin = self._fanout_free_nets().T
        equivalent[driver, OUTPUT] = number[reader, reader_pin]
        chains = equivalent.ravel()
        while not np.array_equal(shorter := chains[chains], chains):
            chains = shorter
        return chains

    def collapse(self, faults: GateFaults) -> GateFaults:
        """Replace each fault by the one that is simulated in its place. No port can tell the two apart."""
        is_stuck = faults.pin != UPSET
        numbers = np.ravel_multi_index(faults.take(is_stuck), self._shape)
        columns = np.array(faults)
        columns[:, is_stuck] = self.faults(self._representatives[numbers])
        return GateFaults(*columns)
