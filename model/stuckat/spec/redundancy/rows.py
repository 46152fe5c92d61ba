"""One SECDED code over all the words of a memory row. The twin of hdl/stuckat_row_code.v and its decoder."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.redundancy.codes import CORRECTED, UNCORRECTABLE, hamming_columns, parity

MAX_ROW_BITS = 1024


@dataclass(frozen=True)
class RowCode:
    """`Secded` on the `lanes` words of `bits` bits side by side, lane 0 lowest. The check bits are a word apart."""

    lanes: int
    bits: int

    def __post_init__(self) -> None:
        if self.lanes * self.bits > MAX_ROW_BITS:
            raise InputError(
                f"row ECC takes rows of up to {MAX_ROW_BITS:,} bits, and {self.lanes} lanes of {self.bits} are more"
            )

    @cached_property
    def check_bits(self) -> int:
        return hamming_columns(self.lanes * self.bits)[-1].bit_length() + 1

    @cached_property
    def columns(self) -> Array:
        """`[lane, bit]`: the check bits that each data bit inverts. The highest is the overall parity."""
        hamming = np.reshape(hamming_columns(self.lanes * self.bits), (self.lanes, self.bits))
        overall = 1 - parity(hamming)  # the data bit and its check bits make an even number of ones
        return np.asarray(hamming | overall << (self.check_bits - 1))

    def encode(self, rows: Array) -> Array:
        """The check bits of `rows[row, lane]`: the XOR of the columns of the bits that are set."""
        of_each_word = np.zeros_like(rows)
        for bit in range(self.bits):
            of_each_word ^= (rows >> bit & 1) * self.columns[:, bit]
        return np.asarray(np.bitwise_xor.reduce(of_each_word, axis=1))

    def decode(self, rows: Array, checks: Array) -> tuple[Array, Array]:
        """The corrected rows, and each row's flags. A syndrome that equals a bit's column names that bit as bad."""
        syndromes = self.encode(rows) ^ checks
        corrected = rows.copy()
        flags = np.zeros_like(syndromes)
        bad = np.flatnonzero(syndromes)
        flags[bad] = UNCORRECTABLE

        bad_row, lane, bit = np.nonzero(syndromes[bad, None, None] == self.columns)
        corrected[bad[bad_row], lane] ^= 1 << bit
        flags[bad[bad_row]] = CORRECTED

        is_bad_check_bit = np.bitwise_count(syndromes) == 1
        flags[is_bad_check_bit] = CORRECTED
        return corrected, flags
