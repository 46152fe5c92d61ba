"""The names of fixed-point types in Vitis HLS and hls4ml."""

import re
from typing import NamedTuple

from stuckat.errors import InputError

_ROUNDINGS = ("TRN", "TRN_ZERO", "RND", "RND_ZERO", "RND_INF", "RND_MIN_INF", "RND_CONV")
_OVERFLOWS = ("WRAP", "SAT", "SAT_ZERO", "SAT_SYM", "WRAP_SM")
_NAME = re.compile(r"(?:AP_)?(U?)(?:FIXED<(\d{1,9}),(-?\d{1,9})((?:,\w+){0,3})|INT<(\d{1,9}))>")


class HlsType(NamedTuple):
    """`rounding` and `overflow` are as in HLS, without the `AP_`; None where the name leaves them out."""

    bits: int
    frac: int
    is_signed: bool
    rounding: str | None = None
    overflow: str | None = None
    saturation_bits: int = 0


def parse_hls_type(text: str) -> HlsType | None:
    """Read `ap_fixed<16,6>`, `ufixed<8,0,RND,SAT>` or `ap_int<8>`. None if it is no such name."""
    if not (match := _NAME.fullmatch("".join(text.upper().split()))):
        return None
    if match[5]:
        return HlsType(int(match[5]), 0, not match[1])
    given = [word.removeprefix("AP_") for word in match[4].split(",")[1:]]
    for word, known in zip(given, (_ROUNDINGS, _OVERFLOWS), strict=False):
        if word not in known:
            raise InputError(f"{text}: {word} is none of {', '.join(f'AP_{name}' for name in known)}")
    rounding, overflow, spare = (*given, None, None, None)[:3]
    if spare and not (spare.isdecimal() and len(spare) < 10):
        raise InputError(f"{text}: its last argument is a number of bits")
    bits = int(match[2])
    return HlsType(bits, bits - int(match[3]), not match[1], rounding, overflow, int(spare or 0))


def refuse_hls_type(text: str) -> None:
    """For where a format alone is taken: the type also names a rounding and an overflow, which would be lost."""
    if named := parse_hls_type(text):
        raise InputError(
            f"{text} also sets a rounding and an overflow; quantize --hls4ml gives hls4ml's arithmetic, and "
            f"{'s' if named.is_signed else 'u'}{named.bits}/{named.frac} is the same word with stuckat's"
        )
