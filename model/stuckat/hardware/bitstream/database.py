"""Project IceStorm's chip database: an iCE40's tiles, wires, switches and settings."""

import hashlib
import os
import pickle
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.cache import cache_folder, read_cached, write_cached
from stuckat.errors import MissingToolError
from stuckat.steps import step

Tile = tuple[int, int]
ROWS, COLUMNS = 16, 54  # of the largest tile's bits
SWITCH_BITS = 5  # at most
NO_WIRE = -1
_READING_SECONDS = 5.0  # nominal
_CACHE_FORMAT = 1  # to be raised with any change to what is read
_FOLDERS = ("fpga-icestorm/chipdb", "icebox", "icestorm/chipdb")  # Debian's, IceStorm's own and Homebrew's
_CELL_WIRE = re.compile(r"/|^carry_in_mux|^fabout|^glb_netwk|^slf_op_0")
_BIT_PLACES = {
    f"B{row}[{column}]": row * COLUMNS + column for row in range(ROWS) for column in range(COLUMNS)
}


class Pad(NamedTuple):
    x: int
    y: int
    half: int  # of its tile


class Switches(NamedTuple):
    """Arrays with a row for each switch."""

    wire: Array  # that it drives
    bits: Array  # the lowest of its code first, and then -1
    sources: Array  # by code; NO_WIRE where it is off


@dataclass
class ChipDatabase:
    """A bit's number is its flat position in an array `[x, y, row, column]`."""

    device: str
    width: int = 0
    height: int = 0
    wire_count: int = 0
    tiles: dict[Tile, str] = field(default_factory=dict)  # their kinds, such as `logic` and `ramb`
    columns: dict[str, int] = field(default_factory=dict)  # by kind of tile
    settings: dict[str, dict[str, list[int]]] = field(
        default_factory=dict
    )  # bits within a kind of tile, by name
    wires: dict[tuple[int, int, str], int] = field(default_factory=dict)  # only those at cells
    packages: dict[str, dict[str, Pad]] = field(default_factory=dict)
    pad_controls: dict[Pad, Pad] = field(default_factory=dict)  # where a pad's input enable and pull-up are
    global_links: list[tuple[int, int]] = field(
        default_factory=list
    )  # wires that always drive a global network
    hard_cells: list[tuple[str, dict[str, list[str]]]] = field(default_factory=list)  # with each part's place
    switches: Switches = field(init=False)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.width, self.height, ROWS, COLUMNS

    @property
    def bit_count(self) -> int:
        """Those in its tiles."""
        return sum(ROWS * self.columns[kind] for kind in self.tiles.values())

    def first_bit(self, tile: Tile) -> int:
        return (tile[0] * self.height + tile[1]) * ROWS * COLUMNS

    def setting_bits(self, tile: Tile, name: str) -> list[int]:
        """There are none if the tile has no such setting."""
        return [self.first_bit(tile) + bit for bit in self.settings[self.tiles[tile]].get(name, ())]

    def hard_cell_bit(self, place: list[str], group: str) -> int:
        x, y, name = place
        return self.setting_bits((int(x), int(y)), f"{group}.{name}")[0]


def sections(text: str) -> Iterator[tuple[list[str], list[list[str]]]]:
    """IceStorm's files are sections: the words of a line that begins with a dot, and those of the lines below it."""
    for section in re.split(r"^\.", text, flags=re.MULTILINE)[1:]:
        head, *rows = [line.split() for line in section.splitlines() if line]
        yield head, rows


