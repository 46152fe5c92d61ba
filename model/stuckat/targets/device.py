"""The device under test: its sources, its streams, what can be seen of it, and how a fault gets in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.names import Fault
from stuckat.files import PathLike
from stuckat.golden.model import Run
from stuckat.rtl import commands, damage
from stuckat.rtl.beats import BEAT_SIGNALS, beat_fields, decode
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import render, top_ports, write_design
from stuckat.targets.script import Streams


class Device(ABC):
    """Any simulator runs any device, through a module `stuckat_dut` with the ports that the player connects."""

    writable: ClassVar[bool] = False  # it has `rewrite`

    @property
    def slots(self) -> int:
        """How many faults it holds at once among the weights, among the biases and among the nodes, if it has all."""
        return 0

    @property
    def all_sites(self) -> bool:
        """Whether it holds as many at every other site."""
        return False

    def inject(self, faults: Sequence[Fault]) -> tuple[list[int], list[int]]:
        """The words of `arm`, or others that also spoil its memories; and those that then restore the memories."""
        return self.arm(faults), []

    def rewrite(self, writes: Sequence[commands.Write]) -> list[int]:
        """The configuration words that change these registers."""
        if writes:
            raise InputError("this device's weights cannot be written")
        return []

    @property
    @abstractmethod
    def streams(self) -> Streams: ...

    @abstractmethod
    def write(self, folder: Path) -> list[Path]:
        """Put what it reads at run time into `folder`, and return its Verilog, `stuckat_dut` included."""

    @abstractmethod
    def words(self, x: Array) -> Array:
        """Encoded patterns as its input stream, `[word, 64-bit word]`."""

    @abstractmethod
    def arm(self, faults: Sequence[Fault]) -> list[int]:
        """The configuration words after which exactly these faults are present."""

    @abstractmethod
    def decode(self, patterns: int, beats: Array, traces: Array) -> Run:
        """Its results, from the records of one stream."""


@dataclass(frozen=True)
class OwnRtl(Device):
    """stuckat_top, from the library or from the folder `hdl`. Faults get in through its saboteurs."""

    layout: Layout
    hdl: PathLike | None = None
    writable: ClassVar[bool] = True

    @property
    def slots(self) -> int:
        return self.layout.slots

    @property
    def all_sites(self) -> bool:
        return self.layout.all_sites

    def inject(self, faults: Sequence[Fault]) -> tuple[list[int], list[int]]:
        stored, armed = damage.split(self.layout.design, faults, self.slots)
        if stored and not self.all_sites:
            raise InputError(
                f"these faults need {commands.slots_needed(self.layout.design, stored)} slots in one saboteur, and "
                f"the design has {self.slots}; export it with more --slots, or with --all-sites for any number"
            )
        writes = [
            (int(spoil), int(restore)) for spoil, restore in damage.raw_writes(self.layout.design, stored)
        ]
        return self.arm(armed) + [spoil for spoil, _ in writes], [restore for _, restore in writes]

    def rewrite(self, writes: Sequence[commands.Write]) -> list[int]:
        return [int(write.command(self.layout)) for write in writes]

    @property
    def streams(self) -> Streams:
        layout = self.layout
        return Streams(1, len(BEAT_SIGNALS), 2 * layout.copies, layout.network.outputs, layout.cycles)

    def write(self, folder: Path) -> list[Path]:
        layout, adapter = self.layout, folder / "stuckat_dut.v"
        adapter.write_text(
            render("stuckat_dut.v", layout=layout, ports=top_ports(layout), beat=beat_fields(layout))
        )
        return [*write_design(layout, folder, self.hdl), adapter]

    def words(self, x: Array) -> Array:
        return self.layout.network.input_format.word(x).reshape(-1, 1)

    def arm(self, faults: Sequence[Fault]) -> list[int]:
        return list(map(int, commands.arm(self.layout, faults)))

    def decode(self, patterns: int, beats: Array, traces: Array) -> Run:
        return decode(self.layout, patterns, beats, traces)
