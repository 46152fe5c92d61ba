"""Seeded random levels for a design's inputs, with its clock, reset and ties as its description has them."""

from collections.abc import Iterator
from random import Random

from stuckat.hardware.dut.elaboration import Elaboration
from stuckat.hardware.dut.keys import DutKeys
from stuckat.hardware.dut.ports import named_ports

CYCLES = 1000
#: The second reset finds the design at work.
_RESET_CYCLES = (*range(8), *range(CYCLES - 100, CYCLES - 98))


def random_stimulus(keys: DutKeys, found: Elaboration) -> Iterator[dict[str, int]]:
    """Each input's level in each cycle, while the clock is low. The first has 0 where others are random."""
    random = Random(0)
    named = named_ports(keys, found)
    widths = {name: port.bits for name, port in found.ports.items() if port.kind == "input"}
    named_bits = {name: sum(port.mask for port in named.values() if port.name == name) for name in widths}
    for cycle in range(CYCLES):
        levels = {name: random.getrandbits(width) if cycle else 0 for name, width in widths.items()}
        for name in _tied(keys, list(widths), cycle):
            tie = keys.ties.get(name, 0) % (1 << widths[name])
            levels[name] = levels[name] & named_bits[name] | tie & ~named_bits[name]
        if reset := named.get("reset"):
            is_high = (cycle in _RESET_CYCLES) != reset.is_active_low
            levels[reset.name] = levels[reset.name] & ~reset.mask | is_high << reset.offset
        if clock := named.get("clock"):
            levels[clock.name] = 0
        yield levels


def _tied(keys: DutKeys, inputs: list[str], cycle: int) -> list[str]:
    """The inputs whose spare bits are held. A driver may move any, so its ties last for half of the cycles."""
    if not keys.driver:
        return inputs
    return [name for name in inputs if name in keys.ties and cycle < CYCLES // 2]
