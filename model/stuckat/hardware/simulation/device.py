"""What a simulator needs to know of a device: its Verilog, its streams, and how a fault gets in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.faults.lists import Filter
from stuckat.faults.names import describe_faults
from stuckat.files import PathLike
from stuckat.hardware.simulation.script import Script, StreamShape, TransferResult
from stuckat.hardware.tools.assertions import has_assertions
from stuckat.hardware.tools.build import Build
from stuckat.rtl import commands, damage
from stuckat.rtl.beats import BEAT_SIGNALS, beat_fields, check_alarm, decode
from stuckat.rtl.exported import changed_images
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import (
    configured_top,
    is_edited,
    module_files,
    own_files,
    render,
    top_ports,
    write_design,
)
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run
from stuckat.spec.sites.catalog import WEIGHT
from stuckat.spec.sites.site import Site

PlayScript = Callable[[Script], list[TransferResult]]


class Workload(NamedTuple):
    """The nominal size of one inference, from which a simulator estimates its time."""

    cycles: float
    products: float


@dataclass(frozen=True)
class CocotbTop:
    """A design without the player's adapter, for a cocotb test to drive."""

    name: str
    write: Callable[[Path], Build]
    subject: tuple[Any, ...]  # the arguments that describe it to a `Driver` or a `Monitor`
    parameters: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_sources(cls, name: str, write: Callable[[Path], list[Path]], layout: Layout) -> "CocotbTop":
        return cls(name, lambda folder: Build(write(folder), folder), (layout,))


class Device(ABC):
    """Any simulator runs any device, through a module `stuckat_dut` with the ports that the player connects."""

    writable: ClassVar[bool] = False  # whether `rewrite` works
    can_be_drilled: ClassVar[bool] = True

    @property
    @abstractmethod
    def streams(self) -> StreamShape: ...

    @abstractmethod
    def write(self, folder: Path) -> Build:
        """Put the files that it reads at run time into `folder`, and return its Verilog with `stuckat_dut`."""

    @abstractmethod
    def words(self, x: Array) -> Array:
        """Encoded patterns as its input stream, `[beat, 64-bit word]`."""

    @abstractmethod
    def arm(self, faults: Sequence[Fault]) -> list[int]:
        """The configuration commands after which exactly these faults are present."""

    @abstractmethod
    def decode(self, patterns: int, beats: Array, traces: Array) -> Run:
        """Its results, from the records of one stream."""

    # The rest has defaults. First, what the device can do.

    @property
    def slots(self) -> int:
        """How many faults its saboteurs hold at once in each of the weights, the biases and the nodes."""
        return 0

    @property
    def all_sites(self) -> bool:
        """Whether every other site has as many slots."""
        return False

    @property
    def resettable(self) -> bool:
        return True

    @property
    def takes_faults(self) -> bool:
        return True

    @property
    def top(self) -> CocotbTop | None:
        """None if the cocotb pieces cannot drive it."""
        return None

    @property
    def mapped_sites(self) -> list[tuple[int, Site]]:
        """The layers and sites whose registers take a fault directly, without a saboteur."""
        return []

    @property
    def has_assertions(self) -> bool:
        return False

    @property
    def remembers_faults(self) -> bool:
        """Whether it may go on reporting a fault that is gone, so that the next run needs a reset."""
        return self.has_assertions

    @property
    def is_protected(self) -> bool:
        """Whether it has a protection of its own, which the model lacks."""
        return False

    @property
    def may_fetch_ahead(self) -> bool:
        """Whether the first pattern after a change of faults may still use the words from before."""
        return False

    def with_each_place(self, faults: Sequence[Fault]) -> list["Device"]:
        """The same device once for each place that these faults' word has, so that it puts them there."""
        return [self]

    def narrow_filter(self, keep: Filter) -> Filter:
        """Leave out the layers and parts that cannot take a fault."""
        return keep

    @property
    def workload(self) -> Workload:
        return Workload(self.streams.cycles_per_pattern, products=0)

    @property
    def cocotb_cycles(self) -> float:
        """The cycles of one inference in which the cocotb pieces have work to do."""
        return self.streams.cycles_per_pattern

    @property
    def driver_seconds(self) -> float:
        """The nominal time of one inference in a cocotb driver of its own."""
        return 0.0

    # What reports say of it.

    @property
    def caveats(self) -> list[str]:
        """Sentences that must go with a verdict on it."""
        return []

    @property
    def details(self) -> list[str]:
        return []

    @property
    def stream_error_hint(self) -> str:
        """A clause that ends the message when it breaks a rule of its streams."""
        return ""

    @property
    def inapplicable_counts(self) -> list[str]:
        """The counts of a drill that have no meaning for it."""
        return ["held_words"]

    # The steps of a run.

    def check_registers(self, play: PlayScript) -> None:  # noqa: B027
        """Before any fault, raise `CheckError` if it does not hold the network's weights and biases."""

    def with_measured_cycles(self, play: PlayScript) -> "Device":
        """The same device with its true `cycles_per_pattern`, if that was only an estimate."""
        return self

    def start(self, script: Script) -> None:
        script.reset()

    def inject(self, faults: Sequence[Fault]) -> tuple[list[int], list[int]]:
        """The commands to send before a stream and after it. Unlike `arm`, they may overwrite and restore memories."""
        return self.arm(faults), []

    def rewrite(self, writes: Sequence[commands.Write]) -> list[int]:
        """The configuration commands that change these registers."""
        if writes:
            raise InputError("this device's weights cannot be written")
        return []

    def check_faults_landed(self, faults: Sequence[Fault], beats: Array) -> None:  # noqa: B027
        """Raise `CheckError` if a stream's beats show that these faults were not in place."""

    def check_unread_words(self) -> None:  # noqa: B027
        """After runs that all agreed with the model, raise `CheckError` if it still holds a wrong word."""

    def observed_run(self, patterns: int, faults: Sequence[Fault], stream: TransferResult) -> Run:
        """Check and decode a stream that ran under these faults."""
        self.check_faults_landed(faults, stream.beats)
        try:
            run = self.decode(patterns, stream.beats, stream.traces)
        except CheckError as error:
            raise CheckError(f"{error} (with {describe_faults(faults)})") from None
        if not self.has_assertions:
            return run
        return replace(run, failed_assertions=(stream.assertion,) if stream.assertion else ())


