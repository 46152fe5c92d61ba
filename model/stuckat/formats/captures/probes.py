"""The columns of a capture file: a table, `.npy`, a transcript, or a CSV export of Vivado's ILA or Signal Tap."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from stuckat.errors import InputError
from stuckat.formats import arrays
from stuckat.formats.captures.words import WORD, Radix
from stuckat.formats.tables.delimited import Grid, read_grid
from stuckat.formats.tables.header import FirstRow, Syntax
from stuckat.formats.tables.lines import read_text

_SYNTAX = Syntax(WORD.fullmatch, "--capture-header", measured=False)
_ILA_RADIXES = re.compile(r"^.*\bRadix - .*$", re.MULTILINE)
_ILA_NAMES = {
    "SIGNED": Radix.DEC,
    "UNSIGNED": Radix.UNSIGNED,
    "HEX": Radix.HEX,
    "OCTAL": Radix.OCT,
    "BINARY": Radix.BIN,
}
_SIGNAL_TAP_HEADER = re.compile(r'^[ "]*time unit\b', re.MULTILINE | re.IGNORECASE)
_BOOKKEEPING = re.compile(
    r"|Sample in (Buffer|Window)|TRIGGER|time unit\b.*|(remark|note|comment)s?", re.IGNORECASE
)
_SIMULATOR_MESSAGE = re.compile(
    r"\$(finish|stop|readmem[hb]|dump[a-z]+)\b|^(VCD|FST|LXT2?) (info|warning)|^(# )?(vsim |run -?all)"
    r"|^(xcelium|ncsim)>|^Time resolution is|^Chronologic VCS|^simulation (finished|stopped) @",
    re.MULTILINE,
)
_WAVEFORMS = (".vcd", ".fst", ".ghw", ".lxt", ".lxt2", ".wdb", ".wlf", ".vpd", ".fsdb")
_WRITE_ROWS = "have the bench write the outputs to a file of their own, a row per pattern, as with $fdisplay"
_RANGE = r"\[(\d+)(?::|\.\.)(\d+)\]"


@dataclass(frozen=True)
class Probe:
    """A column. `name` is None without a header; `radix` is None unless the file says it."""

    name: str | None
    cells: list[str]
    radix: Radix | None = None

    @property
    def bus(self) -> int | None:
        """The width in its name, as in `y[15:0]`."""
        found = re.search(f"{_RANGE}$", self.name or "")
        return abs(int(found[1]) - int(found[2])) + 1 if found else None

    @property
    def is_bookkeeping(self) -> bool:
        """An analyzer's own column, pandas' index, or remarks."""
        return self.name is not None and bool(_BOOKKEEPING.fullmatch(self.name))


@dataclass(frozen=True)
class Probes:
    """`options` are those that would ask for this way of splitting the file, where there are two."""

    columns: list[Probe]
    lines: list[int]
    holds_words: bool = False  # digits may be a word's unsigned bits, as an analyzer shows them
    options: dict[str, object] = field(default_factory=dict)

    def describe(self) -> str:
        return (
            ", ".join(filter(None, (probe.name for probe in self.columns)))
            or f"columns 1 to {len(self.columns)}"
        )

    def find(self, wanted: str) -> int:
        """By its name, with or without the probe's path and bit range, or by its number from 1."""
        for pattern in (re.escape(wanted), rf"(.*[/|])?{re.escape(wanted)}({_RANGE})?"):
            found = [
                n for n, p in enumerate(self.columns) if re.fullmatch(pattern, p.name or "", re.IGNORECASE)
            ]
            if len(found) == 1:
                return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return int(wanted) - 1
        raise InputError(f"no one column is called {wanted!r}; it has {self.describe()}")


def _of_grid(grid: Grid) -> Probes:
    names: list[str | None] = [*grid.names] or [None] * len(grid.columns)
    return Probes(
        [Probe(name, column.cells) for name, column in zip(names, grid.columns, strict=True)], grid.lines
    )


def _ila(probes: Probes, declared: str | None) -> Probes:
    radixes = [_ILA_NAMES.get(name) for name in re.findall(r"\w+", (declared or "").upper())]
    radixes += [None] * len(probes.columns)
    columns = [replace(probe, radix=radix) for probe, radix in zip(probes.columns, radixes, strict=False)]
    return replace(probes, columns=columns, holds_words=True)


