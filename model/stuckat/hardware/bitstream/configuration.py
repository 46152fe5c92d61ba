"""The configuration bits of one design, from a bitstream or from IceStorm's text form of it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.files import scratch_folder
from stuckat.hardware.bitstream.database import ChipDatabase, Pad, Tile, load_database, sections
from stuckat.hardware.fpga.boards import BoardDescription
from stuckat.hardware.fpga.ice40 import Ice40
from stuckat.hardware.tools.process import require, run_tool

RAM_SHAPE = (256, 16)
_DIES = {"lp1k": "1k", "hx1k": "1k", "up3k": "5k", "up5k": "5k", "u1k": "u4k", "u2k": "u4k", "u4k": "u4k"}
BIT_NAME = re.compile(r"X(\d{1,3})/Y(\d{1,3})/B(\d{1,3})\[(\d{1,3})\]")


def board_database(board: BoardDescription) -> ChipDatabase:
    if not isinstance(board.family, Ice40):
        raise InputError(
            f"only an iCE40's bitstream can be read, and the {board.device} is an {board.family.name}"
        )
    return load_database(_DIES.get(board.device, "8k"))


def board_pads(board: BoardDescription) -> dict[str, Pad]:
    """By pin. The LP4K and the HX4K are an 8k's die with other packages."""
    suffix = ":4k" if board.device in ("lp4k", "hx4k") else ""
    return board_database(board).packages[board.package + suffix]


@dataclass(frozen=True, eq=False)
class Configuration:
    chip: ChipDatabase
    bits: Array  # by their numbers
    ram_contents: dict[Tile, Array]  # as bits `[row, column]`
    wire_names: dict[int, str]  # of nextpnr's nets; a bitstream has none

    def setting(self, tile: Tile, name: str) -> int:
        """With its first bit lowest."""
        return sum(int(self.bits[bit]) << n for n, bit in enumerate(self.chip.setting_bits(tile, name)))

    def bit_names(self, bits: Array) -> list[str]:
        """Such as `X12/Y5/B3[17]`: the tile, and then IceStorm's row and column."""
        places = np.column_stack(np.unravel_index(bits, self.chip.shape)).tolist()
        return ["X{}/Y{}/B{}[{}]".format(*place) for place in places]

    def bit_named(self, name: str) -> int:
        if match := BIT_NAME.fullmatch(name.strip()):
            x, y, row, column = place = tuple(map(int, match.groups()))
            kind = self.chip.tiles.get((x, y))
            if kind and row < self.chip.shape[2] and column < self.chip.columns[kind]:
                return int(np.ravel_multi_index(place, self.chip.shape))
        raise no_such_bit(name)


def no_such_bit(name: str) -> InputError:
    return InputError(f"this chip has no bit {name!r}; -o lists them, with names such as X12/Y5/B3[17]")


def parse_configuration(text: str) -> Configuration:
    """From an .asc file."""
    parts = list(sections(text))
    chip = load_database(next(head[1] for head, _ in parts if head[0] == "device"))
    bits = np.zeros(chip.shape, np.uint8)
    ram_contents = {}
    wire_names = {}
    for head, rows in parts:
        if head[0].endswith("_tile"):
            digits = np.array([np.frombuffer(row.encode(), np.uint8) for (row,) in rows])
            bits[int(head[1]), int(head[2]), :, : digits.shape[1]] = digits - ord("0")
        elif head[0] == "ram_data":
            octets = np.frombuffer(b"".join(bytes.fromhex(row)[::-1] for (row,) in rows), np.uint8)
            ram_contents[int(head[1]), int(head[2])] = np.unpackbits(octets, bitorder="little").reshape(
                RAM_SHAPE
            )
        elif head[0] == "sym":
            wire_names[int(head[1])] = head[2]
        elif head[0] == "extra_bit":
            raise CheckError("it sets a bit outside the tiles, which no design of stuckat's does")
    return Configuration(chip, bits.ravel(), ram_contents, wire_names)


def read_bitstream(path: Path, board: BoardDescription) -> Configuration:
    """Raises `CheckError` if the board's chip would not take it."""
    chip = board_database(board)
    require("icepack")
    with scratch_folder() as folder:
        (folder / "design.bin").write_bytes(path.read_bytes())
        try:
            run_tool(["icepack", "-u", "design.bin", "design.asc"], folder, timeout=600)
        except CheckError as error:
            raise CheckError(f"it is no sound iCE40 bitstream ({error})") from None
        configuration = parse_configuration((folder / "design.asc").read_text("latin-1"))
    if configuration.chip.device != chip.device:
        raise CheckError(
            f"it is for an iCE40 {configuration.chip.device}, and the board has the {board.device}"
        )
    return configuration
