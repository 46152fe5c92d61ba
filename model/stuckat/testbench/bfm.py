"""The one interface through which the driver, the monitor and the injector reach a design's pins."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, SupportsInt

from stuckat.arrays import Array
from stuckat.hardware.dut.wiring import Wiring
from stuckat.rtl.layout import Layout
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run

#: Says, each time that it is asked, whether to wait for a cycle.
Chance = Callable[[], bool]


class BackPressure(NamedTuple):
    """When the output waits. `hold` is asked before each beat, for the cycles that it must stay on offer."""

    is_stall: Chance
    hold: Callable[[], int]


class Received(NamedTuple):
    run: Run
    cycles: int
    stall_cycles: int  # in which a beat was on offer, and not taken


class Bfm(ABC):
    """A bus functional model: `TopBfm` for stuckat_top, and `DescribedBfm` for a design with a TOML file."""

    layout: Layout | Wiring
    design: Design

    @abstractmethod
    def attach_driver(self) -> None:
        """Fail if the simulator holds another design than was described."""

    @abstractmethod
    def attach_monitor(self) -> None:
        """Take no output until one is asked for."""

    @abstractmethod
    async def start(self) -> None:
        """Start the clock, and reset."""

    @abstractmethod
    async def reset(self, cycles: int | None) -> None:
        """For so many cycles, or for the usual number. It removes every fault."""

    @abstractmethod
    async def wait(self, cycles: int) -> None: ...

    @abstractmethod
    async def send(self, raw: Array, is_gap: Chance) -> int:
        """Returns the cycles in which the design was ready, and got a gap."""

    @abstractmethod
    async def receive(
        self, patterns: int, pressure: BackPressure, upset_copies: Collection[int]
    ) -> Received: ...

    @abstractmethod
    async def expect_nothing(self, cycles: int) -> None: ...

    @abstractmethod
    async def inject(self, faults: Sequence[Fault]) -> None:
        """Make these the only faults present."""

    @abstractmethod
    async def release(self) -> None: ...

    @abstractmethod
    async def read_back(self) -> None: ...

    @abstractmethod
    async def configure(self, commands: Iterable[SupportsInt]) -> None: ...

    @abstractmethod
    async def load(self, layout: Layout) -> None: ...