def _signal_tap(probes: Probes) -> Probes:
    """It exports each bit of a bus as a column, and rows of X where it stored no sample."""
    signals = zip(*(probe.cells for probe in probes.columns[1:]), strict=True)
    rows = [n for n, cells in enumerate(signals) if "".join(cells).upper().strip("XHB")]
    columns = [replace(probe, cells=[probe.cells[n] for n in rows]) for probe in probes.columns]
    buses: dict[str, dict[int, Probe]] = defaultdict(dict)
    for probe in columns:
        if bit := re.fullmatch(r"(.*)\[(\d+)\]", probe.name or ""):
            buses[bit[1]][int(bit[2])] = probe
    for name, bits in buses.items():
        if len(bits) == max(bits) - min(bits) + 1:
            columns = [
                p for p in columns if not re.fullmatch(rf"{re.escape(name)}(\[\d+\]|{_RANGE})?", p.name or "")
            ]
            words = map("".join, zip(*(bits[n].cells for n in sorted(bits, reverse=True)), strict=True))
            columns.append(Probe(f"{name}[{max(bits)}..{min(bits)}]", list(words), Radix.BIN))
    return Probes(columns, [probes.lines[n] for n in rows], holds_words=True)


def _of_array(path: Path) -> Probes:
    values = arrays.load_arrays(path, "outputs")["outputs"]
    if values.dtype.kind not in "biuf" or not values.ndim or not values.size:
        raise InputError(f"a capture holds numbers; got {values.dtype} {list(values.shape)}")
    columns = (values.reshape(len(values), -1) + 0).T.tolist()
    probes = [Probe(None, list(map(str, column))) for column in columns]
    return Probes(probes, list(range(1, len(values) + 1)))


def _rows_of_transcript(text: str) -> str:
    """The one run of lines that hold only words, with any header. The others are left blank, to keep the count."""
    lines = [
        "" if _SIMULATOR_MESSAGE.search(line) else line.removeprefix("#")  # Questa marks every line
        for line in text.split("\n")
    ]
    cells = {n: found for n, line in enumerate(lines) if (found := re.findall(r"[^\s,;|]+", line))}
    rows = [n for n in cells if all(WORD.fullmatch(cell) or cell in "xzZ" for cell in cells[n])]
    if not rows:
        raise InputError(f"it is a simulator's transcript, with no line of outputs alone; {_WRITE_ROWS}")
    first, last = rows[0], rows[-1]
    if strays := [n for n in cells.keys() - rows if first < n < last]:
        raise InputError(
            f"it is a simulator's transcript, with other text among the rows at line {min(strays) + 1}; {_WRITE_ROWS}"
        )
    has_header = len(cells.get(first - 1, ())) == len(cells[first])
    start = first - has_header
    return "\n" * start + "\n".join(lines[start : last + 1])


def _grid(text: str, header: int | None, is_log: bool) -> Grid:
    """A transcript has a simulator's messages in it, or is a log that makes no table as it stands."""
    if not _SIMULATOR_MESSAGE.search(text):
        try:
            return read_grid(text, header, _SYNTAX)
        except InputError:
            if not (is_log and text.strip()):
                raise
    rows = _rows_of_transcript(text)
    try:
        return read_grid(rows, header, _SYNTAX)
    except InputError as error:
        raise InputError(f"it is a simulator's transcript, and {error}; {_WRITE_ROWS}") from None


def read_probes(path: Path, header: int | None) -> list[Probes]:
    """Two ways to split the file if its first row may be pandas' header 0, 1, 2, ...; otherwise one."""
    if path.suffix.lower() in arrays.SUFFIXES:
        return [_of_array(path)]
    if path.suffix.lower() in _WAVEFORMS or "$enddefinitions" in (text := read_text(path)):
        raise InputError(f"stuckat does not read waveforms such as VCD; {_WRITE_ROWS}")
    text = text.replace("\N{MINUS SIGN}", "-")
    text = re.sub(r"//.*|^@0+\b", "", text, flags=re.MULTILINE)  # as $writememh leaves them
    declared = _ILA_RADIXES.search(text)
    if signal_tap := _SIGNAL_TAP_HEADER.search(text):
        header = header or text.count("\n", 0, signal_tap.start()) + 1
    grid = _grid(_ILA_RADIXES.sub("", text), header, is_log=path.suffix.lower() == ".log")
    if signal_tap:
        return [_signal_tap(_of_grid(grid))]
    if declared or "Sample in Buffer" in grid.names:
        return [_ila(_of_grid(grid), declared[0].replace("Radix - ", "") if declared else None)]
    if grid.first is FirstRow.COUNTS:
        ways = ((grid, 0), (grid.under_its_first_row(), grid.lines[0]))
        return [replace(_of_grid(way), options={_SYNTAX.option: line}) for way, line in ways]
    return [_of_grid(grid)]
