"""Raw words as simulators, logic analyzers and scripts print them."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import Mode
from stuckat.spec.fixedpoint.formats import Format


class Radix(Mode):
    """`dec` gives raw integers, and `real` what they stand for. The others give a word's bits."""

    DEC = "dec"
    UNSIGNED = "unsigned"
    HEX = "hex"
    OCT = "oct"
    BIN = "bin"
    REAL = "real"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.ASCII)


_BASES = {Radix.UNSIGNED: 10, Radix.HEX: 16, Radix.OCT: 8, Radix.BIN: 2}
_DIGIT_BITS = {Radix.HEX: 4, Radix.BIN: 1}
_DECIMAL = _pattern(r"[-+]?((\d{1,999}\.\d*|\.\d+)(e[-+]?\d{1,3})?|\d{1,999}(e[-+]\d{1,3})?)")
_LARGEST = 1 << 62
#: Relative. A real may have passed through binary32 on its way to the file.
_FLOAT_ERROR = 2.0**-22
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


def _is_whole(cell: str) -> bool:
    return bool(_DECIMAL.fullmatch(cell)) and Decimal(cell) == int(Decimal(cell))


def written_integer(cell: str, radix: Radix) -> int:
    """As it stands, however wide. Raises `ValueError`."""
    if radix is Radix.DEC or (radix is Radix.UNSIGNED and _DECIMAL.fullmatch(cell)):
        if not _is_whole(cell):
            raise ValueError(cell)
        return int(Decimal(cell))
    if cell.startswith("-"):
        return -int(_digits(cell[1:], radix), _BASES[radix])
    return int(_digits(cell, radix), _BASES[radix])


def printed_bits(cells: Collection[str], radix: Radix) -> int | None:
    """The width that hexadecimal or binary words show, if all have as many digits."""
    if radix not in _DIGIT_BITS:
        return None
    lengths = {len(_digits(cell, radix)) for cell in cells}
    return _DIGIT_BITS[radix] * lengths.pop() if len(lengths) == 1 else None


def word_value(cell: str, radix: Radix, bits: int | None, bus: int | None = None) -> int:
    """The value of a signed word of `bits` bits, or of an unsigned one if that is None. Raises `ValueError`.

    The word may be sign-extended to whole digits, or to the width of its `bus`. Any other excess is kept.
    """
    word = written_integer(cell, radix)
    if bits and word > 0 and radix is not Radix.DEC:
        length = word.bit_length()
        signs = word >> (bits - 1)
        full_length = len(_digits(cell, radix)) if radix is Radix.BIN else bus
        is_whole = signs == 1 or length % 4 == 0 or length == full_length
        if signs and signs & (signs + 1) == 0 and (is_whole or bus == 0):
            word -= 1 << length
    if abs(word) >= 1 << 63:
        raise ValueError(cell)
    return word


def split_bus(bus: int, count: int, stride: int, bits: int | None) -> list[int]:
    """Its `count` words from the lowest, `stride` bits apart. They are signed at `bits`, unless that is None.

    Above a word there may be zeros or copies of its sign. Any other excess is kept, so that it shows.
    """
    fields = [(bus >> (n * stride)) & ((1 << stride) - 1) for n in range(count - 1)]
    fields.append(bus >> ((count - 1) * stride))
    words = []
    for field in fields:
        signs = field >> (bits - 1) if bits else 0
        is_extended = field.bit_length() >= stride and signs & (signs + 1) == 0
        is_negative = signs == 1 or (signs > 0 and is_extended)
        word = field - (1 << field.bit_length()) if is_negative else field
        words.append(max(-_LARGEST, min(word, _LARGEST)))
    return words


def _rounding_errors(reals: Sequence[Decimal]) -> Array:
    """Half of each one's last place. `%g` drops trailing zeros, so the longest cells show where that is."""
    finest_place = min(int(real.as_tuple().exponent) for real in reals)
    most_digits = max(len(real.as_tuple().digits) for real in reals)
    places = [
        max(finest_place, real.adjusted() + 1 - most_digits) if real else finest_place for real in reals
    ]
    return np.asarray(10.0 ** np.minimum(places, 300) / 2)


def raw_bounds(cells: Sequence[str], format: Format) -> tuple[Array, Array]:
    """The least and the greatest raw integer that each printed real may stand for. They cross if none does."""
    is_real = np.array([bool(_DECIMAL.fullmatch(cell)) for cell in cells])
    reals = [Decimal(cell if valid else 0) for cell, valid in zip(cells, is_real, strict=True)]
    steps = np.array([float(real) / format.step for real in reals])
    is_real &= np.abs(steps) < _LARGEST
    steps[~is_real] = 0
    error = np.zeros(len(cells))
    if (steps != np.rint(steps)).any():  # the file's values were rounded
        error = _rounding_errors(reals) / format.step + np.minimum(np.abs(steps) * _FLOAT_ERROR, 0.25)
    error = np.minimum(error, _LARGEST / 2)
    least = np.ceil(steps - error).astype(np.int64) + format.zero
    greatest = np.floor(steps + error).astype(np.int64) + format.zero
    return least, np.where(is_real, greatest, least - 1)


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
        has_fraction = any("." in cell or "-" in cell[1:] for cell in cells if not _is_whole(cell))
        if has_fraction:
            return [Radix.REAL]
        has_negative = any(cell.startswith("-") for cell in cells)
        return [Radix.DEC, Radix.REAL] if has_negative else [Radix.DEC, Radix.UNSIGNED, Radix.REAL]
    is_padded = any(re.match(r"0\d", cell) for cell in cells)
    possible = [Radix.DEC, Radix.HEX]
    if widths == {hex_digits} and (is_padded or from_analyzer):
        possible.reverse()
    possible += [Radix.UNSIGNED, Radix.REAL]
    if not "".join(cells).strip("01"):
        is_word_wide = len(widths) == 1 and (min(widths) >= bits or (is_padded and min(widths) > hex_digits))
        possible.insert(0 if is_word_wide else len(possible), Radix.BIN)
    return possible
