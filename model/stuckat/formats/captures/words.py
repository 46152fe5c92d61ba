"""Raw words as simulators, logic analyzers and scripts print them."""

import math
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


def _regex(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.ASCII)


_BASES = {Radix.UNSIGNED: 10, Radix.HEX: 16, Radix.OCT: 8, Radix.BIN: 2}
_DIGIT_BITS = {Radix.HEX: 4, Radix.BIN: 1}
_DECIMAL = _regex(r"[-+]?((\d{1,999}\.\d*|\.\d+)(e[-+]?\d{1,3})?|\d{1,999}(e[-+]\d{1,3})?)")
_LARGEST = 1 << 62
#: The relative error of a real that passed through binary32 on its way to the file.
_FLOAT_ERROR = 2.0**-22
#: Words with a prefix or a suffix that gives their radix, as in C, Verilog or Quartus.
_MARKED = {
    Radix.BIN: _regex(r"(?:0b|\d*'s?b)([01_]+)|([01]+)b"),
    Radix.HEX: _regex(r"(?:0x|\d*'s?h)([0-9a-f_]+)|([0-9a-f]+)h"),
    Radix.OCT: _regex(r"(?:0o|\d*'s?o)([0-7_]+)|([0-7]+)o"),
    Radix.UNSIGNED: _regex(r"\d*'s?d([0-9_]+)"),
}
_ANY_MARKED = "|".join(marked.pattern for marked in _MARKED.values())
_WITH_X_OR_Z = r"[0-9a-fxz]*[xz]{2}[0-9a-fxz]*h?|(?-i:X)"
WORD = _regex(f"{_DECIMAL.pattern}|-?({_ANY_MARKED})|[0-9a-f][0-9a-f_]*|{_WITH_X_OR_Z}")


def _digits(cell: str, radix: Radix) -> str:
    """Without the radix's mark, and without underscores."""
    marked = _MARKED[radix].fullmatch(cell)
    return (marked[marked.lastindex or 0] if marked else cell).replace("_", "")


def _is_decimal_integer(cell: str) -> bool:
    return bool(_DECIMAL.fullmatch(cell)) and Decimal(cell) == int(Decimal(cell))


def _is_all_ones(bits: int) -> bool:
    return bits > 0 and bits & (bits + 1) == 0


def parse_integer(cell: str, radix: Radix) -> int:
    """The integer as it is written, of any width. Raises `ValueError`."""
    if radix is Radix.DEC or (radix is Radix.UNSIGNED and _DECIMAL.fullmatch(cell)):
        if not _is_decimal_integer(cell):
            raise ValueError(cell)
        return int(Decimal(cell))
    magnitude = int(_digits(cell.removeprefix("-"), radix), _BASES[radix])
    return -magnitude if cell.startswith("-") else magnitude


def printed_bits(cells: Collection[str], radix: Radix) -> int | None:
    """The width that hexadecimal or binary words show, if all have as many digits."""
    if radix not in _DIGIT_BITS:
        return None
    lengths = {len(_digits(cell, radix)) for cell in cells}
    return _DIGIT_BITS[radix] * lengths.pop() if len(lengths) == 1 else None


def parse_word(cell: str, radix: Radix, signed_bits: int | None, bus_bits: int | None) -> int:
    """The value of a word that is unsigned if `signed_bits` is None. Raises `ValueError`.

    It may be sign-extended to whole digits or to `bus_bits`, where 0 allows any width. Other high bits are kept.
    """
    word = parse_integer(cell, radix)
    if signed_bits and word > 0 and radix is not Radix.DEC:
        length = word.bit_length()
        sign_and_above = word >> (signed_bits - 1)
        full_length = len(_digits(cell, radix)) if radix is Radix.BIN else bus_bits
        is_extended = length % 4 == 0 or length == full_length or bus_bits == 0
        if sign_and_above == 1 or (is_extended and _is_all_ones(sign_and_above)):
            word -= 1 << length
    if abs(word) >= 1 << 63:
        raise ValueError(cell)
    return word


def split_bus(bus: int, count: int, stride: int, signed_bits: int | None) -> list[int]:
    """Its `count` words from the lowest, `stride` bits apart. They are unsigned if `signed_bits` is None.

    Above a word there may be zeros or copies of its sign. Other high bits are kept, so that they show as errors.
    """
    if bus < 0:
        bus += 1 << (count * stride)
    fields = [(bus >> (n * stride)) & ((1 << stride) - 1) for n in range(count - 1)]
    fields.append(bus >> ((count - 1) * stride))
    words = []
    for field in fields:
        sign_and_above = field >> (signed_bits - 1) if signed_bits else 0
        is_negative = sign_and_above == 1 or (field.bit_length() >= stride and _is_all_ones(sign_and_above))
        word = field - (1 << field.bit_length()) if is_negative else field
        words.append(max(-_LARGEST, min(word, _LARGEST)))
    return words


def _rounding_errors(reals: Sequence[Decimal]) -> Array:
    """Half a unit in each real's last place. `%g` drops trailing zeros, so the longest cells show where that is."""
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
    """The radixes in which these words of `bits` bits may be written, the likeliest first."""
    lengths = set(map(len, cells))
    hex_digits = math.ceil(bits / 4)
    has_hex_length = lengths == {hex_digits}
    for radix, marked in _MARKED.items():
        if all(marked.fullmatch(cell.lstrip("-")) for cell in cells):
            # Words such as 0b1 and 10b are also hexadecimal.
            return [Radix.HEX, radix] if radix is Radix.BIN and has_hex_length else [radix, Radix.HEX]
    if any(WORD.fullmatch(cell) and not _DECIMAL.fullmatch(cell) for cell in cells):
        return [Radix.BIN, Radix.HEX] if all(re.fullmatch("[01_]+", cell) for cell in cells) else [Radix.HEX]
    if not all(map(str.isdecimal, cells)):
        if any("." in cell or "-" in cell[1:] for cell in cells if not _is_decimal_integer(cell)):
            return [Radix.REAL]
        has_negative = any(cell.startswith("-") for cell in cells)
        return [Radix.DEC, Radix.REAL] if has_negative else [Radix.DEC, Radix.UNSIGNED, Radix.REAL]

    # Decimal digits alone could be in any radix.
    is_padded = any(re.match(r"0\d", cell) for cell in cells)
    is_hex_likelier = has_hex_length and (is_padded or from_analyzer)
    radixes = [Radix.HEX, Radix.DEC] if is_hex_likelier else [Radix.DEC, Radix.HEX]
    radixes += [Radix.UNSIGNED, Radix.REAL]
    if "".join(cells).strip("01"):
        return radixes
    is_long = min(lengths) >= bits or (is_padded and min(lengths) > hex_digits)
    return [Radix.BIN, *radixes] if is_long and len(lengths) == 1 else [*radixes, Radix.BIN]
