"""The faults of a netlist: every pin stuck at 0 and at 1, and flip-flops that flip once."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.gates.netlist import Kind, Netlist

#: Pins 0 to 2 are a cell's inputs.
OUTPUT, CLOCK, UPSET = 3, 4, 5
_PINS: dict[Kind, dict[int, str]] = {
    **{kind: {0: ".A", 1: ".B", OUTPUT: ".Y"} for kind in (Kind.AND, Kind.OR, Kind.XOR)},
    Kind.MUX: {0: ".A", 1: ".B", 2: ".S", OUTPUT: ".Y"},
    Kind.NOT: {0: ".A", OUTPUT: ".Y"},
    Kind.FLOP: {0: ".D", OUTPUT: ".Q", CLOCK: ".C"},
    Kind.PIN: {OUTPUT: ""},
}
_SHAPE = (-1, UPSET, 2)


class GateFaults(NamedTuple):
    """Columns. The `value` of an UPSET is the cycle in which the flip-flop holds the wrong bit."""

    cell: Array
    pin: Array
    value: Array

    def take(self, rows: Array | slice) -> "GateFaults":
        return GateFaults(self.cell[rows], self.pin[rows], self.value[rows])

    def names(self, netlist: Netlist) -> list[str]:
        cells = [netlist.cells[n] for n in self.cell.tolist()]
        rows = zip(cells, self.pin.tolist(), self.value.tolist(), strict=True)
        return [
            f"{c.name}@{value}" if pin == UPSET else f"{c.name}{_PINS[c.kind][pin]}={value}"
            for c, pin, value in rows
        ]


def named_faults(netlist: Netlist, names: list[str]) -> GateFaults:
    cells, found = {cell.name: n for n, cell in enumerate(netlist.cells) if cell.module is not None}, []
    for name in names:
        stuck, flip = (
            re.fullmatch(form, name.strip()) for form in (r"(.+?)(\.[A-Z])?=([01])", r"(.+)@(\d{1,9})")
        )
        n = cells.get(match[1], -1) if (match := stuck or flip) else -1
        pins = {text: pin for pin, text in _PINS.get(netlist.cells[n].kind, {}).items()} if n >= 0 else {}
        if stuck and (stuck[2] or "") in pins:
            found.append((n, pins[stuck[2] or ""], int(stuck[3])))
        elif flip and ".Q" in pins:
            found.append((n, UPSET, int(flip[2])))
        else:
            raise InputError(
                f"this netlist has no fault {name!r}; gates -o lists them, with names such as g12.A=0"
            )
    return GateFaults(*np.array(found, np.int64).reshape(-1, 3).T)


@dataclass(frozen=True, eq=False)
class StuckPins:
    """A fault's number is its place in an array `[cell, pin, value]`."""

    netlist: Netlist

    @cached_property
    def _kinds(self) -> Array:
        return np.array([cell.kind for cell in self.netlist.cells], np.int64)

    @cached_property
    def numbers(self) -> Array:
        """Of all the design's faults."""
        has = np.array([[pin in _PINS.get(kind, ()) for pin in range(UPSET)] for kind in Kind])[self._kinds]
        has &= np.array([cell.module is not None for cell in self.netlist.cells])[:, None]
        return np.flatnonzero(np.repeat(has.ravel(), 2))

    @staticmethod
    def at(numbers: Array) -> GateFaults:
        return GateFaults(numbers // (2 * UPSET), numbers // 2 % UPSET, numbers % 2)

    @cached_property
    def equivalent(self) -> Array:
        """For each number, the one that is simulated in its place: no port can tell them apart."""
        cells, kinds = self.netlist.cells, self._kinds
        own = np.arange(2 * UPSET * len(cells)).reshape(_SHAPE)
        same = own.copy()
        for kind, value in ((Kind.AND, 0), (Kind.OR, 1)):
            same[kinds == kind, :2, value] = own[kinds == kind, OUTPUT, value][:, None]
        same[kinds == Kind.NOT, 0] = own[kinds == Kind.NOT, OUTPUT, ::-1]
        same[kinds == Kind.PIN, 0] = own[kinds == Kind.PIN, OUTPUT]
        same[:, CLOCK] = own[np.arange(len(cells)), OUTPUT, [cell.initial for cell in cells]][:, None]
        readers: dict[int, tuple[int, int] | None] = dict.fromkeys(
            n for nets in self.netlist.outputs.values() for n in nets
        )
        for n, cell in enumerate(cells):
            for pin, net in enumerate(cell.inputs):
                readers[net] = None if net in readers or cell.kind > Kind.PIN else (n, pin)
        alone = [
            (n, *reader)
            for n, c in enumerate(cells)
            if c.kind <= Kind.PIN and (reader := readers[c.outputs[0]])
        ]
        driver, reader_cell, reader_pin = np.array(alone, np.int64).reshape(-1, 3).T
        same[driver, OUTPUT] = own[reader_cell, reader_pin]
        flat = same.ravel()
        while not np.array_equal(further := flat[flat], flat):
            flat = further
        return flat

    def simulated(self, faults: GateFaults) -> GateFaults:
        is_stuck = faults.pin != UPSET
        numbers = (faults.cell * UPSET + faults.pin) * 2 + faults.value
        return GateFaults(*np.where(is_stuck, self.at(self.equivalent[numbers * is_stuck]), faults))
