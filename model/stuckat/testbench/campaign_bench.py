"""The cocotb test behind the Icarus target. It runs on stuckat_harness and only drives it."""

from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import FallingEdge, RisingEdge, SimTimeoutError, with_timeout

from stuckat.testbench.driver import CLOCK_NS, Configurator


@cocotb.test()
async def run_fault_sets(dut: Any) -> None:
    """Each line of commands.hex arms one set of faults, under which all the patterns then run."""
    configurator, limit = Configurator(dut), int(dut.CYCLE_LIMIT.value)
    await configurator.reset()
    for line in Path("commands.hex").read_text().splitlines():
        dut.go.value = 0
        await configurator.configure(int.from_bytes(bytes.fromhex(word), "little") for word in line.split())
        await FallingEdge(dut.clk)
        dut.go.value = 1
        try:
            await with_timeout(RisingEdge(dut.done), limit * CLOCK_NS, "ns")
        except SimTimeoutError:
            raise AssertionError(
                f"the RTL hung: its outputs were not complete after {limit} cycles"
            ) from None
