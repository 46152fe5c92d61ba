"""The weight and bias memories of one copy: what they store, and what is read from them under faults."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.design.effects import Masks, sabotage
from stuckat.design.geometry import as_rows
from stuckat.design.registers import Registers
from stuckat.redundancy.rows import RowCode


class Reread(NamedTuple):
    """Words of one layer, as the datapath receives them. A bias's input is 0."""

    layer: int
    units: Array
    inputs: Array
    values: Array


def _touched(words: Array, stored: Array, dead_lanes: Collection[int]) -> Array:
    """The flat places in `[row, lane]` that differ, or lie in a dead lane."""
    differs = words != stored
    differs[:, list(dead_lanes)] = True
    return np.flatnonzero(differs)


@dataclass(frozen=True, eq=False)
class Store:
    """Each layer's `values[unit, input]` in rows of `lanes` words. Biases have one input and one lane."""

    values: Sequence[Array]
    registers: Sequence[Registers]
    lanes: int
    row_code: RowCode | None = None

    @cached_property
    def first_row(self) -> Array:
        """Of each layer; last, the number of rows."""
        return np.array([0, *accumulate(-(-len(v) // self.lanes) * v.shape[1] for v in self.values)])

    @cached_property
    def words(self) -> Array:
        """`[row, lane]`, with any check bits of their own. A lane without a unit holds zero."""
        return np.vstack(
            [as_rows(r.encode(v), self.lanes) for r, v in zip(self.registers, self.values, strict=True)]
        )

    @cached_property
    def checks(self) -> Array:
        """Each row's check bits."""
        return self.row_code.encode(self.words) if self.row_code else np.zeros(len(self.words), np.int64)

    @cached_property
    def _owners(self) -> tuple[Array, Array]:
        """The unit and the input of each of the flattened `words`. A lane without a unit has -1."""
        units, inputs = (
            np.vstack([as_rows(np.indices(v.shape)[axis] + 1, self.lanes) for v in self.values]).reshape(-1)
            - 1
            for axis in (0, 1)
        )
        return units, inputs

    def place(self, k: int, units: Array | int, inputs: Array | int = 0) -> tuple[Array, Array]:
        """The rows and the lanes."""
        passes, lanes = np.divmod(units, self.lanes)
        return self.first_row[k] + passes * self.values[k].shape[1] + inputs, lanes

    def decode(
        self, rows: Array, words: Array, checks: Array, dead_lanes: Collection[int] = ()
    ) -> tuple[list[Reread], int]:
        """What differs in the rising `rows` if these words and check bits arrive for them; and the flags raised."""
        flags = 0
        if self.row_code:
            words, raised = self.row_code.decode(words, checks)
            flags = int(np.bitwise_or.reduce(raised))
        cells = _touched(words, self.words.take(rows, axis=0), dead_lanes)
        which = cells // self.lanes
        found, raised_later = self.read(
            cells + (rows[which] - which) * self.lanes, words.take(cells), dead_lanes
        )
        return found, flags | raised_later

    def read(self, places: Array, words: Array, dead_lanes: Collection[int]) -> tuple[list[Reread], int]:
        """Likewise for single words, past any code of their row, at rising `places` in the flattened `words`."""
        found, flags = [], 0
        for k, (start, stop) in enumerate(
            pairwise(np.searchsorted(places, self.first_row * self.lanes).tolist())
        ):
            if start == stop:
                continue
            registers, count = self.registers[k], len(self.values[k])
            units, inputs = (owners.take(places[start:stop]) for owners in self._owners)
            values = registers.value(words[start:stop])
            flags |= registers.flags(words[start:stop])
            if count % self.lanes:
                units, inputs, values = (array[units >= 0] for array in (units, inputs, values))
            if dead_lanes:
                is_dead = np.isin(np.arange(count) % self.lanes, list(dead_lanes))
                values = np.where(is_dead[units], np.broadcast_to(registers.zero, count)[units], values)
            found.append(Reread(k, units, inputs, values))
        return found, flags


@dataclass(eq=False)
class Memory:
    """A store with faults. A read passes the address lines, the cells, the data lines and the decoder, in turn."""

    store: Store
    address_lines: list[Masks] = field(default_factory=list)
    data_lines: list[tuple[int, Masks]] = field(default_factory=list)  # each with its lane
    dead_lanes: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.words, self.checks = self.store.words.copy(), self.store.checks.copy()

    def _arriving(self) -> tuple[Array, Array]:
        """For each row that is asked for. One past the memory's end reads as zeros."""
        words, checks = self.words, self.checks
        if self.address_lines:
            rows = np.arange(len(words))
            for masks in self.address_lines:
                rows = sabotage(rows, masks)
            rows = np.minimum(rows, len(words))
            words, checks = np.pad(words, ((0, 1), (0, 0))).take(rows, axis=0), np.pad(checks, (0, 1))[rows]
        words = words.copy() if self.data_lines else words
        for lane, masks in self.data_lines:
            words[:, lane] = sabotage(words[:, lane], masks)
        return words, checks

    def rereads(self) -> tuple[list[Reread], int]:
        """The words that a fault touched, and the flags. An inference reads every row."""
        store, (words, checks) = self.store, self._arriving()
        if not store.row_code:
            places = _touched(words, store.words, self.dead_lanes)
            return store.read(places, words.take(places), self.dead_lanes)
        touched = checks != store.checks if not self.dead_lanes else np.ones(len(checks), np.bool_)
        touched[np.flatnonzero(words != store.words) // store.lanes] = True
        rows = np.flatnonzero(touched)
        return store.decode(rows, words[rows], checks[rows], self.dead_lanes)
