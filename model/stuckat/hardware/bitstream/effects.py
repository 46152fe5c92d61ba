"""What a flipped bit can do to a netlist. Where that has no digital answer, it is tried under three guesses."""

from collections import defaultdict
from enum import IntEnum
from typing import NamedTuple

from stuckat.hardware.bitstream.recovering import RecoveredChip
from stuckat.hardware.bitstream.routing import CLOCK
from stuckat.hardware.gates.netlist import CellKind, Netlist, fan_in
from stuckat.hardware.gates.rewiring import CellPin, Joint, Patch, Rewiring

Pins = tuple[CellPin, ...]


class Certainty(IntEnum):
    DETERMINED = 0
    GUESSED = 1
    NOT_MODELLED = 2


class Effect(NamedTuple):
    """It has a rewiring for each guess, or one if it is determined; or none if it cannot change any signal."""

    name: str
    certainty: Certainty = Certainty.DETERMINED
    rewirings: tuple[Rewiring, ...] = ()


class Flip(NamedTuple):
    bit: int
    kind: str  # of bit: routing, clock, LUT, carry, flip-flop, RAM, DSP or pin
    net: str
    effect: Effect


def determined(name: str, *patches: Patch) -> Effect:
    return Effect(name, Certainty.DETERMINED, (patches,))


def not_modelled(name: str) -> Effect:
    return Effect(name, Certainty.NOT_MODELLED)


class Effects:
    """For the sorted netlist of a chip. Only those pins count on which some output depends."""

    def __init__(self, chip: RecoveredChip, netlist: Netlist, noise: int) -> None:
        self.noise = noise
        self._cells = netlist.cells
        used = fan_in(netlist, netlist.output_nets)
        #: By their nets.
        self.used_cells = {net: n for n in used for net in netlist.cells[n].outputs}
        self._clock_pins = set[CellPin]()
        pins_on = defaultdict(list)
        for (net, number), read in chip.reads.items():
            if net in self.used_cells and not read.is_ignored:
                pin = CellPin(self.used_cells[net], number)
                if read.is_clock:
                    self._clock_pins.add(pin)
                for wire in chip.routing.path_to(read.wire):
                    pins_on[wire].append(pin)
        #: The pins that each wire leads to.
        self.pins_on: dict[int, Pins] = {wire: tuple(sorted(pins)) for wire, pins in pins_on.items()}
        self._cones: dict[int, int] = {}  # of each net: a bit for each cell that it waits for within a cycle
        for n, cell in enumerate(netlist.cells):
            if cell.kind is not CellKind.FLOP:
                cone = 1 << n
                for net in cell.inputs:
                    cone |= self._cones.get(net, 0)
                self._cones.update(dict.fromkeys(cell.outputs, cone))

    def net_at(self, pin: CellPin) -> int:
        return self._cells[pin.cell].inputs[pin.pin]

    def name_at(self, pin: CellPin) -> str:
        """After what its cell drives."""
        return self._cells[pin.cell].module or self._cells[pin.cell].line

    def is_clock(self, pins: Pins) -> bool:
        return bool(pins) and pins[0] in self._clock_pins

    def makes_a_loop(self, pins: Pins, source: int) -> bool:
        cone = self._cones.get(source, 0)
        return any(cone >> pin.cell & 1 for pin in pins)

    def _have_already(self, pins: Pins, source: int) -> bool:
        if self.is_clock(pins):
            source = {CLOCK: 1, 1: 0}.get(source, source)
        return all(self.net_at(pin) == source for pin in pins)

    def unknown(self, name: str, pins: Pins, *other_patches: Patch) -> Effect:
        """The pins are low, high, or noise. A clock is then stopped, running, or ticking at random."""
        guesses = tuple((Patch(pins, Joint.REPLACE, source), *other_patches) for source in (0, 1, self.noise))
        return Effect(name, Certainty.GUESSED, guesses)

    def _without_an_answer(self, pins: Pins, source: int) -> Effect | None:
        """Where it makes no difference whether the source replaces the pins' own net or fights with it."""
        if self._have_already(pins, source):
            return Effect("same signal")
        if source < 0 and source != CLOCK:
            return self.unknown("floats", pins)
        if source not in (0, 1) and self.is_clock(pins) != (source == CLOCK):
            return self.unknown("clock races with data", pins)
        if self.makes_a_loop(pins, source):
            return self.unknown("loop", pins)
        return None

    def replaced(self, name: str, pins: Pins, source: int) -> Effect:
        """The pins get a net, or what else a wire may carry."""
        if effect := self._without_an_answer(pins, source):
            return effect
        return determined(
            name, Patch(pins, Joint.REPLACE, int(source == CLOCK) if self.is_clock(pins) else source)
        )

    def fought_over(self, pins: Pins, source: int) -> Effect:
        """Where the two drivers differ, 0 wins, or 1, or either at random."""
        if self._have_already(pins, source):
            return Effect("second driver", Certainty.GUESSED)  # which never differs from the first
        if effect := self._without_an_answer(pins, source):
            return effect
        if self.is_clock(pins):
            return self.unknown("second driver", pins)
        if source in (0, 1):  # one of the guesses changes nothing, and another is shared with other bits
            guesses = ((Patch(pins, Joint.REPLACE, source),), (Patch(pins, Joint.MIX, source),))
            return Effect("second driver", Certainty.GUESSED, guesses)
        joints = (Joint.AND, Joint.OR, Joint.MIX)
        return Effect(
            "second driver", Certainty.GUESSED, tuple((Patch(pins, joint, source),) for joint in joints)
        )
