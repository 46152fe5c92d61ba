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
    max_memory_bits: ClassVar[int]  # of its largest device
    cell_prefixes: ClassVar[Mapping[str, Resource]]  # how the names of Yosys's cell types begin
    nextpnr_cells: ClassVar[Mapping[str, Resource]]  # as its report of usage names them
    save_options: ClassVar[tuple[str, ...]]  # with which nextpnr saves what `pack` reads

    @abstractmethod
    def require_tools(self) -> None:
        """Refuse if a program is missing."""

    @abstractmethod
    def synth_command(self, device: str) -> str:
        """The Yosys commands. The last one is still to be given its -top."""

    @abstractmethod
    def nextpnr(self, device: str, package: str, pins: Mapping[str, str], folder: Path) -> list[str]:
        """Write the pins into `folder`, and return nextpnr with the options that name them and the part."""

    @abstractmethod
    def pack(self, folder: Path) -> Path:
        """Make the bitstream of the design that was placed in `folder`."""
