"""Faults in a described design's registers, written through the simulator and read at every clock edge."""

from collections.abc import Callable, Sequence
from functools import cache
from math import prod
from typing import Any

import cocotb
import numpy as np
from cocotb.handle import Immediate
from cocotb.task import Task

from stuckat.errors import CheckError
from stuckat.hardware.dut.elaboration import size_of
from stuckat.hardware.dut.registers import Hold, Place, RegisterMap
from stuckat.hardware.dut.wiring import Wiring
from stuckat.spec.fault import Fault
from stuckat.testbench.pins import Pins, handle_at

#: What is held in each top module, and by which task. These outlive a test, since the faulty words do.
_holds: dict[Any, list[Hold]] = {}
_keepers: dict[Any, Task[None]] = {}


class Holder:
    """It writes and never forces: in Icarus, `Force` on a memory word is one write, and on a bit is none."""

    def __init__(self, top: Any, registers: RegisterMap, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.top, self.registers, self.pins = top, registers, Pins(top, registers.dut)
        self.is_read_back = False
        self._word = cache(self._find)

    def _find(self, signal: str, word: int | None) -> Any:
        path, indices, signals = signal, [] if word is None else [word], self.registers.dut.found.signals
        while path not in signals:
            path, _, index = path.rpartition("[")
            indices.insert(0, int(index[:-1]))
        ranges = signals[path].unpacked
        try:
            handle = handle_at(self.top, path)
            sizes = list(map(size_of, ranges))
            if len(sizes) > 1 and len(handle) == prod(sizes):  # Icarus shows such an array flat
                offsets = [n - min(declared) for n, declared in zip(indices, ranges, strict=True)]
                indices = [int(np.ravel_multi_index(offsets, sizes))]
            for n in indices:
                handle = handle[n]
        except LookupError:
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

    async def _settle(self) -> None:
        self._on_change()
        await self.pins.cycles(Wiring.SETTLE)

    async def release(self) -> None:
        if self.top in _keepers:
            _keepers.pop(self.top).cancel()
        if self.top in _holds:
            await self.pins.midway()
            for hold in _holds.pop(self.top):
                self._poke(hold.place, hold.sound)
            await self._settle()

    async def read_back(self) -> None:
        await self.release()
        await self.pins.cycles()
        try:
            self._compare()
        except CheckError:
            await self.pins.cycles(self.registers.loading_cycles)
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
            await self._settle()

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
