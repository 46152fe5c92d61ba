"""Raw words as simulators, logic analyzers and scripts print them."""

import re
from collections.abc import Collection
from decimal import Decimal

from stuckat.choices import Mode


class Radix(Mode):
    """`dec` gives values. The others give a word's bits, in two's complement if it is signed."""

    DEC = "dec"
    UNSIGNED = "unsigned"
    HEX = "hex"
    OCT = "oct"
    BIN = "bin"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.ASCII)


_BASES = {Radix.UNSIGNED: 10, Radix.HEX: 16, Radix.OCT: 8, Radix.BIN: 2}
_DECIMAL = _pattern(r"[-+]?\d{1,30}(\.\d*(e[-+]?\d{1,2})?)?")
#: How a word says its own radix: as in C, in Verilog, or in Quartus.
_MARKED = {
    Radix.BIN: _pattern(r"(?:0b|\d*'s?b)([01_]+)|([01]+)b"),
    Radix.HEX: _pattern(r"(?:0x|\d*'s?h)([0-9a-f_]+)|([0-9a-f]+)h"),
    Radix.OCT: _pattern(r"(?:0o|\d*'s?o)([0-7_]+)|([0-7]+)o"),
    Radix.UNSIGNED: _pattern(r"\d*'s?d([0-9_]+)"),
}
_UNKNOWN = r"[0-9a-fxz]*[xz]{2}[0-9a-fxz]*h?|(?-i:X)"
WORD = _pattern(
    "|".join(
        [
            _DECIMAL.pattern,
            *(f"-?({marked.pattern})" for marked in _MARKED.values()),
            "[0-9a-f][0-9a-f_]*",
            _UNKNOWN,
        ]
    )
)


def _digits(cell: str, radix: Radix) -> str:
    marked = _MARKED[radix].fullmatch(cell)
    return (marked[marked.lastindex or 0] if marked else cell).replace("_", "")


def word_value(cell: str, radix: Radix, bits: int | None, bus: int | None = None) -> int:
    """The value of a signed word of `bits` bits, or of an unsigned one if that is None. Raises `ValueError`.

    The word may be sign-extended to whole digits, or to the width of its `bus`. Any other excess is kept.
    """
    if radix is Radix.DEC:
        if not _DECIMAL.fullmatch(cell) or (exact := Decimal(cell)) != int(exact):
            raise ValueError(cell)
        word = int(exact)
    elif cell.startswith("-"):
        word = -int(_digits(cell[1:], radix), _BASES[radix])
    else:
        digits = _digits(cell, radix)
        word = int(digits, _BASES[radix])
        length, signs = word.bit_length(), word >> (bits - 1) if bits else 0
        is_whole = signs == 1 or length % 4 == 0 or length == (len(digits) if radix is Radix.BIN else bus)
        if signs and signs & (signs + 1) == 0 and (is_whole or bus == 0):
            word -= 1 << length
    if abs(word) >= 1 << 63:
        raise ValueError(cell)
    return word


def possible_radixes(cells: Collection[str], bits: int, from_analyzer: bool) -> list[Radix]:
    """In which these words of `bits` bits may be written, the likeliest first."""
    widths, hex_digits = set(map(len, cells)), -(-bits // 4)
    for radix, marked in _MARKED.items():
        if all(marked.fullmatch(cell.lstrip("-")) for cell in cells):
            return [Radix.HEX, radix] if radix is Radix.BIN and widths == {hex_digits} else [radix, Radix.HEX]
    if any(WORD.fullmatch(cell) and not _DECIMAL.fullmatch(cell) for cell in cells):
        if not all(re.fullmatch("[01_]+", cell) for cell in cells):
            return [Radix.HEX]
        return [Radix.BIN, Radix.HEX]
    if not all(map(str.isdecimal, cells)):
        return [Radix.DEC]
    is_padded = any(re.match(r"0\d", cell) for cell in cells)
    possible = [Radix.DEC, Radix.HEX]
    if widths == {hex_digits} and (is_padded or from_analyzer):
        possible.reverse()
    if from_analyzer:
        possible.append(Radix.UNSIGNED)
    if not "".join(cells).strip("01"):
        is_word_wide = len(widths) == 1 and (min(widths) >= bits or (is_padded and min(widths) > hex_digits))
        possible.insert(0 if is_word_wide else len(possible), Radix.BIN)
    return possible
