"""Fixed-point formats, and the conversion of real values to and from raw integers."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.errors import InputError

MIN_BITS, MAX_BITS = 2, 32
MAX_FRAC = 256


@dataclass(frozen=True)
class Format:
    """A signed word of `bits` bits whose raw integer r stands for r * 2**-frac."""

    bits: int
    frac: int

    def __post_init__(self) -> None:
        if not MIN_BITS <= self.bits <= MAX_BITS:
            raise InputError(f"format {self}: a word has {MIN_BITS} to {MAX_BITS} bits")
        if abs(self.frac) > MAX_FRAC:
            raise InputError(f"format {self}: the fraction must lie within +-{MAX_FRAC} bits")

    def __str__(self) -> str:
        return f"s{self.bits}/{self.frac}"

    @classmethod
    def parse(cls, text: str) -> "Format":
        """Read `s16/12`, `Q4.12` (the sign is one of the 4) or `ap_fixed<16,4>`."""
        spelling = text.strip().lower()
        if match := re.fullmatch(r"s(\d{1,9})/(-?\d{1,9})", spelling):
            return cls(int(match[1]), int(match[2]))
        if match := re.fullmatch(r"q(-?\d{1,9})\.(-?\d{1,9})", spelling):
            return cls(int(match[1]) + int(match[2]), int(match[2]))
        if match := re.fullmatch(r"ap_fixed<\s*(\d{1,9})\s*,\s*(-?\d{1,9})\s*>", spelling):
            return cls(int(match[1]), int(match[1]) - int(match[2]))
        raise InputError(f"{text!r} is not a format; write s16/12, Q4.12 or ap_fixed<16,4>")

    @classmethod
    def fit(cls, bits: int, values: ArrayLike) -> "Format":
        """The format with the most fraction bits in which none of `values` saturates."""
        extremes = np.array([np.min(values), np.max(values)], dtype=np.float64)
        largest = float(np.abs(extremes).max())
        if largest == 0:
            return cls(bits, bits - 1)
        frac = min(bits - math.frexp(largest)[1], MAX_FRAC)
        while cls(bits, frac).count_saturated(extremes):
            frac -= 1
        return cls(bits, frac)

    @property
    def min(self) -> int:
        """The most negative raw integer."""
        return -(1 << (self.bits - 1))

    @property
    def max(self) -> int:
        """The most positive raw integer."""
        return (1 << (self.bits - 1)) - 1

    def _nearest(self, values: ArrayLike) -> Array:
        with np.errstate(over="ignore"):  # infinity saturates like any other large value
            return np.asarray(np.rint(np.ldexp(np.asarray(values, dtype=np.float64), self.frac)))

    def raw(self, values: ArrayLike) -> Array:
        """Real values as raw integers: round to nearest, ties to even, then saturate."""
        nearest = self._nearest(values)
        if np.isnan(nearest).any():
            raise InputError(f"NaN has no value in {self}")
        return np.asarray(np.clip(nearest, self.min, self.max), dtype=np.int64)

    def count_saturated(self, values: ArrayLike) -> int:
        """How many real values `raw` would have to saturate."""
        nearest = self._nearest(values)
        return int(np.count_nonzero((nearest < self.min) | (nearest > self.max)))

    def real(self, raw: ArrayLike) -> Array:
        """The real values that raw integers stand for."""
        return np.asarray(np.ldexp(np.asarray(raw, dtype=np.float64), -self.frac))