class _Reader:
    def __init__(self, device: str) -> None:
        self.chip = ChipDatabase(device)
        self._lists: dict[str, list[list[int]]] = {}
        self._switches: list[tuple[Tile, int, list[int], dict[int, int]]] = []

    def read(self, head: list[str], rows: list[list[str]]) -> None:
        chip, name = self.chip, head[0]
        if name in ("buffer", "routing"):
            x, y, wire = map(int, head[1:4])
            bits = [chip.first_bit((x, y)) + _BIT_PLACES[bit] for bit in head[4:]]
            self._switches.append(
                ((x, y), wire, bits, {int(code[::-1], 2): int(source) for code, source in rows})
            )
        elif name == "net":
            chip.wires |= {
                (int(x), int(y), alias): int(head[1]) for x, y, alias in rows if _CELL_WIRE.search(alias)
            }
        elif name == "device":
            chip.width, chip.height, chip.wire_count = map(int, head[2:])
        elif name.endswith("_tile"):
            chip.tiles[int(head[1]), int(head[2])] = name.removesuffix("_tile")
        elif name.endswith("_tile_bits"):
            kind = name.removesuffix("_tile_bits")
            chip.columns[kind] = int(head[1])
            chip.settings[kind] = {setting: [_BIT_PLACES[bit] for bit in bits] for setting, *bits in rows}
        elif name == "pins":
            chip.packages[head[1]] = {pin: Pad(*map(int, pad)) for pin, *pad in rows}
        elif name == "extra_cell":
            chip.hard_cells.append((head[-1], {part: place for part, *place in rows}))
        elif name in ("ieren", "gbufin", "colbuf"):
            self._lists[name] = [list(map(int, row)) for row in rows]

    def _add_column_buffers(self) -> None:
        """A global network reaches a tile through a buffer with one bit, which gets a switch and a wire here."""
        chip = self.chip
        names = {wire: name for (_, _, name), wire in chip.wires.items() if name.startswith("glb_netwk")}
        buffer_tiles = {(x, y): (buffer_x, buffer_y) for buffer_x, buffer_y, x, y in self._lists["colbuf"]}
        buffered: dict[tuple[Tile | None, int], int] = {}
        buffers = []
        for tile in sorted(set(buffer_tiles.values()) & chip.tiles.keys()):
            for wire, name in names.items():
                if bits := chip.setting_bits(tile, f"ColBufCtrl.{name}"):
                    buffered[tile, wire] = chip.wire_count
                    buffers.append((tile, chip.wire_count, bits, {1: wire}))
                    chip.wire_count += 1
        for tile, _, _, sources in self._switches:
            for code, wire in sources.items():
                sources[code] = buffered.get((buffer_tiles.get(tile), wire), wire)
        self._switches += buffers

    def finished(self) -> ChipDatabase:
        chip = self.chip
        chip.pad_controls = {Pad(*row[:3]): Pad(*row[3:]) for row in self._lists["ieren"]}
        for x, y, network in self._lists["gbufin"]:
            chip.global_links.append((chip.wires[x, y, "fabout"], chip.wires[x, y, f"glb_netwk_{network}"]))
        self._add_column_buffers()
        count = len(self._switches)
        chip.switches = Switches(
            np.array([wire for _, wire, _, _ in self._switches], np.int32),
            np.full((count, SWITCH_BITS), -1, np.int32),
            np.full((count, 1 << SWITCH_BITS), NO_WIRE, np.int32),
        )
        for n, (_, _, bits, sources) in enumerate(self._switches):
            chip.switches.bits[n, : len(bits)] = bits
            chip.switches.sources[n, list(sources)] = list(sources.values())
        return chip


def database_path(device: str) -> Path:
    """In $STUCKAT_CHIPDB, or where icepack was installed."""
    icepack = Path(shutil.which("icepack") or "/usr/bin/icepack")
    folders = [
        path.parents[1] / "share" / folder for path in (icepack, icepack.resolve()) for folder in _FOLDERS
    ]
    if chosen := os.environ.get("STUCKAT_CHIPDB"):
        folders = [Path(chosen)]
    for folder in folders:
        if (path := folder / f"chipdb-{device}.txt").is_file():
            return path
    raise MissingToolError(
        f"IceStorm's chipdb-{device}.txt was not found; on Debian or Ubuntu: apt install fpga-icestorm-chipdb. "
        "STUCKAT_CHIPDB may name its folder"
    )


@cache
def _load(path: Path, device: str) -> ChipDatabase:
    identity = repr((_CACHE_FORMAT, path, path.stat().st_size, path.stat().st_mtime))
    cache_path = cache_folder("chipdb") / f"{device}-{hashlib.sha256(identity.encode()).hexdigest()[:24]}"
    if cached := read_cached(cache_path):
        chip: ChipDatabase = pickle.loads(cached)
        return chip
    reader = _Reader(device)
    with step("reading the chip database, which later runs will not need to", _READING_SECONDS):
        for head, rows in sections(path.read_text()):
            reader.read(head, rows)
    chip = reader.finished()
    write_cached(cache_path, pickle.dumps(chip))
    return chip


def load_database(device: str) -> ChipDatabase:
    """`device` is IceStorm's name of the die, such as `5k`."""
    return _load(database_path(device), device)
