"""What is read from a faulty weight or bias register."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.design.effects import Effect, Masks, sabotage
from stuckat.fixedpoint.formats import Encoding, Format
from stuckat.redundancy.codes import Code


@dataclass(frozen=True)
class FixedRegisters:
    """The weights or the biases of one layer in fixed point. `w` is the real value W."""

    format: Format
    w: float
    code: Code

    @property
    def bits(self) -> int:
        """The width of a stored word: the bits that can be faulty, check bits included."""
        return self.format.bits + self.code.check_bits

    def masks(self, effect: Effect) -> Masks:
        """A whole-word fault takes the data bits, and leaves the check bits as they were stored."""
        if effect.bit is not None:
            bit = 1 << effect.bit
            return {"0": Masks(bit, 0), "1": Masks(bit, bit), "flip": Masks(0, bit)}[effect.value]
        format, ones = self.format, (1 << self.format.bits) - 1
        if effect.value == "neg":
            return Masks(0, ones, negate=format.encoding is not Encoding.BIPOLAR)
        return Masks(ones, int(format.word(format.raw(_stuck_value(effect, self.w)))))

    def refusal(self, effect: Effect) -> str | None:
        """Why these words cannot have that fault."""
        if effect == Effect("0") and self.format.encoding is Encoding.BIPOLAR:
            return "a +-1 word cannot hold 0"
        if effect == Effect("neg") and (self.format.zero or self.format.encoding is Encoding.UNSIGNED):
            return "a word that is unsigned, or has a zero point, has no sign to invert"
        return None

    def words(self, stored: Array, effects: Sequence[Effect] = ()) -> Array:
        """The unsigned words that leave the memory, with `effects` applied in order."""
        word = self.code.encode(self.format.word(stored))
        for effect in effects:
            word = sabotage(word, self.masks(effect))
        return word

    def value(self, words: Array) -> Array:
        """What the datapath receives."""
        return self.format.of_word(self.code.decode(words))


@dataclass(frozen=True)
class FloatRegisters:
    """The weights or the biases of one float layer. Their bits are those of IEEE 754 binary32."""

    w: float
    bits = 32

    def words(self, stored: Array, effects: Sequence[Effect] = ()) -> Array:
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


def _stuck_value(effect: Effect, w: float) -> float:
    return {"0": 0.0, "+W": w, "-W": -w}[effect.value]


def _flip_binary32(values: Array, bit: int) -> Array:
    """Infinity and NaN become the largest finite value of their sign, so that a decision stays defined."""
    largest = np.finfo(np.float32).max
    word = np.asarray(np.clip(values, -largest, largest), np.float32).view(np.uint32) ^ np.uint32(1 << bit)
    magnitude = np.minimum(word & np.uint32(0x7FFF_FFFF), largest.view(np.uint32))
    return np.asarray(magnitude | (word & np.uint32(0x8000_0000))).view(np.float32).astype(np.float64)
