"""Faults that change a netlist's wiring or a LUT's table, as a flipped configuration bit of an FPGA does."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array


class Joint(IntEnum):
    """What a pin makes of its own net and another."""

    REPLACE = 0
    AND = 1
    OR = 2
    MIX = 3  # the other while the netlist's noise is 1, and else its own


#: Pins 0 to 3 are a cell's inputs. Pin `FIRST_ROW + r` stands for row r of a LUT's table, which a patch inverts.
FIRST_ROW = 4


class CellPin(NamedTuple):
    cell: int
    pin: int


class Patch(NamedTuple):
    """Within a cycle, the `source` net must not depend on any pin that the same rewiring patches."""

    pins: tuple[CellPin, ...]
    joint: Joint = Joint.REPLACE
    source: int = 0


Rewiring = tuple[Patch, ...]


def joined_ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """All the numbers of those ranges in turn, and for each the index of its range."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(owners)) + (stops - np.cumsum(lengths))[owners], owners


class Rewirings(NamedTuple):
    """The rewirings that a netlist may suffer, with a row for each pin. Those of number n begin at `starts[n]`."""

    starts: Array
    cell: Array
    pin: Array
    joint: Array
    source: Array
    noise: int  # a net

    @classmethod
    def of(cls, rewirings: Sequence[Rewiring], noise: int = 0) -> "Rewirings":
        patches = list(chain.from_iterable(rewirings))
        sizes = np.array([len(patch.pins) for patch in patches], np.int64)
        pins = chain.from_iterable(chain.from_iterable(patch.pins) for patch in patches)
        cell, pin = np.fromiter(pins, np.int32).reshape(-1, 2).T
        joint = np.repeat(np.array([patch.joint for patch in patches], np.int8), sizes)
        source = np.repeat(np.array([patch.source for patch in patches], np.int32), sizes)
        first_patches = np.cumsum([0, *map(len, rewirings)])
        return cls(np.cumsum([0, *sizes])[first_patches], cell, pin, joint, source, noise)

    def rows_of(self, numbers: Array) -> tuple[Array, Array]:
        """The rows of those rewirings, and for each its index in `numbers`."""
        return joined_ranges(self.starts[numbers], self.starts[numbers + 1])


NO_REWIRINGS = Rewirings.of([])
