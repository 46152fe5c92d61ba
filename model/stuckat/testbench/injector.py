"""Getting faults into a design."""

from collections.abc import Iterable
from typing import Any

import cocotb
from cocotb.handle import Force, Immediate, Release
from cocotb.triggers import ReadWrite

from stuckat.errors import CheckError
from stuckat.faults.names import listed, resolve
from stuckat.hardware.tools.assertions import FAULT_FREE, FAULTY
from stuckat.rtl.layout import Layout
from stuckat.spec.fault import Fault
from stuckat.testbench.pins import known
from stuckat.testbench.subject import Description, NetworkSource, bfm_of


def log_faults(faults: str | None) -> None:
    """Tell whoever reads the log whether the design's own checks now have a fault to notice."""
    print(FAULT_FREE if faults is None else FAULTY + faults, flush=True)


class Injector:
    """Arms stuckat_top's saboteurs, or holds words in a described design's `[registers]`. It needs only a clock.

    `flip` and `stick` upset any other signal.
    """

    def __init__(self, dut: Any, layout: Layout | Description, network: NetworkSource | None = None) -> None:
        self.dut = dut
        self.bfm = bfm_of(dut, layout, network)
        self._stuck: dict[Any, int] = {}

    async def inject(self, faults: Iterable[Fault | str] = ()) -> None:
        """Make these the only faults present. Call it between inferences.

        A described design is first read back, once. Its test fails at any clock edge at which a fault is absent.
        """
        resolved = resolve(self.bfm.design, faults)
        if resolved:
            log_faults(listed(resolved))
        await self.bfm.inject(resolved)

    async def release(self) -> None:
        """Remove all faults, with no reading back."""
        self.unstick()
        await self.bfm.release()

    async def read_back(self) -> None:
        """Remove all faults, and raise `CheckError` unless every register holds the network's word."""
        await self.bfm.read_back()

    def flip(self, signal: Any, mask: int) -> None:
        """Invert the bits of `mask` in a register or a memory word, once, before this time step ends."""

        async def invert() -> None:
            await ReadWrite()  # at a clock edge, the register first takes its new value
            signal.value = Immediate(known(signal) ^ mask)

        log_faults(f"an upset of {signal._path}")
        cocotb.start_soon(invert())

    def stick(self, signal: Any, value: int) -> None:
        """Hold a whole register or net at a value until `unstick`. Icarus cannot do so to a memory word or a bit."""
        log_faults(f"{signal._path} stuck at {value}")
        self._stuck[signal] = value
        signal.value = Force(value)

    def unstick(self) -> None:
        """Let go of all that `stick` holds. Raises `CheckError` if a signal has not kept its value."""
        stuck, self._stuck = self._stuck, {}
        for signal, value in stuck.items():
            if known(signal) != value:
                raise CheckError(f"the fault on {signal._path} did not land: it is not {value}")
            signal.value = Release()
