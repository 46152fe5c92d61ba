"""The RTL on a board, over its UART."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import serial

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.faults.sources import FaultSets
from stuckat.faults.targets import Target
from stuckat.hardware.fpga.boards import DEFAULT_BAUD
from stuckat.hardware.link.frames import Link
from stuckat.hardware.link.session import BoardSession
from stuckat.rtl.beats import decode
from stuckat.rtl.layout import Layout
from stuckat.spec.design import Design
from stuckat.spec.golden import Run

_USB_SECONDS = 0.016  # an FTDI chip's default latency
_BITS_PER_BYTE = 10  # on the UART
_WRITE_TIMEOUT = 30


@dataclass(frozen=True, kw_only=True)
class Board(Target):
    """`port` is a device or a pyserial URL. `timeout` is how long a reply may be overdue, in seconds.

    The lanes come from the bitstream. A board shows the output stream only, and no hidden layer.
    """

    name: ClassVar[str] = "board"
    parallel: ClassVar[bool] = False

    port: str | None = None
    baud: int = DEFAULT_BAUD
    timeout: float = 1.0
    lanes: int | None = None
    loads_weights: ClassVar[bool] = True  # if the bitstream has others

    def own_lanes(self, design: Design) -> int | None:
        return self.lanes

    def prepare(self, design: Design) -> None:
        Layout(design)
        if self.port is None:
            raise InputError("--on board needs --port, such as /dev/ttyUSB1 or socket://127.0.0.1:4000")

    def seconds(self, design: Design) -> float:
        bytes_per_pattern = 2 * design.network.inputs + 8 * design.network.outputs + 20  # roughly
        return _USB_SECONDS + _BITS_PER_BYTE * bytes_per_pattern / self.baud

    def _open(self) -> serial.SerialBase:
        # pyserial's RFC 2217 client takes no write timeout, and has one of its own.
        write_timeout = None if str(self.port).lower().startswith("rfc2217://") else _WRITE_TIMEOUT
        try:
            return serial.serial_for_url(
                self.port, self.baud, timeout=0.05, write_timeout=write_timeout, exclusive=True
            )
        except OSError as error:
            raise InputError(f"cannot open the port {self.port}: {error}") from None
        except Exception as error:  # each of pyserial's URL handlers fails in its own way
            raise InputError(
                f"cannot open the port {self.port} ({error}); give a device, socket://HOST:PORT or rfc2217://HOST:PORT"
            ) from None

    @contextmanager
    def _session(self, design: Design) -> Iterator[BoardSession]:
        try:
            with self._open() as port:
                yield BoardSession(Link(port), design, self.baud, self.timeout, self.loads_weights)
        except OSError as error:
            raise CheckError(f"the link to the board went dead: {error}") from None

    def built_layout(self, design: Design) -> Layout:
        """The lanes and slots of its bitstream."""
        with self._session(design) as session:
            return session.layout

    def run(self, design: Design, x: Array, fault_sets: FaultSets) -> list[Run]:
        with self._session(design) as session:
            beats_of_sets = [session.run(x, faults) for faults in fault_sets]
            session.disarm()
        return [decode(session.layout, len(x), np.array(beats), None) for beats in beats_of_sets]