@dataclass(frozen=True)
class StuckatRtl(Device):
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
    def top(self) -> CocotbTop:
        return CocotbTop.of_sources(
            "stuckat_top", partial(write_design, self.layout, hdl=self.hdl), self.layout
        )

    @property
    def cocotb_cycles(self) -> float:
        network = self.layout.network
        return network.inputs + network.first_unit[-1] + 8 * (network.outputs + len(network.layers))

    @cached_property
    def has_assertions(self) -> bool:
        return self.hdl is not None and has_assertions(path.read_bytes() for path in own_files(self.hdl))

    @property
    def remembers_faults(self) -> bool:
        return self.has_assertions or self.layout.design.redundancy.self_check

    @property
    def workload(self) -> Workload:
        """In cycles of one unprotected copy. Each kind of weight word adds the cost of its decoder."""
        layout = self.layout
        word_kinds = {
            (layer.weight_format.bits, WEIGHT.bits(layout.design, k))
            for k, layer in enumerate(layout.network.layers)
        }
        uncoded_cost = 0.4 if len(word_kinds) > 1 else 0.0
        decoders = sum(2.0 if stored_bits > bits else uncoded_cost for bits, stored_bits in word_kinds)
        cycles = layout.copies * layout.cycles * (1 + decoders)
        return Workload(cycles, products=cycles * layout.lanes)

    @property
    def caveats(self) -> list[str]:
        if not configured_top(self.hdl):
            return []
        caveat = "" if self.slots else " They have no saboteurs, so no fault was tried through them."
        if changed := changed_images(self.layout, self.hdl):
            caveat += f" Not the network's own, and checked only where a run read them: {', '.join(changed)}."
        return [f"It ran the top and the memory images in {self.hdl} as they are.{caveat}"]

    def check_unread_words(self) -> None:
        """Edited Verilog may lay its memories out otherwise, so then `caveats` only names the images."""
        changed = changed_images(self.layout, self.hdl)
        if changed and self.hdl and not any(map(is_edited, module_files(self.hdl))):
            raise CheckError(
                f"{changed[0]} in {self.hdl} holds other words than the network, although no pattern showed that; "
                "export it again"
            )

    def inject(self, faults: Sequence[Fault]) -> tuple[list[int], list[int]]:
        design = self.layout.design
        stored, armed = damage.split(design, faults, self.slots)
        if stored and not self.all_sites:
            raise InputError(
                f"these faults need {commands.slots_needed(design, stored)} slots in one saboteur, and "
                f"the design has {self.slots}; export it with more --slots, or with --all-sites for any number"
            )
        writes = list(damage.raw_writes(design, stored))
        overwrites = [int(overwrite) for overwrite, _ in writes]
        restores = [int(restore) for _, restore in writes]
        return self.arm(armed) + overwrites, restores

    def rewrite(self, writes: Sequence[commands.Write]) -> list[int]:
        return [int(write.command(self.layout)) for write in writes]

    @property
    def streams(self) -> StreamShape:
        return StreamShape(
            input_width=1,
            output_width=len(BEAT_SIGNALS) + 1,  # the last word is the alarm
            trace_width=2 * self.layout.copies,
            beats_per_pattern=self.layout.network.outputs,
            cycles_per_pattern=self.layout.cycles,
        )

    def write(self, folder: Path) -> Build:
        layout = self.layout
        adapter = folder / "stuckat_dut.v"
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
