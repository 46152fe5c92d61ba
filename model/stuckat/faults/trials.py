"""Chips in which every stored bit of the weights and biases is faulty, independently, at some rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import check_choice
from stuckat.design.design import Design
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.faults.sources import FaultSets, Indices

BIT_KINDS = ("stuck-bit", "bit-flip")
MAX_TRIALS = 1_000_000


@dataclass(frozen=True, eq=False)
class Trials:
    """`count` chips for each rate in turn. It is a `FaultSource`. A chip depends on its seed, rate and number alone."""

    design: Design
    kind: str
    rates: Sequence[float]
    count: int
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("kind of bit error", self.kind, BIT_KINDS)
        if bad := [rate for rate in self.rates if not 0 <= rate <= 1]:
            raise InputError(f"a bit error rate lies from 0 to 1, such as 1e-4; got {bad[0]}")
        if not 1 <= self.count <= MAX_TRIALS:
            raise InputError(f"a rate gets 1 to {MAX_TRIALS:,} trials; got {self.count}")

    @cached_property
    def singles(self) -> FaultList:
        return FaultList(self.design, self.kind)

    @property
    def faults_per_bit(self) -> int:
        return 2 if self.kind == "stuck-bit" else 1

    @property
    def bits(self) -> int:
        return len(self.singles) // self.faults_per_bit

    def __len__(self) -> int:
        return len(self.rates) * self.count

    def drawn(self, index: int) -> Array:
        """One chip's faults, as places in `singles`. The gaps between bad bits are geometric."""
        place, trial = divmod(int(index), self.count)
        rate, bits = float(self.rates[place]), self.bits
        rng, ends = (
            np.random.default_rng([self.seed, int(np.float64(rate).view(np.uint64)), trial]),
            [np.array([-1])],
        )
        while rate and ends[-1][-1] < bits:
            gaps = rng.geometric(rate, int(1.1 * rate * (bits - ends[-1][-1])) + 16)
            ends.append(ends[-1][-1] + np.minimum(gaps, bits + 1).cumsum())
        bad = np.concatenate(ends)[1:]
        bad = bad[: np.searchsorted(bad, bits)]
        return np.asarray(self.faults_per_bit * bad + rng.integers(self.faults_per_bit, size=len(bad)))

    def sets(self, indices: Indices) -> FaultSets:
        return [self.singles.faults_at(self.drawn(index)) for index in indices]

    def active(self, indices: Indices) -> Array:
        return np.array(
            [len(drawn) and self.singles.active(drawn).any() for drawn in map(self.drawn, indices)], bool
        )
