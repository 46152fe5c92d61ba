"""What is read from a faulty weight or bias register."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.design.effects import Effect, Masks, bit_masks, sabotage
from stuckat.fixedpoint.formats import Encoding, Format
from stuckat.redundancy.codes import Code


@dataclass(frozen=True, eq=False)
class FixedRegisters:
    """The weights or the biases of one layer in fixed point. `w` is the real value W."""

    format: Format
    w: float
    code: Code
    unit_zeros: Array | None = None

    @property
    def zero(self) -> Array | int:
        """The value whose products are zero, or each unit's."""
        return self.format.zero if self.unit_zeros is None else self.unit_zeros

    @property
    def bits(self) -> int:
        """The width of a stored word: the bits that can be faulty, check bits included."""
        return self.format.bits + self.code.check_bits

    def masks(self, effect: Effect) -> Masks:
        """A whole-word fault takes the data bits, and leaves the check bits as they were stored."""
        if effect.bit is not None:
            return bit_masks(effect)
        format, ones = self.format, (1 << self.format.bits) - 1
        if effect.value == "neg":
            return Masks(0, ones, negate=format.encoding is not Encoding.BIPOLAR)
        return Masks(ones, int(format.word(format.raw(_stuck_value(effect, self.w)))))

    def refusal(self, effect: Effect) -> str | None:
        """Why these words cannot have that fault."""
        if effect.bit is None and self.unit_zeros is not None:
            return "each unit has its own zero point, so only single bits can be faulty"
        if effect == Effect("0") and self.format.encoding is Encoding.BIPOLAR:
            return "a +-1 word cannot hold 0"
        if effect == Effect("neg") and (self.format.zero or self.format.encoding is Encoding.UNSIGNED):
            return "a word that is unsigned, or has a zero point, has no sign to invert"
        return None

    def encode(self, stored: Array) -> Array:
        """The unsigned words that the memory holds."""
        return self.code.encode(self.format.word(stored))

    def corrupted(self, words: Array, effects: Sequence[Effect]) -> Array:
        for effect in effects:
            words = sabotage(words, self.masks(effect))
        return words

    def each_corrupted(self, words: Array, effects: Sequence[Effect]) -> Array:
        """`[word, effect]`."""
        if effects[0].bit is None:
            return np.column_stack([self.corrupted(words, [effect]) for effect in effects])
        clear, flip, _ = np.array(list(map(bit_masks, effects))).T
        return np.asarray(words[:, None] & ~clear ^ flip)

    def flags(self, words: Array) -> int:
        return (
            int(np.bitwise_or.reduce(self.code.flags(self._own(words)), axis=None))
            if self.code.check_bits
            else 0
        )

    def _own(self, words: Array) -> Array:
        """A lane may be wider than this layer's words."""
        return words & ((1 << self.bits) - 1) if self.code.check_bits else words

    def value(self, words: Array) -> Array:
        """What the datapath receives."""
        return self.format.of_word(self.code.decode(self._own(words)))


@dataclass(frozen=True)
class FloatRegisters:
    """The weights or the biases of one float layer. Their bits are those of IEEE 754 binary32."""

    w: float
    bits, zero = 32, 0

    def encode(self, stored: Array) -> Array:
        return stored

    def each_corrupted(self, words: Array, effects: Sequence[Effect]) -> Array:
        return np.column_stack([self.corrupted(words, [effect]) for effect in effects])

    def flags(self, words: Array) -> int:
        return 0

    def corrupted(self, stored: Array, effects: Sequence[Effect]) -> Array:
        for effect in effects:
            if effect.bit is not None:
                stored = _flip_binary32(stored, effect.bit)
            elif effect.value == "neg":
                stored = -stored
            else:
                stored = np.full_like(stored, _stuck_value(effect, self.w))
        return stored

    def value(self, words: Array) -> Array:
        return words

    def refusal(self, effect: Effect) -> None:
        """A real number can have any fault."""


Registers = FixedRegisters | FloatRegisters


def _stuck_value(effect: Effect, w: float) -> float:
    return {"0": 0.0, "+W": w, "-W": -w}[effect.value]


def _flip_binary32(values: Array, bit: int) -> Array:
    """Infinity and NaN become the largest finite value of their sign, so that a decision stays defined."""
    largest = np.finfo(np.float32).max
    word = np.asarray(np.clip(values, -largest, largest), np.float32).view(np.uint32) ^ np.uint32(1 << bit)
    magnitude = np.minimum(word & np.uint32(0x7FFF_FFFF), largest.view(np.uint32))
    return np.asarray(magnitude | (word & np.uint32(0x8000_0000))).view(np.float32).astype(np.float64)
