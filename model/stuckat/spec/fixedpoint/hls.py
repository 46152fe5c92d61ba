"""The names of fixed-point types in Vitis HLS and hls4ml."""

import re
from typing import NamedTuple

from stuckat.errors import InputError

_ROUNDINGS = ("TRN", "TRN_ZERO", "RND", "RND_ZERO", "RND_INF", "RND_MIN_INF", "RND_CONV")
_OVERFLOWS = ("WRAP", "SAT", "SAT_ZERO", "SAT_SYM", "WRAP_SM")
_NAME = re.compile(
    r"(?:AP_)?(?P<unsigned>U?)"
    r"(?:FIXED<(?P<bits>\d{1,9}),(?P<integer_bits>-?\d{1,9})(?P<modes>(?:,\w+){0,3})|INT<(?P<int_bits>\d{1,9}))>"
)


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
    match = _NAME.fullmatch("".join(text.upper().split()))
    if not match:
        return None
    is_signed = not match["unsigned"]
    if match["int_bits"]:
        return HlsType(int(match["int_bits"]), 0, is_signed)
    modes = [word.removeprefix("AP_") for word in match["modes"].split(",")[1:]]
    for word, known in zip(modes, (_ROUNDINGS, _OVERFLOWS), strict=False):
        if word not in known:
            raise InputError(f"{text}: {word} is none of {', '.join(f'AP_{name}' for name in known)}")
    rounding, overflow, saturation_bits = (*modes, None, None, None)[:3]
    if saturation_bits and not (saturation_bits.isdecimal() and len(saturation_bits) < 10):
        raise InputError(f"{text}: its last argument is a number of bits")
    bits = int(match["bits"])
    return HlsType(
        bits, bits - int(match["integer_bits"]), is_signed, rounding, overflow, int(saturation_bits or 0)
    )


def refuse_hls_type(text: str) -> None:
    """For where a format alone is taken: the type also names a rounding and an overflow, which would be lost."""
    if named := parse_hls_type(text):
        raise InputError(
            f"{text} also sets a rounding and an overflow; quantize --hls4ml gives hls4ml's arithmetic, and "
            f"{'s' if named.is_signed else 'u'}{named.bits}/{named.frac} is the same word with stuckat's"
        )
