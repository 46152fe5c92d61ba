"""Getting faults into a design."""

from collections.abc import Iterable
from typing import Any

import cocotb
from cocotb.handle import Force, Immediate, Release
from cocotb.triggers import ReadWrite

from stuckat.errors import CheckError
from stuckat.faults.names import describe_faults, resolve
from stuckat.hardware.tools.assertions import FAULT_FREE, FAULTY
from stuckat.rtl.layout import Layout
from stuckat.spec.fault import Fault
from stuckat.testbench.design_args import Description, NetworkSource, make_bfm
from stuckat.testbench.pins import known


def log_faults(faults: str | None) -> None:
    """Mark in the log which faults are present. An assertion in the RTL may fail only under a fault."""
    print(FAULT_FREE if faults is None else FAULTY + faults, flush=True)


class Injector:
    """Arms stuckat_top's saboteurs, or holds words in a DUT's `[registers]`. It needs only a clock.

    `flip` and `stick` upset any other signal.
    """

    def __init__(self, dut: Any, layout: Layout | Description, network: NetworkSource | None = None) -> None:
        self.dut = dut
        self.bfm = make_bfm(dut, layout, network)
        self._forced: dict[Any, int] = {}

    async def inject(self, faults: Iterable[Fault | str] = ()) -> None:
        """Make these the only faults present. Call it between inferences.

        The first call on a DUT reads its registers back. The test fails at any clock edge at which a fault is lost.
        """
        resolved = resolve(self.bfm.design, faults)
        if resolved:
            log_faults(describe_faults(resolved))
        await self.bfm.inject(resolved)

    async def release(self) -> None:
        """Remove all faults, without reading the registers back."""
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
        self._forced[signal] = value
        signal.value = Force(value)

    def unstick(self) -> None:
        """Release every signal that `stick` forced. Raises `CheckError` if a signal has not kept its value."""
        forced = self._forced
        self._forced = {}
        for signal, value in forced.items():
            if known(signal) != value:
                raise CheckError(f"the fault on {signal._path} did not land: it is not {value}")
            signal.value = Release()
