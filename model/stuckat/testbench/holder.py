"""Faults in a described design's registers, written through the simulator and read at every clock edge."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import cocotb
import numpy as np
from cocotb.handle import Immediate
from cocotb.task import Task

from stuckat.dut.elaboration import size_of
from stuckat.dut.registers import Hold, Place, RegisterMap
from stuckat.dut.wiring import Wiring
from stuckat.errors import CheckError
from stuckat.faults.names import Fault
from stuckat.testbench.pins import Pins

#: What is held in each top module, and by which task. These outlive a test, since the faulty words do.
_holds: dict[Any, list[Hold]] = {}
_keepers: dict[Any, Task[None]] = {}


class Holder:
    """It writes and never forces: in Icarus, `Force` on a memory word is one write, and on a bit is none."""

    def __init__(self, top: Any, registers: RegisterMap) -> None:
        self.top, self.registers, self.pins = top, registers, Pins(top, registers.dut)
        self.is_read_back = False
        self._word = cache(self._find)

    def _find(self, signal: str, word: int | None) -> Any:
        path, indices, signals = signal, [] if word is None else [word], self.registers.dut.found.signals
        while path not in signals:
            path, _, index = path.rpartition("[")
            indices.insert(0, int(index[:-1]))
        handle, ranges = self.top, signals[path].unpacked
        try:
            for index, name in re.findall(r"\[(-?\d+)\]|([^.\[\]]+)", path):
                handle = handle[name or int(index)]
            if len(ranges) > 1 and len(handle) > size_of(ranges[0]):  # Icarus shows such an array flat
                offsets = [n - min(declared) for n, declared in zip(indices, ranges, strict=True)]
                indices = [int(np.ravel_multi_index(offsets, list(map(size_of, ranges))))]
            for n in indices:
                handle = handle[n]
        except (KeyError, IndexError):
            raise CheckError(f"the simulator does not show {signal}; does the design read it?") from None
        return handle

    def _split(self, place: Place) -> tuple[str, str, str]:
        """The bits of its word: those above it, its own, and those below."""
        value = self._word(place.signal, place.word).value
        bits = np.binary_repr(value, place.word_bits) if isinstance(value, int) else str(value)
        end = len(bits) - place.offset
        return bits[: end - place.width], bits[end - place.width : end], bits[end:]

    def _peek(self, place: Place) -> int | None:
        own = self._split(place)[1]
        return None if own.strip("01") else int(own, 2)

    def _poke(self, place: Place, value: int) -> None:
        handle, (above, own, below) = self._word(place.signal, place.word), self._split(place)
        if (bits := f"{value:0{place.width}b}") != own:
            word = above + bits + below
            is_integer = isinstance(handle.value, int)
            handle.value = Immediate(int(word, 2) - (int(word[0]) << len(word)) if is_integer else word)

    async def release(self) -> None:
        if self.top in _keepers:
            _keepers.pop(self.top).cancel()
        if self.top in _holds:
            await self.pins.midway()
            for hold in _holds.pop(self.top):
                self._poke(hold.place, hold.sound)
            await self.pins.cycles(Wiring.SETTLE)

    async def read_back(self) -> None:
        await self.release()
        await self.pins.cycles()
        try:
            self._compare()
        except CheckError:
            if "input.ready" not in self.pins:
                raise
            await self.pins.cycles(4 * len(self.registers.every_place))  # it may still be loading them
            self._compare()
        self.is_read_back = True

    def _compare(self) -> None:
        words = [self._peek(place) for place in self.registers.every_place]
        self.registers.check(
            np.array([word or 0 for word in words], np.int64), np.array([word is not None for word in words])
        )

    async def hold(self, faults: Sequence[Fault]) -> None:
        holds = self.registers.holds(faults)
        await (self.release() if self.is_read_back else self.read_back())
        if holds:
            _holds[self.top] = holds
            await self._cycle(holds)
            _keepers[self.top] = cocotb.start_soon(self._keep(holds))
            await self.pins.cycles(Wiring.SETTLE)

    async def _cycle(self, holds: list[Hold]) -> None:
        await self.pins.midway()
        for hold in holds:
            self._poke(hold.place, hold.faulty)
        await self.pins.cycles()
        for hold in holds:
            if self._peek(hold.place) != hold.faulty:
                raise CheckError(
                    f"the fault on {hold.name} did not land: {hold.place.signal} did not keep the faulty word"
                )

    async def _keep(self, holds: list[Hold]) -> None:
        while True:
            await self._cycle(holds)
