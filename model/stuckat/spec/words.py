"""A stored word: how a value is encoded in it, and what a fault does to it."""

from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.fixedpoint.formats import Encoding, Format
from stuckat.spec.redundancy.codes import Code

BIT_EFFECTS = ("0", "1", "flip")


@dataclass(frozen=True)
class Effect:
    """What a fault does to its site: `value` is the text after the `=`, for one `bit` or the whole word."""

    value: str
    bit: int | None = None

    def __str__(self) -> str:
        return f"={self.value}" if self.bit is None else f".bit{self.bit}={self.value}"


def with_bad_bit(words: Array, effect: Effect) -> Array:
    """The effect's bit is stuck at 0, stuck at 1, or inverted."""
    assert effect.bit is not None
    mask = 1 << effect.bit
    if effect.value == "0":
        return words & ~mask
    if effect.value == "1":
        return words | mask
    return words ^ mask


@dataclass(frozen=True, eq=False)
class FixedRegisters:
    """The words of one kind in one layer, in fixed point. A word is the data, with any check bits above it."""

    format: Format
    code: Code | None
    unit_zeros: Array | None = None

    @property
    def zero(self) -> Array | int:
        """The value whose products are zero, or each unit's."""
        return self.format.zero if self.unit_zeros is None else self.unit_zeros

    @property
    def bits(self) -> int:
        """The width of a stored word: the bits that can be faulty, check bits included."""
        return self.format.bits + (self.code.check_bits if self.code else 0)

    def encode(self, values: Array) -> Array:
        """The unsigned words that the memory holds."""
        data = self.format.word(values)
        return self.code.encode(data) if self.code else data

    def values(self, words: Array) -> Array:
        """What the datapath receives."""
        return self.format.of_word(self.code.decode(self._own_bits(words)) if self.code else words)

    def word_flags(self, words: Array) -> Array:
        """Those that the decoder raises for each word."""
        return self.code.flags(self._own_bits(words)) if self.code else np.zeros_like(words)

    def flags(self, words: Array) -> int:
        """Those that it raises for any of them."""
        return int(np.bitwise_or.reduce(self.word_flags(words), axis=None)) if self.code else 0

    def _own_bits(self, words: Array) -> Array:
        """A lane may be wider than this layer's words."""
        return words & ((1 << self.bits) - 1)

    with_bad_bit = staticmethod(with_bad_bit)

    def negated(self, words: Array) -> Array:
        """The most negative value has no opposite, and reads as the most positive."""
        opposite = -self.format.of_word(words)
        return self._with_data(words, np.minimum(opposite, self.format.word_range[1]))

    def stuck_at(self, words: Array, real: float) -> Array:
        return self._with_data(words, self.format.raw(real))

    def _with_data(self, words: Array, values: Array) -> Array:
        """A fault of a whole word leaves the check bits as they were stored."""
        check_bits = words >> self.format.bits << self.format.bits
        return np.asarray(check_bits | self.format.word(values))

    def refusal(self, effect: Effect) -> str | None:
        """Why these words cannot have that fault."""
        if effect.bit is None and self.unit_zeros is not None:
            return "each unit has its own zero point, so only single bits can be faulty"
        if effect == Effect("0") and self.format.encoding is Encoding.BIPOLAR:
            return "a +-1 word cannot hold 0"
        if effect == Effect("neg") and (self.format.zero or self.format.encoding is Encoding.UNSIGNED):
            return "a word that is unsigned, or has a zero point, has no sign to invert"
        return None


class FloatRegisters:
    """Likewise for a float layer. A word is the real value, and its bits are those of IEEE 754 binary32."""

    bits = 32
    zero = 0

    def encode(self, values: Array) -> Array:
        return values

    def values(self, words: Array) -> Array:
        return words

    def flags(self, words: Array) -> int:
        return 0

    def with_bad_bit(self, words: Array, effect: Effect) -> Array:
        """The bit is inverted. Infinity and NaN become the largest finite value, so that a decision stays defined."""
        assert effect.bit is not None
        largest = np.finfo(np.float32).max
        binary32 = np.asarray(np.clip(words, -largest, largest), np.float32).view(np.uint32)
        flipped = binary32 ^ np.uint32(1 << effect.bit)
        sign = flipped & np.uint32(0x8000_0000)
        magnitude = np.minimum(flipped ^ sign, largest.view(np.uint32))
        return np.asarray(sign | magnitude).view(np.float32).astype(np.float64)

    def negated(self, words: Array) -> Array:
        return -words

    def stuck_at(self, words: Array, real: float) -> Array:
        return np.full_like(words, real)

    def refusal(self, effect: Effect) -> None:
        """A real number can have any fault."""


Registers = FixedRegisters | FloatRegisters
