"""Which wire drives which, and what each carries."""

from collections import defaultdict

import numpy as np

from stuckat.hardware.bitstream.configuration import Configuration
from stuckat.hardware.bitstream.database import NO_WIRE, SWITCH_BITS

#: What a wire may carry in place of a net.
FLOATING, FOUGHT_OVER, CLOCK = -1, -2, -3


class Routing:
    """Each switch is a buffer, which drives one way. The cells fill in `outputs` and `defaults`."""

    def __init__(self, configuration: Configuration) -> None:
        switches = configuration.chip.switches
        digits = np.where(switches.bits >= 0, configuration.bits[switches.bits], 0)
        self.codes = digits @ (1 << np.arange(SWITCH_BITS))
        self.sources = switches.sources[np.arange(len(self.codes)), self.codes]
        is_on = self.sources != NO_WIRE
        links = np.column_stack([self.sources[is_on], switches.wire[is_on]]).tolist()
        drivers, readers = defaultdict(list), defaultdict(list)
        for source, wire in [*configuration.chip.global_links, *links]:
            drivers[wire].append(source)
            readers[source].append(wire)
        self.drivers: dict[int, list[int]] = dict(drivers)
        self.readers: dict[int, list[int]] = dict(readers)
        self.outputs: dict[int, int] = {}  # what a cell puts on a wire
        self.defaults: dict[int, int] = {}  # the constant on a cell's input that no switch drives

    def path_to(self, wire: int) -> list[int]:
        """The wire, and those that lead to it. It ends early at a wire with two drivers, or in a ring."""
        path = [wire]
        while len(drivers := self.drivers.get(path[-1], [])) == 1 and drivers[0] not in path:
            path.append(drivers[0])
        return path

    def net_on(self, wire: int, without: int = NO_WIRE) -> int:
        """A wire that gets its value through the wire `without` floats."""
        path = self.path_to(wire)
        origin = path[-1]
        if without in path:
            return FLOATING
        if origin in self.drivers:
            return FOUGHT_OVER
        return self.outputs.get(origin, self.defaults.get(origin, FLOATING))
