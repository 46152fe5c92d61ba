"""The words of one memory: from a file for `$readmemh` or `$readmemb`, or from an array in C."""

import re
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.formats.captures.words import Radix, parse_integer, parse_word
from stuckat.formats.load import input_file
from stuckat.formats.tables.lines import read_text
from stuckat.spec.fixedpoint.formats import Encoding, Format
from stuckat.spec.fixedpoint.rounding import Rounding

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_C_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,17}|0x[\da-f]{1,15})", re.IGNORECASE | re.ASCII)
_C_REAL = re.compile(r"[-+]?((\d+\.\d*|\.\d+)(e[-+]?\d+)?|\d+e[-+]?\d+)f?", re.IGNORECASE | re.ASCII)


def _readmem_words(text: str, format: Format) -> list[int]:
    """They are binary if each has a digit for every bit of the format."""
    cells = text.split()
    digits = [cell.replace("_", "") for cell in cells if not cell.startswith("@")]
    is_binary = all(len(word) == format.bits and not word.strip("01") for word in digits)
    signed_bits = format.bits if format.encoding is Encoding.SIGNED else None
    words: list[int] = []
    for cell in cells:
        if not re.fullmatch(r"@?[\da-f][\da-f_]{0,80}", cell, re.IGNORECASE | re.ASCII):
            raise InputError(
                f"{cell[:40]!r} is no word of $readmemh or $readmemb; name a C array as FILE:NAME"
            )
        if cell.startswith("@"):
            if parse_integer(cell[1:], Radix.HEX) != len(words):
                raise InputError(f"{cell} skips or repeats addresses")
            continue
        try:
            word = parse_word(cell.replace("_", ""), Radix.BIN if is_binary else Radix.HEX, signed_bits, 0)
        except ValueError:
            raise InputError(f"{cell[:40]} is wider than {format}") from None
        words.append(2 * word - 1 if format.encoding is Encoding.BIPOLAR else word)
    return words


def _c_array_words(text: str, name: str, format: Format) -> list[int]:
    """Integers are raw. Reals are floored, as `ap_fixed` does."""
    array = re.search(rf"\b{re.escape(name)}\s*(\[[^\]]*\]\s*)+=\s*(\{{[^;]*);", text)
    if not array:
        raise InputError(f"it gives no values to an array {name}")
    cells = re.findall(r"[^\s,{}]+", array[2])
    if all(map(_C_INTEGER.fullmatch, cells)):
        return [int(cell, 0) for cell in cells]
    for cell in cells:
        if not (_C_REAL.fullmatch(cell) or re.fullmatch(r"[-+]?(0|[1-9]\d*)", cell, re.ASCII)):
            raise InputError(f"{name} has {cell[:40]!r}, which is no plain number")
    reals = [float(cell.rstrip("fF")) for cell in cells]
    if format.count_saturated(reals, Rounding.FLOOR):
        raise InputError(f"{name} runs from {min(reals):g} to {max(reals):g}, which {format} does not hold")
    return list(format.raw(reals, Rounding.FLOOR))


def read_image(source: PathLike, format: Format) -> Array:
    """Raw integers, in the file's order. `weights.c:w0` is the array `w0` of that file."""
    file, _, name = str(source).rpartition(":")
    if Path(source).exists() or not (file and name.isidentifier()):
        file, name = str(source), ""
    with input_file(file, "memory image") as path:
        text = _COMMENT.sub(" ", read_text(path))
        words = _c_array_words(text, name, format) if name else _readmem_words(text, format)
        for n, word in enumerate(words):
            if not format.min <= word <= format.max:
                raise InputError(f"word {n} is {word}, which {format} does not hold")
    return np.array(words, np.int64)
