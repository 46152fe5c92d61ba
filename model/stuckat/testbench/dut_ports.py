"""A DUT's ports, addressed by the keys of its TOML file, such as `input.valid`."""

from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, RisingEdge, Timer

from stuckat.hardware.dut.description import Dut
from stuckat.testbench.pins import known_bits

CYCLE_NS = 1000  # longer than any delay in the design


class DutPorts:
    """Levels are driven and read as active high. Without a clock, a cycle is a delay of the same length."""

    def __init__(self, top: Any, dut: Dut) -> None:
        self._dut = dut
        self._handles: dict[str, list[Any]] = {}  # by name. An array has one per word, the highest first
        self._driven = {name: dut.tied_bits(name) for name in dut.ties}
        for name, *_ in dut.ports.values():
            declared = dut.found.ports[name]
            handle = top._get(name)
            if handle is not None and declared.unpacked:
                self._handles[name] = [handle[n] for n in sorted(handle.range, reverse=True)]
            elif handle is not None:
                self._handles[name] = [handle]
            if len(self._bits(name)) != declared.bits:
                raise AssertionError(
                    f"{top._name} has no {name} of {declared.bits} bits: it was not built as {dut.path} describes"
                )
        self._clock = self._handles[dut.clock][0] if dut.clock else None

    def __contains__(self, key: str) -> bool:
        return key in self._dut.ports

    def _bits(self, name: str) -> str:
        return "".join(str(handle.value) for handle in self._handles.get(name, ()))

    def drive(self, key: str, value: int) -> None:
        """Drive as many low bits of `value` as the port has, if there is such a port."""
        if key in self:
            port = self._dut.ports[key]
            declared = self._dut.found.ports[port.name]
            other_bits = self._driven.get(port.name, 0) & ~port.mask
            self._driven[port.name] = other_bits | (value ^ port.is_active_low) << port.offset & port.mask
            bits = f"{self._driven[port.name]:0{declared.bits}b}"
            for n, handle in enumerate(self._handles[port.name]):
                handle.value = bits[n * declared.width : (n + 1) * declared.width]

    def read(self, key: str, default: int = 0, low_bits: int = 1) -> int:
        """The port's low bits, none of which may be X or Z. A port that does not exist reads as `default`."""
        if key not in self:
            return default
        port = self._dut.ports[key]
        bits = self._bits(port.name)
        end = len(bits) - port.offset
        selected = bits[end - min(low_bits, port.width) : end]
        return known_bits(self._dut.keys.ports[key], selected) ^ port.is_active_low

    def start_clock(self) -> None:
        if self._clock is not None:
            Clock(self._clock, CYCLE_NS, "ns", impl="gpi").start(start_high=False)

    async def cycles(self, count: int = 1) -> None:
        """Wait for `count` rising edges, at which the design samples its inputs."""
        for _ in range(count):
            await (Timer(CYCLE_NS, "ns") if self._clock is None else RisingEdge(self._clock))

    async def mid_cycle(self) -> None:
        if self._clock is not None:
            await FallingEdge(self._clock)
