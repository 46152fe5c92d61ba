"""The device under test: its sources, its streams, what can be seen of it, and how a fault gets in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.faults.lists import Filter
from stuckat.faults.names import listed
from stuckat.files import PathLike
from stuckat.hardware.simulation.script import Played, Script, Streams
from stuckat.hardware.tools.assertions import has_assertions
from stuckat.hardware.tools.build import Build
from stuckat.rtl import commands, damage
from stuckat.rtl.beats import BEAT_SIGNALS, beat_fields, check_alarm, decode
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import configured_top, own_files, render, top_ports, write_design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run
from stuckat.spec.sites.catalog import WEIGHT
from stuckat.spec.sites.site import Site

#: Plays a script on the device at hand.
Player = Callable[[Script], list[Played]]


@dataclass(frozen=True)
class Top:
    """A design with nothing round it, as a cocotb test drives it. `subject` is what the pieces are told of it."""

    name: str
    write: Callable[[Path], Build]
    subject: tuple[Any, ...]
    parameters: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_sources(cls, name: str, write: Callable[[Path], list[Path]], layout: Layout) -> "Top":
        return cls(name, lambda folder: Build(write(folder), folder), (layout,))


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

    @property
    def resettable(self) -> bool:
        return True

    @property
    def takes_faults(self) -> bool:
        return True

    @property
    def top(self) -> Top | None:
        """None if the cocotb pieces cannot drive it."""
        return None

    @property
    def held_sites(self) -> list[tuple[int, Site]]:
        """Without saboteurs: each layer's weights and biases that can still hold a fault."""
        return []

    @property
    def waking_cycles(self) -> float:
        """Of one inference: those in which the cocotb pieces have work to do."""
        return self.streams.cycles_per_pattern

    @property
    def has_assertions(self) -> bool:
        return False

    @property
    def remembers_faults(self) -> bool:
        """Whether it may go on reporting a fault that is gone, so that the next run needs a reset."""
        return self.has_assertions

    @property
    def work(self) -> tuple[float, float]:
        """Of one inference, nominally: its cycles, and its products."""
        return self.streams.cycles_per_pattern, 0

    @property
    def notes(self) -> list[str]:
        """What a verdict on it must add."""
        return []

    @property
    def advice(self) -> str:
        """A clause for the message of a run that broke the streams' rules."""
        return ""

    @property
    def lacks(self) -> list[str]:
        """The counts of a drill that have no meaning for it."""
        return ["held_words"]

    def reach(self, keep: Filter) -> Filter:
        """Narrowed to the places at which it takes faults."""
        return keep

    def start(self, script: Script) -> None:
        script.reset()

    def examine(self, play: Player) -> None:  # noqa: B027
        """Before any fault: raise `CheckError` if it does not hold the network."""

    def timed(self, play: Player) -> "Device":
        """With the true `cycles_per_pattern`, where those were not known."""
        return self

    def confirm(self, faults: Sequence[Fault], beats: Array) -> None:  # noqa: B027
        """Raise `CheckError` if a stream's beats show that these faults were not in place."""

    def observed(self, patterns: int, faults: Sequence[Fault], played: Played) -> Run:
        """The results of one stream, which ran under these faults."""
        self.confirm(faults, played.beats)
        try:
            run = self.decode(patterns, played.beats, played.traces)
        except CheckError as error:
            raise CheckError(f"{error} (with {listed(faults)})") from None
        if not self.has_assertions:
            return run
        return replace(run, failed_assertions=(played.assertion,) if played.assertion else ())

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
    def write(self, folder: Path) -> Build:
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

    @property
    def takes_faults(self) -> bool:
        return self.slots > 0

    @property
    def top(self) -> Top:
        return Top.of_sources("stuckat_top", partial(write_design, self.layout, hdl=self.hdl), self.layout)

    @property
    def waking_cycles(self) -> float:
        network = self.layout.network
        return network.inputs + network.first_unit[-1] + 8 * (network.outputs + len(network.layers))

    @cached_property
    def has_assertions(self) -> bool:
        return self.hdl is not None and has_assertions(path.read_bytes() for path in own_files(self.hdl))

    @property
    def remembers_faults(self) -> bool:
        return self.has_assertions or self.layout.design.redundancy.self_check

    @property
    def work(self) -> tuple[float, float]:
        """In cycles of one plain copy. Each kind of weight word adds a decoder."""
        layout = self.layout
        words = {
            (n.weight_format.bits, WEIGHT.bits(layout.design, k)) for k, n in enumerate(layout.network.layers)
        }
        decoders = sum(2.0 if stored > bits else 0.4 * (len(words) > 1) for bits, stored in words)
        cycles = layout.copies * layout.cycles * (1 + decoders)
        return cycles, cycles * layout.lanes

    @property
    def notes(self) -> list[str]:
        if not configured_top(self.hdl):
            return []
        bare = "" if self.slots else " They have no saboteurs, so no fault was tried through them."
        return [f"It ran the top and the memory images in {self.hdl} as they are.{bare}"]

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
        return Streams(1, len(BEAT_SIGNALS) + 1, 2 * layout.copies, layout.network.outputs, layout.cycles)

    def write(self, folder: Path) -> Build:
        layout, adapter = self.layout, folder / "stuckat_dut.v"
        adapter.write_text(
            render("stuckat_dut.v", layout=layout, ports=top_ports(layout), beat=beat_fields(layout))
        )
        return Build([*write_design(layout, folder, self.hdl), adapter], folder)

    def words(self, x: Array) -> Array:
        return self.layout.network.input_format.word(x).reshape(-1, 1)

    def arm(self, faults: Sequence[Fault]) -> list[int]:
        return list(map(int, commands.arm(self.layout, faults)))

    def decode(self, patterns: int, beats: Array, traces: Array) -> Run:
        run = decode(self.layout, patterns, beats[:, :-1], traces)
        check_alarm(run, beats[:, -1])
        return run
