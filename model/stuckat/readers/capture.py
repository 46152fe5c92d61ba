"""A capture of a network's raw outputs: a plain table, or a CSV export of Vivado's ILA."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.networks.fixed import require_fixed
from stuckat.networks.network import Network, check_choice
from stuckat.readers.delimited import Grid, Row, read_grid, read_text
from stuckat.readers.load import reading

log = logging.getLogger(__name__)
#: Each radix's base. Only SIGNED, which is plain decimal, gives values; the others give a word's bits.
_BASES = {"SIGNED": 10, "UNSIGNED": 10, "HEX": 16, "OCTAL": 8, "BINARY": 2}
_RADIXES = {"dec": "SIGNED", "hex": "HEX"}
_PREFIX = re.compile(r"^(0x|\d*'h)", re.IGNORECASE)
_DECIMAL = re.compile(r"[-+]?\d+(\.\d*(e[-+]?\d{1,2})?)?", re.IGNORECASE)
_VALUE = re.compile(
    rf"{_DECIMAL.pattern}|-?(0x|\d*'h)?[0-9a-f][0-9a-f_]*|[0-9a-fxz]*[xz]{{2}}[0-9a-fxz]*", re.IGNORECASE
)
_FLAG = re.compile(r"(0[xb](?=.)|\d*'[bdh])?[-+]?(?P<digits>[0-9a-f]+)(\.0*(e\+?0+)?)?", re.IGNORECASE)
_ILA_RADIXES = re.compile(r'^[ "]*Radix - (.*)$', re.MULTILINE)


def _grid(text: str) -> Grid:
    """Names such as `acc` or `d0` are also hexadecimal. They are data only if the other rows are written alike."""
    grid = read_grid(text, is_value=_VALUE.fullmatch)
    first, *others = grid.rows
    if grid.header or not others or not all(cell[:1].isalpha() for cell in first.cells):
        return grid
    later = [cell for row in others for cell in row.cells]
    if len(widths := set(map(len, later))) == 1 and widths != {1}:
        alike = set(map(len, first.cells)) == widths
    else:
        alike = not all(_DECIMAL.fullmatch(cell) or _PREFIX.match(cell.lstrip("-")) for cell in later)
    if alike and all(map(_VALUE.fullmatch, first.cells)):
        return grid
    log.info("line %d of the capture is taken for its header", first.line)
    return read_grid(text, first.line, _VALUE.fullmatch)


def _column(grid: Grid, wanted: str) -> int:
    """By its number from 1, or its name, with or without the probe's path and bit range."""
    names = grid.header.cells if grid.header else []
    for pattern in (re.escape(wanted), rf"(.*/)?{re.escape(wanted)}(\[\d+:\d+\])?"):
        if (
            len(found := [n for n, name in enumerate(names) if re.fullmatch(pattern, name, re.IGNORECASE)])
            == 1
        ):
            return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= grid.width:
        return int(wanted) - 1
    raise InputError(
        f"no one column is called {wanted!r}; it has {', '.join(names) or f'columns 1 to {grid.width}'}"
    )


def _is_set(row: Row, column: int) -> bool:
    """A flag is zero or not in every radix alike."""
    if not (flag := _FLAG.fullmatch(cell := row.cells[column])):
        raise InputError(
            f"line {row.line}, column {column + 1}: {cell[:40]!r} is no valid flag, such as 0 or 1"
        )
    return bool(flag["digits"].strip("0"))


def _guess_radix(cells: Sequence[str], bits: int) -> str:
    """Digits alone are decimal, unless they are all padded to the word's hexadecimal width."""
    padded = {len(cell) for cell in cells} == {-(-bits // 4)} and any(
        re.match(r"0\d", cell) for cell in cells
    )
    is_hex = padded or any(_VALUE.fullmatch(cell) and not _DECIMAL.fullmatch(cell) for cell in cells)
    if not any(map(_PREFIX.match, cells)):
        log.info("the capture is read as %s; --radix overrides that", "hexadecimal" if is_hex else "decimal")
    return "HEX" if is_hex else "SIGNED"


def _value(cell: str, radix: str, bits: int) -> int:
    if radix == "SIGNED":
        if not (_DECIMAL.fullmatch(cell) and float(cell).is_integer() and abs(float(cell)) < 2**53):
            raise ValueError
        return int(float(cell))
    word = int(_PREFIX.sub("", cell), _BASES[radix])
    # The word may be sign-extended to whole digits, bytes or a wider bus. Any other excess is kept, and differs.
    extended = word >> (bits - 1)
    if (
        word > 0
        and extended
        and extended & (extended + 1) == 0
        and (extended == 1 or word.bit_length() % 4 == 0)
    ):
        word -= 1 << word.bit_length()
    if abs(word) >= 2**53:
        raise ValueError
    return word


def load_capture(
    source: PathLike,
    network: Network,
    *,
    columns: Sequence[str] = (),
    valid: str | None = None,
    radix: str | None = None,
) -> Array:
    """Raw outputs as `[pattern, output]`, from a row per pattern or from one column with a row per output.

    `columns` names the outputs' columns; `valid`, one that is nonzero on the rows to keep. `radix` is `dec` or
    `hex`; by default an ILA export's own Radix row, or else the cells, tell.
    """
    bits = require_fixed(network, "a capture").layers[-1].output_format.bits
    if radix is not None:
        check_choice("radix", radix, _RADIXES)
    with reading(source, "capture") as path:
        text = read_text(path).replace("\N{MINUS SIGN}", "-")
        text = re.sub(r"//.*", "", text)  # as $writememh leaves them
        declared = _ILA_RADIXES.search(text)
        grid = _grid(_ILA_RADIXES.sub("", text))
        is_ila = grid.header is not None and "Sample in Buffer" in grid.header.cells
        if not columns and (is_ila or grid.width - bool(valid) not in (1, network.outputs)):
            names = ", ".join(grid.header.cells) if grid.header else f"{grid.width} columns"
            raise InputError(f"name the {network.outputs} output column(s) with --columns; it has {names}")
        flag = None if valid is None else _column(grid, valid)
        places = [_column(grid, name) for name in columns] or [n for n in range(grid.width) if n != flag]
        rows = [row for row in grid.rows if flag is None or _is_set(row, flag)]
        if not rows or len(places) not in (1, network.outputs) or len(rows) * len(places) % network.outputs:
            raise InputError(
                f"{len(rows)} rows of {len(places)} column(s) make no whole patterns of {network.outputs} outputs"
            )
        if radix or not declared:
            given = _RADIXES.get(radix or ("hex" if is_ila else ""))
            cells = [row.cells[n] for row in rows for n in places]
            radixes = [given or _guess_radix(cells, bits)] * grid.width
        else:
            radixes = re.findall(r"\w+", declared[1].upper())
        values = []
        for row in rows:
            for n in places:
                try:
                    values.append(_value(row.cells[n], radixes[n], bits))
                except (ValueError, LookupError):
                    how = radixes[n] if n < len(radixes) else "any declared radix"
                    raise InputError(
                        f"line {row.line}, column {n + 1}: {row.cells[n][:40]!r} is no raw integer in {how}"
                    ) from None
    return np.array(values).reshape(-1, network.outputs)
