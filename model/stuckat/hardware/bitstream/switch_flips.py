"""The flips of the routing's bits. Each opens a wire, picks another source for it, or gives it a second driver."""

from collections.abc import Iterator

import numpy as np

from stuckat.hardware.bitstream.database import NO_WIRE, SWITCH_BITS
from stuckat.hardware.bitstream.effects import Effect, Effects, Flip
from stuckat.hardware.bitstream.recovering import RecoveredChip
from stuckat.hardware.bitstream.routing import FLOATING


def _effect(chip: RecoveredChip, effects: Effects, wire: int, old: int, new: int) -> Effect:
    """The switch that drives `wire` changes from one source to another."""
    routing, pins = chip.routing, effects.pins_on[wire]
    if new == NO_WIRE:
        return effects.replaced("cut off", pins, routing.defaults.get(wire, FLOATING))
    source = routing.net_on(new, without=wire)
    if old == NO_WIRE and wire in routing.drivers:
        return effects.fought_over(pins, source)
    return effects.replaced("other source", pins, source)


def switch_flips(chip: RecoveredChip, effects: Effects) -> Iterator[Flip]:
    """Those that touch a wire which leads to a pin."""
    switches, routing = chip.chip.switches, chip.routing
    is_used = np.zeros(chip.chip.wire_count + 1, np.bool_)  # the last stands for NO_WIRE
    is_used[list(effects.pins_on)] = True
    names = {
        wire: chip.name_on(routing.path_to(wire)[-1]) or effects.name_at(pins[0])
        for wire, pins in effects.pins_on.items()
    }
    for position in range(SWITCH_BITS):
        flipped = switches.sources[np.arange(len(routing.codes)), routing.codes ^ 1 << position]
        changes = (switches.bits[:, position] >= 0) & (flipped != routing.sources)
        rows = np.column_stack([switches.bits[:, position], switches.wire, routing.sources, flipped])
        for bit, wire, old, new in rows[changes & (is_used[switches.wire] | is_used[flipped])].tolist():
            touched = wire if is_used[wire] else new
            kind = "clock" if effects.is_clock(effects.pins_on[touched]) else "routing"
            effect = _effect(chip, effects, wire, old, new) if is_used[wire] else Effect("extra load")
            yield Flip(bit, kind, names[touched], effect)
