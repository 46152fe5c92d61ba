"""Reading signals strictly; and a described design's ports, by the keys of its file."""

import re
from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, RisingEdge, Timer

from stuckat.hardware.dut.description import Dut
from stuckat.rtl.streams import UNKNOWN

_CYCLE_NS = 1000  # longer than any delay in the design


def unsigned(name: str, bits: str) -> int:
    if bits.strip("01"):
        raise AssertionError(f"{UNKNOWN} on {name}: {bits}")
    return int(bits or "0", 2)


def known(signal: Any) -> int:
    """A signal's unsigned value. X or Z fails, whatever COCOTB_RESOLVE_X says."""
    return unsigned(signal._name, str(signal.value))


def handle_at(top: Any, path: str) -> Any:
    """What a path such as `core[1].rows[7]` names below `top`. Raises `LookupError` if the simulator lacks it."""
    handle = top
    for index, name in re.findall(r"\[(-?\d+)\]|([^.\[\]]+)", path):
        handle = handle[name or int(index)]
    return handle


class Pins:
    """Levels are given and read as active high. Without a clock, a cycle is a wait of the same length."""

    def __init__(self, top: Any, dut: Dut) -> None:
        self._dut = dut
        self._words: dict[str, list[Any]] = {}  # of each port, the highest first; only an array has several
        self._is_low: dict[str, bool] = {}
        for key in dut.keys.ports:
            name, self._is_low[key] = dut.port(key) or ("", False)
            handle, ranges = top._get(name), dut.found.ports[name].unpacked
            if handle is not None:
                self._words[key] = [handle[n] for n in sorted(handle.range)[::-1]] if ranges else [handle]
            if len(self._bits(key)) != dut.width(key):
                raise AssertionError(
                    f"{top._name} has no {name} of {dut.width(key)} bits: it was not built as {dut.path} describes"
                )

    def __contains__(self, key: str) -> bool:
        return key in self._words

    def _bits(self, key: str) -> str:
        return "".join(str(word.value) for word in self._words.get(key, ()))

    def drive(self, key: str, value: int) -> None:
        """Only its lowest bits count. Nothing happens if there is no such port."""
        if key in self:
            width, words = self._dut.width(key), self._words[key]
            bits = f"{(value ^ self._is_low[key]) % (1 << width):0{width}b}"
            each = width // len(words)
            for n, word in enumerate(words):
                word.value = bits[n * each : (n + 1) * each]

    def read(self, key: str, absent: int = 0, lowest: int = 1) -> int:
        """The value of the port's `lowest` bits, none of which may be X or Z."""
        if key not in self:
            return absent
        return unsigned(self._dut.keys.ports[key], self._bits(key)[::-1][:lowest][::-1]) ^ self._is_low[key]

    def start_clock(self) -> None:
        if "clock" in self:
            Clock(self._words["clock"][0], _CYCLE_NS, "ns", impl="gpi").start(start_high=False)

    async def cycles(self, count: int = 1) -> None:
        """Wait for the moment at which the design samples its inputs."""
        for _ in range(count):
            await (RisingEdge(self._words["clock"][0]) if "clock" in self else Timer(_CYCLE_NS, "ns"))

    async def midway(self) -> None:
        """Wait for a moment between two of those."""
        if "clock" in self:
            await FallingEdge(self._words["clock"][0])
