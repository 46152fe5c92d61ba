"""Codes that guard a stored word. The twins of hdl/stuckat_code.v.

A word is unsigned: the data in its low `bits` bits, and the check bits above them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.arrays import Array

#: The flags that a decoder raises, and that of self-check.
CORRECTED = 1
UNCORRECTABLE = 2
ALARM = 4
#: Some of those together: the same for every pattern, or as `[pattern, 1]`.
Flags = int | Array


@dataclass(frozen=True)
class Code(ABC):
    """A new code is a subclass, and a branch in the Verilog."""

    bits: int

    @property
    @abstractmethod
    def check_bits(self) -> int: ...

    @property
    @abstractmethod
    def number(self) -> int:
        """The Verilog's CODE, which is 0 for no code."""

    @abstractmethod
    def encode(self, data: Array) -> Array: ...

    @abstractmethod
    def decode(self, word: Array) -> Array:
        """The data, in the low bits."""

    @abstractmethod
    def flags(self, word: Array) -> Array: ...


@dataclass(frozen=True)
class Triplicated(Code):
    """Two more copies of the top bits, read back by majority."""

    top: int

    @property
    def check_bits(self) -> int:
        return 2 * self.top

    @property
    def number(self) -> int:
        return self.top

    def _copies(self, word: Array) -> tuple[Array, ...]:
        starts = (self.bits - self.top, self.bits, self.bits + self.top)
        return tuple(word >> start & ((1 << self.top) - 1) for start in starts)

    def encode(self, data: Array) -> Array:
        top = data >> (self.bits - self.top)
        return np.asarray(data | top << self.bits | top << (self.bits + self.top))

    def decode(self, word: Array) -> Array:
        a, b, c = self._copies(word)
        majority = (a & b) | (a & c) | (b & c)
        low_bits = self.bits - self.top
        return np.asarray(majority << low_bits | word & ((1 << low_bits) - 1))

    def flags(self, word: Array) -> Array:
        a, b, c = self._copies(word)
        return np.where((a != b) | (a != c), CORRECTED, 0)


def hamming_columns(bits: int) -> list[int]:
    """Each data bit's syndrome: the numbers that are no power of two."""
    return [n for n in range(3, 2 * bits + 4) if n & (n - 1)][:bits]


def parity(word: Array) -> Array:
    return np.asarray(np.bitwise_count(word) & 1, dtype=np.int64)


@dataclass(frozen=True)
class Secded(Code):
    """A Hamming code with an overall parity bit on top: it corrects one bad bit, and flags two."""

    @cached_property
    def _columns(self) -> list[int]:
        return hamming_columns(self.bits)

    @property
    def check_bits(self) -> int:
        return self._columns[-1].bit_length() + 1

    @property
    def number(self) -> int:
        return -1

    def _hamming(self, word: Array) -> Array:
        total = np.zeros_like(word)
        for check in range(self.check_bits - 1):
            covered = sum(1 << bit for bit, column in enumerate(self._columns) if column >> check & 1)
            total = total | parity(word & covered) << check
        return total

    def _syndrome(self, word: Array) -> Array:
        stored = word >> self.bits & ((1 << (self.check_bits - 1)) - 1)
        return np.asarray(self._hamming(word) ^ stored)

    def encode(self, data: Array) -> Array:
        word = data | self._hamming(data) << self.bits
        return np.asarray(word | parity(word) << (self.bits + self.check_bits - 1))

    def decode(self, word: Array) -> Array:
        bit_of_syndrome = np.zeros(1 << (self.check_bits - 1), np.int64)
        bit_of_syndrome[self._columns] = 1 << np.arange(self.bits)
        bad_bit = bit_of_syndrome[self._syndrome(word)] * parity(word)  # none if the parity is even
        return np.asarray(word ^ bad_bit)

    def flags(self, word: Array) -> Array:
        syndrome = self._syndrome(word)
        one_bad_bit = (parity(word) == 1) & (syndrome <= self._columns[-1])
        return np.where(one_bad_bit, CORRECTED, np.where(syndrome != 0, UNCORRECTABLE, 0))
