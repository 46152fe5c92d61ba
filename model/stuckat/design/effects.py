"""What a fault does to a word."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array

BIT_EFFECTS = ("0", "1", "flip")


@dataclass(frozen=True)
class Effect:
    """What a fault does to its site: `value` is the text after the `=`, for one `bit` or the whole word."""

    value: str
    bit: int | None = None

    def __str__(self) -> str:
        return f"={self.value}" if self.bit is None else f".bit{self.bit}={self.value}"


class Masks(NamedTuple):
    """A fault as the saboteur takes it: clear these bits, then invert those.

    With `negate`, the inverted field is then incremented, which negates it.
    """

    clear: int
    flip: int
    negate: bool = False


def bit_masks(effect: Effect) -> Masks:
    assert effect.bit is not None
    bit = 1 << effect.bit
    return Masks(0 if effect.value == "flip" else bit, 0 if effect.value == "0" else bit)


def sabotage(word: Array, masks: Masks) -> Array:
    """The twin of one slot of hdl/stuckat_saboteur.v."""
    result = (word & ~masks.clear) ^ masks.flip
    if masks.negate:
        field = result & masks.flip
        # The most negative value has no opposite, and reads as the most positive.
        return np.where(field == masks.flip >> 1, result, (result ^ field) | ((field + 1) & masks.flip))
    return result
