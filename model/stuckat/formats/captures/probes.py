"""The columns of a capture file: a table, `.npy`, a transcript, or a CSV export of Vivado's ILA or Signal Tap."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats import arrays
from stuckat.formats.captures.words import WORD, Radix
from stuckat.formats.tables.delimited import Grid, read_grid
from stuckat.formats.tables.header import FirstRow, Syntax
from stuckat.formats.tables.lines import read_text

_SYNTAX = Syntax(WORD.fullmatch, "--capture-header", rows_are_alike=False)
_ILA_RADIX_ROW = re.compile(r"^.*\bRadix - .*$", re.MULTILINE)
_ILA_RADIXES = {
    "SIGNED": Radix.DEC,
    "UNSIGNED": Radix.UNSIGNED,
    "HEX": Radix.HEX,
    "OCTAL": Radix.OCT,
    "BINARY": Radix.BIN,
}
_SIGNAL_TAP_HEADER = re.compile(r'^[ "]*time unit\b', re.MULTILINE | re.IGNORECASE)
#: pandas' index has an empty name.
_BOOKKEEPING = re.compile(
    r"|Sample in (Buffer|Window)|TRIGGER|time unit\b.*|(remark|note|comment)s?", re.IGNORECASE
)
_HANDSHAKE = re.compile(r"(?!.*s_axis).*(valid|ready|vld|rdy)(\[0(:|\.\.)0\])?", re.IGNORECASE)
_FLAG = re.compile(r"(0[xb](?=.)|\d*'[bdh])?[-+]?(?P<digits>[0-9a-f]+?)[bh]?(\.0*(e\+?0+)?)?", re.IGNORECASE)
_SIMULATOR_MESSAGE = re.compile(
    r"\$(finish|stop|readmem[hb]|dump[a-z]+)\b|^(VCD|FST|LXT2?) (info|warning)|^(# )?(vsim |run -?all)"
    r"|^(xcelium|ncsim)>|^Time resolution is|^Chronologic VCS|^simulation (finished|stopped) @",
    re.MULTILINE,
)
_WAVEFORM_SUFFIXES = (".vcd", ".fst", ".ghw", ".lxt", ".lxt2", ".wdb", ".wlf", ".vpd", ".fsdb")
_ADVICE = "have the bench write the outputs to a file of their own, a row per pattern, as with $fdisplay"
_BIT_RANGE = r"\[(\d+)(?::|\.\.)(\d+)\]"


@dataclass(frozen=True)
class Probe:
    """A column. `name` is None without a header; `radix` is None unless the file says it."""

    name: str | None
    cells: list[str]
    radix: Radix | None = None

    @property
    def bus_bits(self) -> int | None:
        """The width in its name, as in `y[15:0]`."""
        match = re.search(f"{_BIT_RANGE}$", self.name or "")
        return abs(int(match[1]) - int(match[2])) + 1 if match else None


@dataclass(frozen=True)
class Probes:
    """All the columns. Where the file can be split in two ways, `options` would ask for this one."""

    columns: list[Probe]
    lines: list[int]
    from_analyzer: bool = False  # so plain digits are likely to be hexadecimal
    options: dict[str, object] = field(default_factory=dict)

    def describe(self) -> str:
        names = [probe.name for probe in self.columns if probe.name]
        return ", ".join(names) or f"columns 1 to {len(self.columns)}"

    def _matching(self, pattern: re.Pattern[str]) -> list[int]:
        return [n for n, probe in enumerate(self.columns) if pattern.fullmatch(probe.name or "")]

    @property
    def handshakes(self) -> list[int]:
        return self._matching(_HANDSHAKE)

    def find(self, wanted: str) -> int:
        """A column by its name, with or without the probe's path and bit range, or by its number from 1."""
        for pattern in (re.escape(wanted), rf"(.*[/|])?{re.escape(wanted)}({_BIT_RANGE})?"):
            matches = self._matching(re.compile(pattern, re.IGNORECASE))
            if len(matches) == 1:
                return matches[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return int(wanted) - 1
        raise InputError(f"no one column is called {wanted!r}; it has {self.describe()}")

    def cell_error(self, row: int, n: int, reason: str) -> InputError:
        cell = self.columns[n].cells[row]
        return InputError(f"line {self.lines[row]}, column {n + 1}: {cell[:40]!r} {reason}")

    def rows_with(self, flags: list[int]) -> list[int]:
        """The rows on which all these columns are set. Whether a flag is zero does not depend on its radix."""
        is_kept = np.ones(len(self.lines), np.bool_)
        for n in flags:
            cells = self.columns[n].cells
            is_set = {}
            for cell in dict.fromkeys(cells):
                flag = _FLAG.fullmatch(cell)
                if not flag and cell.lower() not in ("true", "false"):
                    raise self.cell_error(cells.index(cell), n, "is no valid flag, such as 0 or 1")
                is_set[cell] = bool(flag["digits"].strip("0")) if flag else cell.lower() == "true"
            is_kept &= np.array([is_set[cell] for cell in cells], np.bool_)
        return np.flatnonzero(is_kept).tolist()

    def value_columns(self, flags: list[int], outputs: int) -> list[int]:
        """All but the flags, the row numbers, the remarks and an analyzer's own columns."""
        bookkeeping = [n for n in self._matching(_BOOKKEEPING) if self.columns[n].name is not None]
        ignored = {*flags, *self.handshakes, *bookkeeping}
        columns = [n for n in range(len(self.columns)) if n not in ignored]
        rows = len(self.lines)
        if len(columns) in (2, outputs + 1) and len(columns) != outputs and rows > 2:
            row_numbers = [list(map(str, range(start, start + rows))) for start in (0, 1)]
            if self.columns[columns[0]].cells in row_numbers:
                del columns[0]
        if len(columns) not in (1, outputs):
            raise InputError(f"name the {outputs} output column(s) with --columns; it has {self.describe()}")

        # Names such as out2, out1, out0 give the order.
        numbered = {}
        for n in columns:
            if match := re.fullmatch(r"(\D+)(\d{1,9})(\D.*)?", self.columns[n].name or ""):
                numbered[match[1].lower(), int(match[2])] = n
        if len(numbered) == len(columns) and len({stem for stem, _ in numbered}) == 1:
            return [numbered[key] for key in sorted(numbered)]
        return columns


def _from_grid(grid: Grid) -> Probes:
    columns = [Probe(name, column.cells) for name, column in zip_longest(grid.names, grid.columns)]
    return Probes(columns, grid.lines)


def _from_ila(grid: Grid, radix_row: str) -> Probes:
    columns = _from_grid(grid).columns
    radix_names = re.findall(r"\w+", radix_row.replace("Radix - ", "").upper())
    for n, name in enumerate(radix_names[: len(columns)]):
        columns[n] = replace(columns[n], radix=_ILA_RADIXES.get(name))
    return Probes(columns, grid.lines, from_analyzer=True)


def _from_signal_tap(grid: Grid) -> Probes:
    """It exports each bit of a bus as a column, and rows of X where it stored no sample."""
    samples = zip(*(column.cells for column in grid.columns[1:]), strict=True)
    rows = [row for row, cells in enumerate(samples) if "".join(cells).upper().strip("XHB")]
    columns = [replace(probe, cells=[probe.cells[row] for row in rows]) for probe in _from_grid(grid).columns]
    buses: dict[str, dict[int, Probe]] = defaultdict(dict)
    for probe in columns:
        if match := re.fullmatch(r"(?P<bus>.*)\[(?P<bit>\d+)\]", probe.name or ""):
            buses[match["bus"]][int(match["bit"])] = probe
    for name, bits in buses.items():
        if len(bits) == max(bits) - min(bits) + 1:  # no bit is missing, so one column replaces them
            part_of_bus = re.compile(rf"{re.escape(name)}(\[\d+\]|{_BIT_RANGE})?")
            columns = [probe for probe in columns if not part_of_bus.fullmatch(probe.name or "")]
            words = map("".join, zip(*(bits[bit].cells for bit in sorted(bits, reverse=True)), strict=True))
            columns.append(Probe(f"{name}[{max(bits)}..{min(bits)}]", list(words), Radix.BIN))
    return Probes(columns, [grid.lines[row] for row in rows], from_analyzer=True)


def _from_array(values: Array) -> Probes:
    if values.dtype.kind not in "biuf" or not values.ndim or not values.size:
        raise InputError(f"a capture holds numbers; got {values.dtype} {list(values.shape)}")
    numbers = values.reshape(len(values), -1) + 0  # booleans become 0 and 1
    columns = [Probe(None, list(map(str, column))) for column in numbers.T.tolist()]
    return Probes(columns, list(range(1, len(values) + 1)))


def _table_in_transcript(text: str) -> str:
    """The one run of lines that hold only words, with any header. Blank lines before it keep the line numbers."""
    lines = [
        "" if _SIMULATOR_MESSAGE.search(line) else line.removeprefix("#")  # Questa marks every line
        for line in text.split("\n")
    ]
    cells = [re.findall(r"[^\s,;|]+", line) for line in lines]
    is_text = [not all(WORD.fullmatch(cell) or cell in "xzZ" for cell in row) for row in cells]
    rows = [n for n, row in enumerate(cells) if row and not is_text[n]]
    if not rows:
        raise InputError(f"it is a simulator's transcript, with no line of outputs alone; {_ADVICE}")
    first, last = rows[0], rows[-1]
    if any(is_text[first:last]):
        line = is_text.index(True, first) + 1
        raise InputError(
            f"it is a simulator's transcript, with other text among the rows at line {line}; {_ADVICE}"
        )
    if first > 0 and len(cells[first - 1]) == len(cells[first]):
        first -= 1  # a header
    return "\n" * first + "\n".join(lines[first : last + 1])


def _read_grid(text: str, header: int | None, is_log: bool) -> Grid:
    """The text is taken for a transcript if it has a simulator's messages, or is a log that makes no table."""
    if not _SIMULATOR_MESSAGE.search(text):
        try:
            return read_grid(text, header, _SYNTAX)
        except InputError:
            if not (is_log and text.strip()):
                raise
    table = _table_in_transcript(text)
    try:
        return read_grid(table, header, _SYNTAX)
    except InputError as error:
        raise InputError(f"it is a simulator's transcript, and {error}; {_ADVICE}") from None


def read_probes(path: Path, header: int | None) -> list[Probes]:
    """Two ways to split the file if its first row may be pandas' header 0, 1, 2, ...; otherwise one."""
    suffix = path.suffix.lower()
    if suffix in arrays.SUFFIXES:
        return [_from_array(arrays.load_arrays(path, "outputs")["outputs"])]
    if suffix in _WAVEFORM_SUFFIXES or "$enddefinitions" in (text := read_text(path)):
        raise InputError(f"stuckat does not read waveforms such as VCD; {_ADVICE}")
    text = text.replace("\N{MINUS SIGN}", "-")
    text = re.sub(r"//.*|^@0+\b", "", text, flags=re.MULTILINE)  # as $writememh leaves them
    radix_row = _ILA_RADIX_ROW.search(text)
    signal_tap_header = _SIGNAL_TAP_HEADER.search(text)
    if signal_tap_header and not header:
        header = text.count("\n", 0, signal_tap_header.start()) + 1
    grid = _read_grid(_ILA_RADIX_ROW.sub("", text), header, is_log=suffix == ".log")
    if signal_tap_header:
        return [_from_signal_tap(grid)]
    if radix_row or "Sample in Buffer" in grid.names:
        return [_from_ila(grid, radix_row.group() if radix_row else "")]
    if grid.first_row is FirstRow.COUNTING:
        return [
            replace(_from_grid(grid), options={_SYNTAX.header_option: 0}),
            replace(
                _from_grid(grid.with_first_row_as_header()), options={_SYNTAX.header_option: grid.lines[0]}
            ),
        ]
    return [_from_grid(grid)]
