"""One SECDED code over all the words of a memory row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.redundancy.codes import CORRECTED, UNCORRECTABLE, hamming_columns, parity

MAX_ROW_BITS = 1024


@dataclass(frozen=True)
class RowCode:
    """`Secded` on the `lanes` words of `bits` bits side by side, lane 0 lowest. The check bits are a word apart.

    The code is linear: a row's check bits are the XOR of each word's `share`.
    """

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
    def _columns(self) -> Array:
        """`[lane, bit]`: the check bits that each data bit inverts, the overall parity included."""
        columns = np.reshape(hamming_columns(self.lanes * self.bits), (self.lanes, self.bits))
        return np.asarray(columns | (1 - parity(columns)) << (self.check_bits - 1))

    @cached_property
    def _shares(self) -> Array:
        """`[byte, lane, its value]`."""
        columns = np.pad(self._columns, ((0, 0), (0, -self.bits % 8))).reshape(self.lanes, -1, 1, 8)
        has_bit = np.arange(256)[:, None] >> np.arange(8) & 1
        return np.asarray(np.bitwise_xor.reduce(columns * has_bit, axis=3)).swapaxes(0, 1)

    def share(self, lanes: Array, words: Array) -> Array:
        parts = [table[lanes, words >> 8 * n & 255] for n, table in enumerate(self._shares)]
        return np.asarray(np.bitwise_xor.reduce(parts))

    def encode(self, rows: Array) -> Array:
        """The check bits of `rows[row, lane]`."""
        return np.asarray(np.bitwise_xor.reduce(self.share(np.arange(self.lanes), rows), axis=1))

    @cached_property
    def _by_syndrome(self) -> Array:
        found = np.zeros((3, 1 << self.check_bits), np.int64)
        found[2, 1:] = UNCORRECTABLE
        found[2, 1 << np.arange(self.check_bits)] = found[2, self._columns] = CORRECTED
        found[0, self._columns], found[1, self._columns] = (
            np.arange(self.lanes)[:, None],
            1 << np.arange(self.bits),
        )
        return found

    def mend(self, syndromes: Array) -> Array:
        """From the XOR of the stored and the computed check bits: the lane, the bit to invert in it, and the flags."""
        return self._by_syndrome[:, syndromes]

    def decode(self, rows: Array, checks: Array) -> tuple[Array, Array]:
        """The words, and each row's flags."""
        (lanes, bits, flags), mended = self.mend(self.encode(rows) ^ checks), rows.copy()
        mended[np.arange(len(rows)), lanes] ^= bits
        return mended, flags
