"""Fixed-point formats, and the conversion of real values to and from raw integers."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.choices import Mode
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.hls import parse_hls_type
from stuckat.spec.fixedpoint.rounding import (
    MAX_ACCUMULATOR_BITS,
    Overflow,
    Rounding,
    round_reals,
    signed,
)

MIN_BITS = 2
MAX_BITS = 32
MAX_FRAC = 256
_SPELLING = re.compile(
    r"(?P<encoding>[sub])(?P<bits>\d{1,9})/(?P<frac>-?\d{1,9})(?P<narrow> narrow)?"
    r"( scale=(?P<scale>\d+\.?\d*(e[-+]?\d+)?))?( zero=(?P<zero>-?\d{1,12}))?"
)


class Encoding(Mode):
    """How a word's bits give its raw integer. Each is the first letter of a format's name."""

    SIGNED = "s"
    UNSIGNED = "u"
    BIPOLAR = "b"  # one bit: 1 is +1, and 0 is -1
    ABSENT = "none"  # no bits, as for the biases of a layer that has none


@dataclass(frozen=True)
class Format:
    """A word of `bits` bits whose raw integer r stands for (r - zero) * scale * 2**-frac.

    A `narrow` format leaves out the most negative integer or, if it is unsigned, the greatest.
    """

    bits: int
    frac: int
    encoding: Encoding = Encoding.SIGNED
    narrow: bool = field(default=False, kw_only=True)
    scale: float = field(default=1.0, kw_only=True)
    zero: int = field(default=0, kw_only=True)
    widest: ClassVar[int] = MAX_BITS

    def __post_init__(self) -> None:
        object.__setattr__(self, "encoding", Encoding.parse(self.encoding))
        what, least, most = {
            Encoding.SIGNED: ("a word", MIN_BITS, self.widest),
            Encoding.UNSIGNED: ("an unsigned word", 2 if self.narrow else 1, self.widest - 1),
            Encoding.BIPOLAR: ("a +-1 word", 1, 1),
            Encoding.ABSENT: ("an absent word", 0, 0),
        }[self.encoding]
        if not least <= self.bits <= most:
            sizes = f"{least} to {most}" if least < most else most
            raise InputError(f"format {self}: {what} has {sizes} bits")
        if abs(self.frac) > MAX_FRAC:
            raise InputError(f"format {self}: the fraction must lie within +-{MAX_FRAC} bits")
        if not 1e-38 <= self.scale <= 1e38:
            raise InputError(f"format {self}: the scale must lie between 1e-38 and 1e38")
        if self.encoding is Encoding.BIPOLAR and (self.zero or self.narrow):
            raise InputError(f"format {self}: a +-1 word has no zero point and no narrow range")
        if not self.word_range[0] <= self.zero <= self.word_range[1]:
            raise InputError(f"format {self}: the zero point must be one of its raw integers")

    def __str__(self) -> str:
        if self.encoding is Encoding.ABSENT:
            return self.encoding.value
        words = [f"{self.encoding}{self.bits}/{self.frac}"]
        if self.narrow:
            words.append("narrow")
        if self.scale != 1:
            words.append(f"scale={float(self.scale)!r}")
        if self.zero:
            words.append(f"zero={self.zero}")
        return " ".join(words)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read what `str` gives, `Q4.12` (the sign is one of the 4), or the width and point of `ap_fixed<16,4>`."""
        spelling = " ".join(text.lower().split())
        if spelling == Encoding.ABSENT:
            return cls(0, 0, Encoding.ABSENT)
        if match := _SPELLING.fullmatch(spelling):
            return cls(
                int(match["bits"]),
                int(match["frac"]),
                Encoding(match["encoding"]),
                narrow=bool(match["narrow"]),
                scale=float(match["scale"] or 1),
                zero=int(match["zero"] or 0),
            )
        if match := re.fullmatch(r"q(-?\d{1,9})\.(-?\d{1,9})", spelling):
            return cls(int(match[1]) + int(match[2]), int(match[2]))
        if named := parse_hls_type(text):
            return cls(named.bits, named.frac, Encoding.SIGNED if named.is_signed else Encoding.UNSIGNED)
        raise InputError(f"{text!r} is not a format; write s16/12, u8/8, Q4.12 or ap_fixed<16,4>")

    @classmethod
    def fit(cls, bits: int, values: ArrayLike) -> Self:
        """The signed format with the most fraction bits in which none of `values` saturates."""
        return cls._fit(bits, float(np.min(values)), float(np.max(values)))

    @classmethod
    @lru_cache(256)
    def _fit(cls, bits: int, *extremes: float) -> Self:
        largest = float(np.abs(extremes).max())
        if largest == 0:
            return cls(bits, bits - 1)
        frac = min(bits - math.frexp(largest)[1], MAX_FRAC)
        while cls(bits, frac).count_saturated(extremes):
            frac -= 1
        return cls(bits, frac)

    def with_step(self, step: float) -> Self:
        """With that real value between neighbouring integers: as a fraction if it is a power of two."""
        mantissa, exponent = math.frexp(step)
        if mantissa == 0.5:
            return replace(self, frac=1 - exponent, scale=1.0)
        return replace(self, frac=0, scale=step)

    @property
    def step(self) -> float:
        return math.ldexp(self.scale, -self.frac)

    @property
    def is_plain(self) -> bool:
        """Two's complement, and nothing more."""
        return self == type(self)(max(self.bits, MIN_BITS), self.frac)

    @property
    def word_range(self) -> tuple[int, int]:
        """The least and the greatest raw integer that a word can hold, as a faulty one may."""
        if self.encoding is Encoding.SIGNED:
            return -(1 << (self.bits - 1)), (1 << (self.bits - 1)) - 1
        if self.encoding is Encoding.BIPOLAR:
            return -1, 1
        return 0, (1 << self.bits) - 1

    @property
    def min(self) -> int:
        """The least raw integer."""
        least, _ = self.word_range
        return least + 1 if self.narrow and self.encoding is Encoding.SIGNED else least

    @property
    def max(self) -> int:
        """The greatest raw integer."""
        _, greatest = self.word_range
        return greatest - 1 if self.narrow and self.encoding is Encoding.UNSIGNED else greatest

    @property
    def stride(self) -> int:
        """From one raw integer to the next."""
        return 2 if self.encoding is Encoding.BIPOLAR else 1

    @property
    def levels(self) -> int:
        return (self.max - self.min) // self.stride + 1

    @property
    def magnitude(self) -> int:
        """The greatest distance of any word from the zero point."""
        return max(abs(end - self.zero) for end in self.word_range)

    def word(self, raw: Array) -> Array:
        """The bits that store raw integers, as an unsigned number."""
        if self.encoding is Encoding.BIPOLAR:
            return np.asarray((raw + 1) // 2 & 1)
        return raw & ((1 << self.bits) - 1)

    def of_word(self, word: Array) -> Array:
        """The raw integers that the low bits of words hold."""
        if self.encoding is Encoding.SIGNED:
            return signed(word, self.bits)
        if self.encoding is Encoding.BIPOLAR:
            return 2 * (word & 1) - 1
        return word & ((1 << self.bits) - 1)

    def _rounded(self, values: ArrayLike, rounding: Rounding) -> Array:
        with np.errstate(over="ignore"):  # infinity saturates like any other large value
            steps = np.ldexp(np.asarray(values, dtype=np.float64), self.frac)
            if self.scale != 1 and self.bits <= 16:  # in binary32, as the runtimes divide
                steps = (steps.astype(np.float32) / np.float32(self.scale)).astype(np.float64)
            elif self.scale != 1:
                steps = steps / self.scale
        if self.encoding is Encoding.BIPOLAR:
            return np.where(steps < 0, -1.0, np.where(np.isnan(steps), steps, 1.0))
        rounded = round_reals(steps, rounding)
        return rounded + self.zero if self.zero else rounded

    def raw(
        self,
        values: ArrayLike,
        rounding: Rounding = Rounding.HALF_EVEN,
        overflow: Overflow = Overflow.SATURATE,
    ) -> Array:
        """Real values as raw integers. A +-1 word takes their sign, and +1 for zero."""
        rounded = self._rounded(values, rounding)
        if np.isnan(rounded).any():
            raise InputError(f"NaN has no value in {self}")
        if overflow is Overflow.WRAP and self.encoding is not Encoding.BIPOLAR:
            return self.of_word(np.asarray(np.fmod(np.nan_to_num(rounded), 2.0**self.bits), np.int64))
        return np.asarray(np.clip(rounded, self.min, self.max), dtype=np.int64)

    def count_saturated(self, values: ArrayLike, rounding: Rounding = Rounding.HALF_EVEN) -> int:
        """How many real values do not fit."""
        rounded = self._rounded(values, rounding)
        return int(np.count_nonzero((rounded < self.min) | (rounded > self.max)))

    def real(self, raw: ArrayLike) -> Array:
        """The real values that raw integers stand for."""
        return np.asarray((np.asarray(raw, dtype=np.float64) - self.zero) * self.step)


class AccumulatorFormat(Format):
    """It may be wider than a stored word."""

    widest = MAX_ACCUMULATOR_BITS


NO_BIAS = Format(0, 0, Encoding.ABSENT)
