"""What stuckat needs to know of an FPGA family. A new one is a subclass, and an entry in `boards.FAMILIES`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from stuckat.choices import Mode


class Resource(Mode):
    """What a cell is counted as."""

    LUT = "LUTs"
    FLIP_FLOP = "flip-flops"
    LOGIC_CELL = "logic cells"
    BLOCK_RAM = "block RAMs"
    DSP = "DSPs"


class Family(ABC):
    """Yosys maps a design to its cells, nextpnr places them, and a packer writes the bitstream."""

    name: ClassVar[str]
    devices: ClassVar[tuple[str, ...]]  # as nextpnr names them
    suffix: ClassVar[str]  # of a bitstream
    most_memory_bits: ClassVar[int]  # of its largest device
    cells: ClassVar[Mapping[str, Resource]]  # by how the names of Yosys's cell types begin
    sites: ClassVar[Mapping[str, Resource]]  # by nextpnr's names

    @abstractmethod
    def require(self) -> None:
        """Refuse if a program is missing."""

    @abstractmethod
    def mapping(self, device: str) -> str:
        """The Yosys command, without -top."""

    @abstractmethod
    def placer(self, device: str, package: str, pins: Mapping[str, str], folder: Path) -> list[str]:
        """Write the pins into `folder`, and return nextpnr with the options that name them and the part."""

    @property
    @abstractmethod
    def saving(self) -> list[str]:
        """nextpnr's options to save what `pack` reads."""

    @abstractmethod
    def pack(self, folder: Path) -> Path:
        """Make the bitstream of the design that was placed in `folder`."""
