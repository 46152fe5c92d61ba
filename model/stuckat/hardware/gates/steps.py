"""Steps: what the kernels evaluate in one go. A step stands for one cell, or for a few with three inputs among them.

A stuck pin in any of a step's cells makes some rows of its truth table wrong, and is simulated as just that.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import product

import numpy as np

from stuckat.arrays import Array
from stuckat.hardware.gates.faults import OUTPUT
from stuckat.hardware.gates.netlist import Cell, CellKind, Nets


class StepKind(IntEnum):
    """In the order in which a multiplier needs them."""

    AND = 0
    ADD = 1  # a full adder: the carry, and as a second result the sum
    OR = 2  # A, or B and S
    XOR = 3
    MUX = 4  # B if S else A
    CARRY = 5
    LUT = 6
    READ = 7


#: These cells are evaluated as an XOR with a constant.
_XOR_CONSTANT = {CellKind.NOT: 1, CellKind.FLOP: 0, CellKind.PIN: 0}
_GATES = (CellKind.AND, CellKind.OR, CellKind.XOR, CellKind.MUX, *_XOR_CONSTANT)
#: The value of each of three inputs in the eight rows of a truth table, with row 0 in the lowest bit.
_COLUMNS = (0b10101010, 0b11001100, 0b11110000)
_ALL_ROWS = 0xFF


@dataclass(slots=True)
class Step:
    kind: StepKind
    inputs: Nets
    results: Nets
    cells: list[int]  # each after those that drive it


def results_of(cell: Cell) -> Nets:
    """The nets that a cell computes. A flip-flop's next state has the negative number `~Q`."""
    return (~cell.outputs[0],) if cell.kind is CellKind.FLOP else cell.outputs


class _Fuser:
    """Groups the cells of one block."""

    def __init__(self, cells: Sequence[Cell], members: list[int], shared: Collection[int]) -> None:
        """The `members` are the gates that may be grouped. Something else reads the `shared` nets."""
        self._cells = cells
        self._ungrouped = set(members)
        pins_on_net = Counter(net for n in members for net in cells[n].inputs)
        results = {results_of(cells[n])[0]: n for n in members}
        #: By how many pins read it: the driver of each net that only the members read.
        self._drivers = defaultdict[int, dict[int, int]](dict)
        for net, n in results.items():
            if net not in shared:
                self._drivers[pins_on_net[net]][net] = n
        self._xor_of = {frozenset(cells[n].inputs): n for n in members if cells[n].kind is CellKind.XOR}

    def _inner_driver(self, net: int, kind: CellKind, readers: int = 1) -> int | None:
        """A gate of this kind that drives the net, if just so many pins read that."""
        n = self._drivers[readers].get(net)
        return n if n in self._ungrouped and self._cells[n].kind is kind else None

    def _ungrouped_xor(self, inputs: Nets) -> int | None:
        n = self._xor_of.get(frozenset(inputs))
        return n if n in self._ungrouped else None

    def _step(self, kind: StepKind, inputs: Nets, outputs: Sequence[int], members: list[int]) -> Step:
        self._ungrouped.difference_update(members)
        return Step(kind, inputs, tuple(self._cells[n].outputs[0] for n in outputs), members)

    def _full_adder(self, carry: int) -> Step | None:
        """The carry is `a & b | (a ^ b) & c`, and the sum `(a ^ b) ^ c`."""
        cells = self._cells
        first, second = (self._inner_driver(net, CellKind.AND) for net in cells[carry].inputs)
        if first is None or second is None:
            return None
        for generate, propagate in ((first, second), (second, first)):
            total = self._ungrouped_xor(cells[propagate].inputs)
            for half_sum, c in (cells[propagate].inputs, cells[propagate].inputs[::-1]):
                half = self._inner_driver(half_sum, CellKind.XOR, readers=2)
                if total is None or half is None or {*cells[half].inputs} != {*cells[generate].inputs}:
                    continue
                members = [half, generate, propagate, carry, total]
                return self._step(StepKind.ADD, (*cells[half].inputs, c), (carry, total), members)
        return None

    def _half_adder(self, carry: int) -> Step | None:
        inputs = self._cells[carry].inputs
        total = self._ungrouped_xor(inputs)
        if total is None:
            return None
        return self._step(StepKind.ADD, (*inputs, 0), (carry, total), [carry, total])

    def _and_or(self, outer: int) -> Step | None:
        inputs = self._cells[outer].inputs
        for term, other in (inputs, inputs[::-1]):
            inner = self._inner_driver(term, CellKind.AND)
            if inner is not None:
                return self._step(StepKind.OR, (other, *self._cells[inner].inputs), [outer], [inner, outer])
        return None

    def fused_steps(self) -> list[Step]:
        rules = (
            (CellKind.OR, self._full_adder),
            (CellKind.AND, self._half_adder),
            (CellKind.OR, self._and_or),
        )
        steps = []
        for kind, rule in rules:
            for n in sorted(self._ungrouped):
                if self._cells[n].kind is kind and (step := rule(n)):
                    steps.append(step)
        return steps

    def only_driver(self, wire: int) -> int | None:
        """The gate that drives this flip-flop or PIN, and nothing else."""
        return self._drivers[1].get(self._cells[wire].inputs[0])


