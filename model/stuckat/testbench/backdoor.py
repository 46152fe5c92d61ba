"""Faults in a DUT's registers. They are deposited through the simulator, and verified at every clock edge."""

from collections.abc import Mapping, Sequence
from functools import cache
from math import prod
from typing import Any

import cocotb
import numpy as np
from cocotb.handle import Immediate
from cocotb.task import Task
from cocotb.types import LogicArray

from stuckat.errors import CheckError
from stuckat.hardware.dut.elaboration import dimension_size
from stuckat.hardware.dut.places import RegisterPlace
from stuckat.hardware.dut.registers import HeldWord, RegisterMap, words_and_known
from stuckat.hardware.dut.wiring import Wiring
from stuckat.spec.fault import Fault
from stuckat.testbench.dut_ports import DutPorts
from stuckat.testbench.pins import handle_at
from stuckat.testbench.stream_agent import running_agent

# Both are keyed by top module. They are global because faulty words outlast the test that injected them.
_active_holds: dict[Any, list[HeldWord]] = {}
_hold_tasks: dict[Any, Task[None]] = {}


def _span(place: RegisterPlace) -> slice:
    end = place.word_bits - place.offset
    return slice(end - place.width, end)


class RegisterBackdoor:
    """It deposits and never forces: in Icarus, `Force` writes a memory word only once, and a bit not at all."""

    def __init__(self, top: Any, ports: DutPorts, registers: RegisterMap) -> None:
        self.registers = registers
        self._top = top
        self._ports = ports
        self._was_read_back = False
        self._handle = cache(self._find_handle)

    def _find_handle(self, signal: str, word: int | None) -> Any:
        declared = self.registers.dut.found.signals
        path = signal
        indices = [] if word is None else [word]
        while path not in declared:  # move the trailing indices from the path to the list
            path, _, index = path.rpartition("[")
            indices.insert(0, int(index.removesuffix("]")))
        ranges = declared[path].unpacked
        sizes = list(map(dimension_size, ranges))
        try:
            handle = handle_at(self._top, path)
            if len(sizes) > 1 and len(handle) == prod(sizes):  # Icarus flattens a multidimensional array
                offsets = [n - min(bounds) for n, bounds in zip(indices, ranges, strict=True)]
                indices = [int(np.ravel_multi_index(offsets, sizes))]
            for n in indices:
                handle = handle[n]
        except LookupError:
            raise CheckError(f"the simulator does not show {signal}; does the design read it?") from None
        return handle

    def _word_of(self, place: RegisterPlace) -> str:
        """All the bits of the word that contains a place, the highest first."""
        value = self._handle(place.signal, place.word).value
        return np.binary_repr(value, place.word_bits) if isinstance(value, int) else str(value)

    def _peek(self, place: RegisterPlace) -> int | None:
        """None if a bit is X or Z."""
        bits = self._word_of(place)[_span(place)]
        return None if bits.strip("01") else int(bits, 2)

    def _poke(self, values: Mapping[RegisterPlace, int]) -> None:
        """Each word is written once, though it may have several of the places."""
        words: dict[tuple[str, int | None], list[str]] = {}
        for place, value in values.items():
            if self._peek(place) != value:
                word = words.setdefault((place.signal, place.word), list(self._word_of(place)))
                word[_span(place)] = f"{value:0{place.width}b}"
        for (signal, index), word in words.items():
            handle = self._handle(signal, index)
            bits = LogicArray("".join(word))
            written = bits.to_signed() if isinstance(handle.value, int) else bits
            is_a_port = signal.partition("[")[0] in self.registers.dut.ties  # Icarus ignores Immediate there
            handle.value = written if is_a_port else Immediate(written)

    async def _propagate(self) -> None:
        """Let changed words reach the logic that reads them."""
        if agent := running_agent(self._top):
            agent.invert_idle_input()  # a Verilog function is evaluated again only if an argument changes
        await self._ports.cycles(Wiring.SETTLE_CYCLES)

    async def release(self) -> None:
        if self._top in _hold_tasks:
            _hold_tasks.pop(self._top).cancel()
        if self._top in _active_holds:
            await self._ports.mid_cycle()
            self._poke({hold.place: hold.fault_free for hold in _active_holds.pop(self._top)})
            await self._propagate()

    async def read_back(self) -> None:
        await self.release()
        await self._ports.cycles()
        try:
            self._check_registers()
        except CheckError:  # the design may still be loading them
            await self._ports.cycles(self.registers.loading_cycles)
            self._check_registers()
        self._was_read_back = True

    def peek_all(self) -> list[int | None]:
        return [self._peek(place) for place in self.registers.every_place]

    def _check_registers(self) -> None:
        self.registers.check(*words_and_known(self.peek_all()))

    async def inject(self, faults: Sequence[Fault]) -> None:
        holds = self.registers.holds(faults)
        await (self.release() if self._was_read_back else self.read_back())
        if holds:
            _active_holds[self._top] = holds
            await self._hold_for_one_cycle(holds)
            _hold_tasks[self._top] = cocotb.start_soon(self._hold_forever(holds))
            await self._propagate()

    async def _hold_for_one_cycle(self, holds: list[HeldWord]) -> None:
        await self._ports.mid_cycle()
        self._poke({hold.place: hold.faulty for hold in holds})
        await self._ports.cycles()
        for hold in holds:
            if self._peek(hold.place) != hold.faulty:
                raise CheckError(
                    f"the fault on {hold.name} did not land: {hold.place.signal} did not keep the faulty word"
                )

    async def _hold_forever(self, holds: list[HeldWord]) -> None:
        while True:
            await self._hold_for_one_cycle(holds)
