"""A chip's cells and ports, as they are found in a configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stuckat.hardware.bitstream.database import Pad, Tile

#: Among the 20 bits of a logic cell: those of its table's rows, and its four settings.
TABLE_BITS = (4, 14, 15, 5, 6, 16, 17, 7, 3, 13, 12, 2, 1, 11, 10, 0)
HAS_CARRY, HAS_FLOP, SETS, IS_ASYNCHRONOUS = 8, 9, 18, 19
CELLS_PER_TILE = 8


class Stub(NamedTuple):
    """A logic cell whose LUT stands for a port, where the package has no pin left."""

    x: int
    y: int
    cell: int


class ChipPorts(NamedTuple):
    """Where each bit of each port is. An input that nothing reads is None, and an output may be a constant."""

    clock: Pad | None
    inputs: Mapping[str, Sequence[Pad | Stub | None]]
    outputs: Mapping[str, Sequence[Pad | Stub | int]]

    @property
    def sites(self) -> dict[Pad | Stub, str]:
        """The port at each."""
        sites: dict[Pad | Stub, str] = {self.clock: "clk"} if self.clock else {}
        for port, bits in (*self.inputs.items(), *self.outputs.items()):
            sites |= {site: port for site in bits if isinstance(site, tuple)}
        return sites

    @property
    def pads(self) -> dict[Pad, str]:
        return {site: port for site, port in self.sites.items() if isinstance(site, Pad)}


class Read(NamedTuple):
    """A pin takes the net on a wire, unless it `is_ignored` by its LUT's table."""

    wire: int
    is_clock: bool = False
    is_ignored: bool = False


class Flop(NamedTuple):
    """Each gate is known by its output net, as every cell is here."""

    q: int  # as the cell shows it
    holder: int  # a MUX that takes the new value when it is enabled
    setter: int  # a MUX that gives the set or reset value
    inverted_reset: int


@dataclass(frozen=True)
class LogicCell:
    """If it uses no flip-flop though its tile has a clock, it has a spare one."""

    tile: Tile
    number: int
    name: str
    bits: int
    lut: int
    flop: Flop | None

    def has(self, setting: int) -> bool:
        return bool(self.bits >> setting & 1)

    @property
    def output(self) -> int:
        """A flip-flop with no clock stays 0."""
        if self.has(HAS_FLOP):
            return self.flop.q if self.flop else 0
        return self.lut


class HardCell(NamedTuple):
    kind: str  # RAM or DSP
    tile: Tile
    name: str
    outputs: dict[tuple[int, int, str], int]  # its wires, by their places
    setting_bits: list[int]
