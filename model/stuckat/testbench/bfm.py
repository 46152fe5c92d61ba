"""The interface through which the driver, the monitor and the injector reach a design's pins."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, SupportsInt

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.dut.wiring import Wiring
from stuckat.rtl.layout import Layout
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run

NO_REGISTERS = "only a described design with [registers] can be read back"
_NO_CONFIG_PORT = "that is for stuckat_top; a described design has no configuration port"

#: Each call draws at random whether a stream waits for one cycle.
WaitDraw = Callable[[], bool]


class BackPressure(NamedTuple):
    draw_stall: WaitDraw
    draw_long_stall: Callable[[], int]  # called before each beat: the cycles for which to leave it waiting


class Response(NamedTuple):
    run: Run
    cycles: int
    stall_cycles: int  # in which a beat was valid and not taken


class Bfm(ABC):
    """A bus functional model: `TopBfm` for stuckat_top, and `DutBfm` for a design with a TOML file."""

    layout: Layout | Wiring
    design: Design

    def attach_driver(self) -> None:  # noqa: B027
        """Called when a driver is made."""

    def attach_monitor(self) -> None:  # noqa: B027
        """Called when a monitor is made."""

    @abstractmethod
    def start_clock(self) -> None: ...

    @abstractmethod
    async def reset(self, cycles: int | None) -> None:
        """Reset for `cycles`, or for the design's default. It removes every fault."""

    @abstractmethod
    async def wait(self, cycles: int) -> None: ...

    @abstractmethod
    async def send(self, raw: Array, draw_gap: WaitDraw) -> int:
        """Returns the number of cycles in which the design was ready and got a gap."""

    @abstractmethod
    async def receive(
        self, patterns: int, pressure: BackPressure, upset_copies: Collection[int]
    ) -> Response: ...

    @abstractmethod
    async def expect_nothing(self, cycles: int) -> None: ...

    @abstractmethod
    async def inject(self, faults: Sequence[Fault]) -> None: ...

    async def release(self) -> None:
        await self.inject(())

    async def read_back(self) -> None:
        raise InputError(NO_REGISTERS)

    async def configure(self, sequence: Iterable[SupportsInt]) -> None:
        if list(sequence):
            raise InputError(f"configure: {_NO_CONFIG_PORT}")

    async def load(self, layout: Layout) -> None:
        raise InputError(f"load: {_NO_CONFIG_PORT}")
