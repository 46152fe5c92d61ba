"""Chips with many faulty bits: each bit independently at some rate, or as the caller chose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import check_choice
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.faults.sources import FaultSets, Indices
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.memories import table_owner
from stuckat.spec.sites.catalog import TABLE

BIT_KINDS = ("stuck-bit", "bit-flip")
MAX_TRIALS = 1_000_000


def draw_bad_bits(rng: np.random.Generator, bits: int, rate: float) -> Array:
    """The rising numbers of the bad bits. It draws the gaps between them, which are geometric."""
    hazard = -math.log1p(-rate) if rate < 1 else math.inf
    bad = np.zeros(0, np.int64)
    last = -1
    while rate and last < bits:
        expected = rate * (bits - last)
        draws = int(expected + 4 * expected**0.5) + 4  # nearly always enough to pass the last bit
        gaps = rng.standard_exponential(draws)
        np.minimum(gaps, hazard * (bits + 1), out=gaps)  # past the last bit, even if the division rounds down
        gaps /= hazard
        steps = gaps.astype(np.int64)
        steps += 1
        steps[0] += last
        following = steps.cumsum(out=steps)
        bad = np.concatenate([bad, following]) if len(bad) else following
        last = int(bad[-1])
    return bad[: bad.searchsorted(bits)]


@dataclass(frozen=True, eq=False)
class BitErrorTrials:
    """`count` chips for each rate in turn. It is a `FaultSource`. A chip depends on its seed, rate and number alone."""

    design: Design
    kind: str
    rates: Sequence[float]
    count: int
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("kind of bit error", self.kind, BIT_KINDS)
        if impossible := [rate for rate in self.rates if not 0 <= rate <= 1]:
            raise InputError(f"a bit error rate lies from 0 to 1, such as 1e-4; got {impossible[0]}")
        if not 1 <= self.count <= MAX_TRIALS:
            raise InputError(f"a rate gets 1 to {MAX_TRIALS:,} trials; got {self.count}")

    @cached_property
    def singles(self) -> FaultList:
        return FaultList(self.design, self.kind)

    @property
    def faults_per_bit(self) -> int:
        return 2 if self.kind == "stuck-bit" else 1

    @cached_property
    def bits(self) -> int:
        return len(self.singles) // self.faults_per_bit

    def __len__(self) -> int:
        return len(self.rates) * self.count

    def drawn(self, index: int) -> Array:
        """One chip's faults, as indices in `singles`."""
        rate_number, trial = divmod(int(index), self.count)
        rate = float(self.rates[rate_number])
        rng = np.random.default_rng([self.seed, int(np.float64(rate).view(np.uint64)), trial])
        bad = draw_bad_bits(rng, self.bits, rate)
        if self.faults_per_bit == 1:
            return bad
        bad *= 2
        bad += rng.integers(2, size=len(bad), dtype=np.bool_)  # the level
        return bad

    def sets(self, indices: Indices) -> FaultSets:
        return [self.singles.faults_at(self.drawn(index)) for index in indices]


@dataclass(frozen=True, eq=False)
class ChosenChips:
    """Each chip has the faults at some rising indices in `singles`. It is a `FaultSource`.

    They are faults of cells, so one in a table reaches every layer that shares the table.
    """

    singles: FaultList
    chips: Sequence[Array]

    @property
    def design(self) -> Design:
        return self.singles.design

    def __len__(self) -> int:
        return len(self.chips)

    def drawn(self, index: int) -> Array:
        return self.chips[index]

    @cached_property
    def _table_owners(self) -> list[int]:
        network = self.design.fixed
        return [table_owner(network, k) for k in range(len(network.layers))]

    def _in_every_reader(self, fault: Fault) -> list[Fault]:
        if fault.site is not TABLE:
            return [fault]
        return [replace(fault, layer=k) for k, owner in enumerate(self._table_owners) if owner == fault.layer]

    def sets(self, indices: Indices) -> FaultSets:
        chips = (self.singles.faults_at(self.drawn(index)) for index in indices)
        return [[seen for fault in faults for seen in self._in_every_reader(fault)] for faults in chips]
