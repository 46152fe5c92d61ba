"""Drives given inputs and writes down the outputs, under GHDL or Icarus. hardware/dut/translation.py starts it."""

import json
from pathlib import Path
from typing import Any

import cocotb
from cocotb.handle import ArrayObject
from cocotb.triggers import Timer


class Port:
    """GHDL's simulator gives an integer 32 bits, and its synthesis only as many as the range needs."""

    def __init__(self, top: Any, name: str, width: int) -> None:
        self._handle: Any = getattr(top, name, None)
        self._width = width
        is_reachable = self._handle is not None and not isinstance(self._handle, ArrayObject)
        assert is_reachable, (
            f"{name} is part of a record, or an array; wrap the design in one with plain ports"
        )
        first = self._bits()  # an integer starts at the left end of its range
        self._is_signed = len(first) > width and first[0] == "1"

    def _bits(self) -> str:
        value = self._handle.value
        return f"{value % 2**32:032b}" if isinstance(value, int) else str(value)

    def read(self) -> str:
        return self._bits()[-self._width :]

    def write(self, level: int) -> None:
        is_negative = self._is_signed and level >> (self._width - 1)
        self._handle.value = level - (1 << self._width) if is_negative else level


@cocotb.test()
async def trace(top: Any) -> None:
    job = json.loads(Path("stuckat_job.json").read_text())
    ports = {name: Port(top, name, width) for name, width in job["widths"].items()}
    pause = Timer(1, "us")  # longer than a design's own delays
    with Path("stuckat_trace.out").open(
        "w", buffering=1
    ) as file:  # a range check may end the run at any cycle
        for levels in job["stimulus"]:
            for name, level in levels.items():
                ports[name].write(int(level, 16))
            await pause
            print(*(ports[name].read() for name in job["outputs"]), file=file)
            if clock := job["clock"]:
                ports[clock].write(1)
                await pause
                ports[clock].write(0)
                await pause
