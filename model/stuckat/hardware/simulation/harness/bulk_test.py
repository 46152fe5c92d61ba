"""The cocotb test of a bulk run. It gives the player each instruction, and sleeps while the patterns stream.

It is the twin of harness.cpp. It imports nothing of stuckat's, so that a simulator starts quickly.
"""

from pathlib import Path
from typing import Any

import cocotb
from cocotb.handle import Immediate
from cocotb.triggers import RisingEdge


async def _feed_instructions(bench: Any, script: list[int]) -> None:
    step = bench.step
    instruction = bench.instruction
    instruction.value = script[0]
    while True:
        await step.value_change
        instruction.value = Immediate(script[int(step.value)])


@cocotb.test()
async def patterns_stream_under_each_fault(bench: Any) -> None:
    script = [int(line, 16) for line in Path("script.hex").read_text().split()]
    cocotb.start_soon(_feed_instructions(bench, script))
    await RisingEdge(bench.done)
    assert bench.player.status.value == 0, "the RTL broke a rule of its streams"
