"""The cocotb test of a bulk run. It resets the device and arms each fault, and sleeps while the patterns stream.

It is the twin of harness.cpp. It imports nothing of stuckat's, so that a simulator starts quickly.
"""

from pathlib import Path
from typing import Any

import cocotb
from cocotb.handle import Immediate
from cocotb.triggers import RisingEdge


async def _give_steps(bench: Any, steps: list[int]) -> None:
    step, instruction = bench.step, bench.instruction
    instruction.value = steps[0]
    while True:
        await step.value_change
        instruction.value = Immediate(steps[int(step.value)])


@cocotb.test()
async def patterns_stream_under_each_fault(bench: Any) -> None:
    steps = [int(line, 16) for line in Path("script.hex").read_text().split()]
    cocotb.start_soon(_give_steps(bench, steps))
    await RisingEdge(bench.done)
    assert bench.player.status.value == 0, "the RTL broke a rule of its streams"
