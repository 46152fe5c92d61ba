"""The pins of a driver's fault-free run, as a stream with a word for each cycle.

rtl/templates/stuckat_replay.v.j2 plays it.
A replay cannot answer the design as the driver would. So it *watches* the outputs on which the driver's timing may
depend, and *strays* if one of them is not as it was.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.dut.takes import Pin, pins_of
from stuckat.hardware.simulation.driver_run import DriverRuns
from stuckat.hardware.simulation.script import WORD_BITS

_UNKNOWN_AS_0 = str.maketrans("XZUWLH-", "0000010")


@dataclass(frozen=True, eq=False)
class PinRecord:
    """From its lowest bit, a word has: the `inputs`; the `watched` outputs as they were, each with a bit above that
    says whether it is watched now; a bit for each take; and a bit that sends a pattern's results.
    """

    driven: DriverRuns

    def __post_init__(self) -> None:
        (patterns,) = self.driven.result.taken
        if any(later[0].cycle <= earlier[-1].cycle for earlier, later in pairwise(patterns)):
            raise InputError(f"{self.driven.wiring.dut.keys.driver} takes two patterns' results in one cycle")

    @cached_property
    def inputs(self) -> list[Pin]:
        return pins_of(self.driven.wiring.dut, "input")

    @cached_property
    def _watched_cycles(self) -> dict[Pin, set[int]]:
        """A driver may wait for an edge of any single bit. It sees a wider port only by reading it."""
        result, wiring = self.driven.result, self.driven.wiring
        next_taken = defaultdict[Pin, list[tuple[int, str]]](list)  # the last first
        for sightings in reversed(result.taken[0]):
            for cycle, pin, bits in reversed(sightings):
                next_taken[pin].append((cycle, bits))
        watched = {
            pin: set(range(wiring.reset_cycles, len(result.pins)))
            for pin in pins_of(wiring.dut, "output")
            if pin.width == 1 and pin not in next_taken
        }
        for cycle, pin, bits in result.reads:
            upcoming = next_taken[pin]
            while upcoming and upcoming[-1][0] < cycle:
                upcoming.pop()
            is_a_result = bool(upcoming) and upcoming[-1][1] == bits
            if not is_a_result:
                watched.setdefault(pin, set()).add(cycle)
        return watched

    @property
    def watched(self) -> list[Pin]:
        return sorted(self._watched_cycles)

    @cached_property
    def offsets(self) -> list[int]:
        """Of each input, each watched output, each take and the last bit; and then the word's width."""
        widths = [pin.width for pin in self.inputs] + [pin.width + 1 for pin in self.watched]
        return list(accumulate([*widths, *[1] * len(self.driven.wiring.takes), 1], initial=0))

    @cached_property
    def input_offsets(self) -> dict[Pin, int]:
        return dict(zip(self.inputs, self.offsets, strict=False))

    def at_first_take(self, pin: Pin) -> str:
        result = self.driven.result
        return result.pins[result.taken[0][0][0].cycle][pin].upper().translate(_UNKNOWN_AS_0)

    @cached_property
    def numbers(self) -> list[int]:
        """Each cycle's word."""
        result = self.driven.result
        offsets = iter(self.offsets)
        words = [0] * len(result.pins)
        for pin, offset in zip(self.inputs, offsets, strict=False):
            for cycle, pins in enumerate(result.pins):
                words[cycle] |= int(pins[pin].upper().translate(_UNKNOWN_AS_0), 2) << offset
        for pin, offset in zip(self.watched, offsets, strict=False):
            for cycle in self._watched_cycles[pin]:
                if cycle < len(words) and not result.pins[cycle][pin].strip("01"):
                    words[cycle] |= (1 << pin.width | int(result.pins[cycle][pin], 2)) << offset
        *take_offsets, sending_offset, _ = offsets
        for sightings in result.taken[0]:
            for sighting, offset in zip(sightings, take_offsets, strict=True):
                words[sighting.cycle] |= 1 << offset
            words[sightings[-1].cycle + 1] |= 1 << sending_offset
        return words

    @cached_property
    def words(self) -> Array:
        """`[cycle, 64-bit word]`, the lowest first."""
        size = -(-self.offsets[-1] // WORD_BITS) * WORD_BITS // 8
        content = b"".join(number.to_bytes(size, "little") for number in self.numbers)
        return np.frombuffer(content, "<i8").reshape(len(self.numbers), -1)