def _single_step(cells: Sequence[Cell], n: int) -> Step:
    cell = cells[n]
    if cell.kind in _XOR_CONSTANT:
        return Step(StepKind.XOR, (*cell.inputs, _XOR_CONSTANT[cell.kind]), results_of(cell), [n])
    if cell.kind is CellKind.OR:
        return Step(StepKind.OR, (*cell.inputs, 1), cell.outputs, [n])
    return Step(StepKind[cell.kind.name], cell.inputs, cell.outputs, [n])


def steps_of(
    cells: Sequence[Cell], members: list[int], shared: Collection[int], patched: Collection[int]
) -> list[Step]:
    """For the cells of a block, each step after those that drive it. The `patched` cells stay alone."""
    gates = {n for n in members if cells[n].kind in _GATES and n not in patched}
    read_by_others = {net for n in members if n not in gates for net in cells[n].inputs}
    outputs = {net for n in gates for net in cells[n].outputs if net in shared}
    fuser = _Fuser(cells, sorted(gates), read_by_others | outputs)
    step_of_cell = {n: step for step in fuser.fused_steps() for n in step.cells}
    steps: dict[int, Step] = {}  # by their first cells
    for n in members:
        is_wire = n in gates and cells[n].kind in (CellKind.FLOP, CellKind.PIN)
        if is_wire and (driver := fuser.only_driver(n)) is not None:
            step = step_of_cell[n] = step_of_cell[driver]
            renamed = {cells[n].inputs[0]: results_of(cells[n])[0]}
            step.results = tuple(renamed.get(net, net) for net in step.results)
            step.cells.append(n)
            continue
        step = step_of_cell[n] = step_of_cell.get(n) or _single_step(cells, n)
        if results_of(cells[n])[0] in step.results:  # so all of the step's inputs are ready
            steps.setdefault(step.cells[0], step)
    return list(steps.values())


#: A step's cells, each with its kind and the places of its inputs; and the places of the step's results.
#: Places 0 to 2 are the step's inputs, and the cells' outputs follow.
_Shape = tuple[tuple[tuple[CellKind, tuple[int, ...]], ...], tuple[int, ...]]


def _shape(cells: Sequence[Cell], step: Step) -> _Shape:
    place_of = {net: place for place, net in enumerate(step.inputs)}
    gates = []
    for place, n in enumerate(step.cells, len(_COLUMNS)):
        cell = cells[n]
        gates.append((cell.kind, tuple([place_of[net] for net in cell.inputs])))
        place_of[results_of(cell)[0]] = place
    return tuple(gates), tuple([place_of[net] for net in step.results])


def _gate_table(kind: CellKind, a: int, b: int, s: int) -> int:
    tables = {
        CellKind.AND: a & b,
        CellKind.OR: a | b,
        CellKind.XOR: a ^ b,
        CellKind.MUX: b & s | a & ~s,
        CellKind.NOT: a ^ _ALL_ROWS,
    }
    return tables.get(kind, a)


def _truth_tables(shape: _Shape, stuck_gate: int = -1, stuck_pin: int = 0, value: int = 0) -> Array:
    """Of each result, with one pin of one gate stuck."""
    gates, results = shape
    tables = list(_COLUMNS)
    for n, (kind, inputs) in enumerate(gates):
        stuck = {stuck_pin: value * _ALL_ROWS} if n == stuck_gate else {}
        pins = dict(enumerate(tables[place] for place in inputs)) | stuck
        tables.append(pins.get(OUTPUT, _gate_table(kind, *(pins.get(pin, 0) for pin in range(OUTPUT)))))
    return np.array([tables[place] for place in results], np.uint8)


def _wrong_rows_of(shape: _Shape) -> Array:
    gates, results = shape
    right = _truth_tables(shape)
    wrong = np.zeros((len(gates), OUTPUT + 1, 2, 2), np.uint8)
    for fault in product(range(len(gates)), range(OUTPUT + 1), (0, 1)):
        wrong[fault][: len(results)] = _truth_tables(shape, *fault) ^ right
    return wrong


def wrong_rows(cells: Sequence[Cell], steps: Sequence[Step]) -> Array:
    """The rows of a step's truth table that a fault inverts, as a byte `[cell, pin, stuck value, result]`."""
    cells_by_shape = defaultdict(list)
    for step in steps:
        if step.kind < StepKind.CARRY:
            cells_by_shape[_shape(cells, step)].append(step.cells)
    wrong = np.zeros((len(cells), OUTPUT + 1, 2, 2), np.uint8)
    for shape, members in cells_by_shape.items():
        wrong[np.array(members)] = _wrong_rows_of(shape)
    return wrong
